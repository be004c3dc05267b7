// Where stability limits an adaptive step, its slope grows from step to step and swamps the
// solution's.
#include <array>
#include <boost/numeric/odeint/integrate/integrate_adaptive.hpp>
#include <boost/numeric/odeint/stepper/generation.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "errors.hpp"
#include "stiff_solver.hpp"

namespace {

using namespace stiff;

double byBoost(double rate, double tolerance) {
  namespace odeint = boost::numeric::odeint;
  using State = std::array<double, 1>;
  State y{1};
  const auto system = [=](const State& at, State& slope, double time) {
    slope[0] = rate * (std::cos(time) - at[0]);
  };
  odeint::integrate_adaptive(
      odeint::make_controlled(tolerance, 0.0, odeint::runge_kutta_cash_karp54<State>()), system, y,
      0.0, kEnd, 1e-3);
  return y[0];
}

TEST(StepSizes, AreRefusedWhereTheirSlopesSwampTheSolution) {
  for (const std::string& message :
       errorsOfBothModes([](double rate) { return solve(rate, 1e-6); }, 500)) {
    EXPECT_PRED2(mentions, message, "stiff_solver.hpp:");
    EXPECT_PRED2(mentions, message, "the size of an adaptive step");
  }
  expectRefusal([](double rate) { return byBoost(rate, 1e-4); }, "the size of an adaptive step",
                500);
}

TEST(StepSizes, AreJudgedInEveryRowOfAJacobian) {
  const auto f = [](const std::vector<double>& x) { return std::vector{x[0], solve(x[0], 1e-6)}; };
  const std::vector point{500.0};
  const std::string cause = "the size of an adaptive step";
  EXPECT_PRED2(mentions, errorOf([&] { revenant::jacobian(f, point); }), cause);
  EXPECT_PRED2(mentions, errorOf([&] { revenant::jacobian(f, point, revenant::Parallel{}); }),
               cause);
}

// Its tangent is within the limit.
TEST(StepSizes, AreRefusedInAGradientLongBeforeThat) {
  EXPECT_PRED2(mentions, errorOf([] {
                 revenant::gradient([](double rate) { return solve(rate, 1e-3); }, 20.0);
               }),
               "the size of an adaptive step");
}

TEST(StepSizes, PassWhereAccuracyLimitsThem) {
  expectSlopeNear([](double rate) { return solve(rate, 1e-10); }, exactSlope(2), 2, 1e-7);
  expectSlopeNear([](double rate) { return byBoost(rate, 1e-10); }, exactSlope(2), 2, 1e-7);
}

TEST(StepSizes, KeepTheirShareOfTheSlopeAtALooseTolerance) {
  const auto loose = [](double rate) { return solve(rate, 2e-2); };
  const double own = (loose(2 + 1e-7) - loose(2 - 1e-7)) / 2e-7;
  const auto fixed = revenant::gradient([](double rate) { return solve(rate, 2e-2, true); }, 2.0);
  EXPECT_GT(std::abs(own - fixed.gradient), 1e-2 * std::abs(own));
  expectSlopeNear(loose, own, 2, 1e-7);
}

TEST(StepSizes, PassAtAnOptimum) {
  const double slope = exactSlope(2);
  const auto cost = [=](double rate) { return solve(rate, 1e-9) - slope * (rate - 2); };
  expectSlopeNear(cost, 0, 2, 1e-6);
}

TEST(StepSizes, CanBeHeldFixed) {
  expectSlopeNear([](double rate) { return solve(rate, 1e-6, true); }, exactSlope(500), 500,
                  std::abs(exactSlope(500)) / 100);
}

}  // namespace
