#include <gtest/gtest.h>

#include <csetjmp>

#include "errors.hpp"

namespace {

volatile bool jumps = true;

TEST(Refusals, Longjmp) {
  const auto f = [](double x) {
    std::jmp_buf place;
    if (setjmp(place) != 0) return x;
    if (jumps) std::longjmp(place, 1);
    return 2 * x;
  };
  expectRefusal(f, __LINE__ - 4, "longjmp");
}

}  // namespace
