// The byte before a number's last holds part of its exponent. It may be moved, but not made anew.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstdint>
#include <cstring>
#include <revenant/revenant.hpp>
#include <vector>

#include "errors.hpp"

namespace {

using Byte = unsigned char;
using Bytes = std::array<Byte, sizeof(double)>;

// It turns 1.5 into 0.75.
constexpr Byte kHalves = 0xE8;
volatile std::size_t six = 6;

Byte* bytesOf(void* number) { return static_cast<Byte*>(number); }
[[gnu::noinline]] void halve(void* number) { bytesOf(number)[6] = kHalves; }

TEST(MadeBytes, AreRefusedWhereverTheNumberLies) {
  expectRefusal([](double x) { return bytesOf(&x)[6] = kHalves, x; }, "one byte");
  expectRefusal([](double x) { return bytesOf(&x)[six] = kHalves, x; }, "one byte");
  expectRefusal([](double x) { return halve(&x), x; }, "one byte");
  const auto onTheHeap = [](double x) {
    std::vector<double> numbers{x, x};
    halve(&numbers[1]);
    return numbers[1];
  };
  expectRefusal(onTheHeap, "one byte");
  const auto misaligned = [](double x) {
    std::vector<Byte> packed(20);
    std::memcpy(&packed[3], &x, sizeof x);
    halve(&packed[3]);
    std::memcpy(&x, &packed[3], sizeof x);
    return x;
  };
  expectRefusal(misaligned, "one byte");
  const auto inAFloat = [](double x) {
    std::vector<float> numbers{static_cast<float>(x)};
    bytesOf(numbers.data())[six - 4] = 0x40;
    return numbers[0];
  };
  expectRefusal(inAFloat, "one byte");
}

TEST(MadeBytes, AreRefusedHoweverTheyAreMade) {
  expectRefusal([](double x) { return std::memset(&x, kHalves, six + 1), x; }, "one byte");
  const auto computes = [](double x) {
    auto bytes = std::bit_cast<Bytes>(x);
    bytes[six] -= 16;
    return std::bit_cast<double>(bytes);
  };
  expectRefusal(computes, "one byte");
  const auto masks = [](double x) {
    const std::uint64_t rest = std::bit_cast<std::uint64_t>(x) & ~(0xFFUL << 48U);
    return std::bit_cast<double>(rest | std::uint64_t{kHalves} << 48U);
  };
  expectRefusal(masks, "one byte");
}

TEST(MadeBytes, AreHarmlessInANumberThatIsNotUsed) {
  const auto wipes = [](double x) {
    double copy = x;
    for (std::size_t k = 0; k < six + 2; ++k) static_cast<volatile Byte*>(bytesOf(&copy))[k] = 0;
    return copy + x;
  };
  expectSlope(wipes, 1);
  const auto halvesAConstant = [](double x) {
    std::vector<double> numbers{x, 1.5};
    halve(&numbers[six - 5]);
    return numbers[0] * numbers[1];
  };
  expectSlope(halvesAConstant, 0.75);
}

TEST(MovedBytes, MayComeAfterTheLast) {
  const auto copies = [](double x) {
    double copy = 0;
    for (std::size_t k = six + 2; k-- > 0;) bytesOf(&copy)[k] = bytesOf(&x)[k];
    return copy;
  };
  expectSlope(copies, 1);
  const auto reversesTwice = [](double x) {
    for (int turn = 0; turn < 2; ++turn) std::reverse(bytesOf(&x), bytesOf(&x) + six + 2);
    return x;
  };
  expectSlope(reversesTwice, 1);
  const auto shifts = [](double x) {
    std::vector<Byte> buffer(sizeof x);
    volatile Byte* bytes = buffer.data();
#pragma unroll
    for (int k = 7; k >= 0; --k) bytes[k] = std::bit_cast<std::uint64_t>(x) >> (8 * k);
    std::memcpy(&x, buffer.data(), sizeof x);
    return x;
  };
  expectSlope(shifts, 1);
}

// It is here for the flags of this file's second build.
TEST(Longjmp, IsRefusedWithoutBuiltins) {
  const auto f = [](double x) {
    std::jmp_buf place;
    if (setjmp(place) != 0) return x;
    if (six == 6) std::longjmp(place, 1);
    return 2 * x;
  };
  expectRefusal(f, "longjmp");
}

}  // namespace
