// A run has one rounding mode.
#include <gtest/gtest.h>
#include <xmmintrin.h>

#include <cfenv>
#include <revenant/revenant.hpp>

#include "errors.hpp"

namespace {

// Each factor is `step` times an index, rounded to an integer. The reverse computes them again.
[[gnu::noinline]] double sumOfRounded(double x, double step) {
  double sum = 0;
  for (int k = 0; k < 4; ++k) sum += x * ((k * step + 0x1.8p52) - 0x1.8p52);
  return sum;
}

volatile double step = 0.9;
constexpr double kSumDownward = 0 + 0 + 1 + 2;

[[gnu::noinline]] double sumDownward() {
  std::fesetround(FE_DOWNWARD);
  const volatile double sum = sumOfRounded(1, step);
  std::fesetround(FE_TONEAREST);
  return sum;
}
REVENANT_PASSIVE(sumDownward);

[[gnu::noinline]] void roundUpward() { std::fesetround(FE_UPWARD); }
REVENANT_PASSIVE(roundUpward);

TEST(Rounding, AChangeIsRefused) {
  const auto changes = [](double x) {
    std::fesetround(FE_DOWNWARD);
    const volatile double sum = sumOfRounded(x, step);
    std::fesetround(FE_TONEAREST);
    return sum;
  };
  expectRefusal(changes, __LINE__ - 4, "rounding mode");
  const auto changesTheRegister = [](double x) {
    _MM_SET_ROUNDING_MODE(_MM_ROUND_DOWN);
    const volatile double sum = sumOfRounded(x, step);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
    return sum;
  };
  expectRefusal(changesTheRegister, "rounding mode");
  const auto leavesItChanged = [](double x) { return roundUpward(), sumOfRounded(x, step); };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(leavesItChanged, 1.5); }),
               "rounding mode");
  std::fesetround(FE_TONEAREST);
}

TEST(Rounding, MayBeSetAgainOrChangedInAPassiveFunction) {
  expectSlope([](double x) { return std::fesetround(FE_TONEAREST), x * sumDownward(); },
              kSumDownward);
}

TEST(Rounding, ALaterSweepHasThatOfTheRun) {
  double x = 2;
  std::fesetround(FE_DOWNWARD);
  auto run = revenant::record([&] { return sumOfRounded(x, step); });
  std::fesetround(FE_TONEAREST);
  run.backward();
  EXPECT_EQ(run.adjoint(&x), kSumDownward);
  EXPECT_EQ(_MM_GET_ROUNDING_MODE(), _MM_ROUND_NEAREST);
}

}  // namespace
