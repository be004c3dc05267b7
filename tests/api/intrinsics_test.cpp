// Intrinsics whose names speak of rounding or comparing, and which yet pass numbers on.
#include <gtest/gtest.h>
#include <immintrin.h>

#include <revenant/revenant.hpp>
#include <vector>

#include "errors.hpp"

namespace {

volatile std::size_t zero = 0;

[[gnu::target("sse4.1")]] double besideARounding(double x) {
  const __m128d both = _mm_floor_sd(_mm_set_pd(x, x), _mm_set_pd(x * x, x * x));
  return both[0] + 2 * both[1];
}

double besideAComparison(double x) { return 2 * _mm_cmplt_sd(_mm_set_pd(x, x), _mm_set_sd(1))[1]; }

TEST(Intrinsics, AScalarOnePassesOnTheOtherElements) {
  expectSlope(besideARounding, 2);
  expectSlope(besideAComparison, 2);
}

[[gnu::target("f16c")]] double throughHalfPrecision(double x) {
  std::vector<unsigned short> halves(2);
  halves[zero] = _cvtss_sh(static_cast<float>(x), _MM_FROUND_TO_NEAREST_INT);
  return 2 * _cvtsh_ss(halves[0]);
}

[[gnu::target("f16c")]] double cutToHalfPrecision(double x) {
  std::vector<unsigned short> halves(2);
  halves[zero] =
      _cvtss_sh(static_cast<float>(x) * static_cast<float>(zero + 1), _MM_FROUND_TO_ZERO);
  return 2 * _cvtsh_ss(halves[0]);
}

TEST(Intrinsics, HalfPrecisionIsARounding) {
  if (!__builtin_cpu_supports("f16c")) GTEST_SKIP();
  expectSlope(throughHalfPrecision, 2);
  expectRefusal(cutToHalfPrecision, "no derivative rule");
}

[[gnu::target("avx512f")]] double truncatedSum(double x) {
  return _mm_add_round_sd(_mm_set_sd(x), _mm_set_sd(x), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC)[0];
}

TEST(Intrinsics, ArithmeticWithARoundingOfItsOwnIsRefused) {
  if (!__builtin_cpu_supports("avx512f")) GTEST_SKIP();
  expectRefusal(truncatedSum, "no derivative rule");
}

TEST(Intrinsics, AnUnalignedVectorNeedsItsElementsAligned) {
  const auto squareAt = [](std::size_t offset) {
    return [offset](double x) {
      std::vector<char> bytes(32);
      auto* place = reinterpret_cast<double*>(&bytes[offset]);
      _mm_storeu_pd(place, _mm_set_pd(x * x, x));
      volatile std::size_t again = offset;
      return _mm_loadu_pd(reinterpret_cast<double*>(&bytes[again]))[1];
    };
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(squareAt(3), 3.0); }), "misaligned");
  EXPECT_EQ(revenant::gradient(squareAt(8), 3.0).gradient, 6);
}

}  // namespace
