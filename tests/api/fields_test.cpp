// A struct's pointers are told apart, so each way from one field to another must be seen. This is a
// program of its own, in which nothing escapes: that would make all such memory active.
#include <gtest/gtest.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <revenant/revenant.hpp>

#include "errors.hpp"

namespace {

volatile int zero = 0;

struct Fields {
  double *first, *second, *third;
};

// Each use gets functions of its own, and none is inlined.
template <class Move>
struct Moving {
  [[gnu::noinline]] static void move(Fields& all) { Move()(all); }
  [[gnu::noinline]] static void square(Fields& all, double x) { *all.third = x * x; }

  double operator()(double x) const {
    double number = 1;
    double other = 2;
    Fields all{&number, &other, &other};
    move(all);
    square(all, x);
    return number;
  }
};

template <class Move>
void expectFirstInThird(Move /*move*/,
                        std::source_location test = std::source_location::current()) {
  expectSlope(Moving<Move>(), 3, 1.5, test);
}

TEST(Fields, ByAnIndex) {
  expectFirstInThird([](Fields& all) { (&all.first)[2 + zero] = all.first; });
  expectFirstInThird([](Fields& all) { all.third = (&all.first)[zero]; });
}

TEST(Fields, AsBytes) {
  expectFirstInThird([](Fields& all) {
    std::memcpy(static_cast<void*>(&all.third), &all, sizeof all.first + zero);
  });
  expectFirstInThird([](Fields& all) {
    using Pair [[gnu::vector_size(16), gnu::aligned(8), gnu::may_alias]] = std::uintptr_t;
    *reinterpret_cast<volatile Pair*>(&all.second) =
        Pair{0, reinterpret_cast<std::uintptr_t>(all.first)};
  });
}

TEST(Fields, ByAPointerThatMoves) {
  expectFirstInThird([](Fields& all) {
    double** volatile end = &all.third + 1;
    all.third = end[-3];
  });
  expectFirstInThird([](Fields& all) {
    for (double** volatile at = &all.first; at != &all.third; at = at + 1) at[1] = at[0];
  });
  expectFirstInThird([](Fields& all) {
    const volatile auto address = reinterpret_cast<std::uintptr_t>(&all);
    *reinterpret_cast<double**>(address + offsetof(Fields, third)) = all.first;
  });
  expectFirstInThird([](Fields& all) {
    std::atomic<double**> at = &all.first;
    at += 2 + zero;
    *at = all.first;
  });
}

}  // namespace
