#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <revenant/revenant.hpp>
#include <vector>

#include "../api/errors.hpp"

namespace {

using revenant::check_gradient;
using revenant::stop_gradient;
using Vector = std::vector<double>;

double rosenbrock(const Vector& x) {
  double sum = 0;
  for (std::size_t k = 0; k + 1 < x.size(); ++k) {
    sum += 100 * std::pow(x[k + 1] - x[k] * x[k], 2) + std::pow(1 - x[k], 2);
  }
  return sum;
}

testing::AssertionResult failsWith(const revenant::GradientCheck& check, const std::string& part) {
  return testing::AssertionResult(!check.passed && mentions(check.report, part)) << check;
}

TEST(StopGradient, KeepsTheValueAndDropsTheDerivative) {
  const auto f = [](double x) {
    return x * stop_gradient(x) + stop_gradient(static_cast<float>(x));
  };
  const auto [value, slope] = revenant::gradient(f, 3.0);
  EXPECT_EQ(value, 12);
  EXPECT_EQ(slope, 3);
  EXPECT_EQ(revenant::tangent(f, 3.0, 1.0).slope, 3);
}

TEST(CheckGradient, PassesRightGradientsAndFindsOneWrongInput) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Vector x(2 + random() % 40);
    for (double& each : x) each = std::uniform_real_distribution(0.3, 2.0)(random);
    const auto right = check_gradient(rosenbrock, x);
    ASSERT_TRUE(right) << right;
    EXPECT_LT(right.dot_product_error, 1e-13);

    const std::size_t wrong = random() % x.size();
    const auto lossy = [&](const Vector& v) { return rosenbrock(v) + stop_gradient(v[wrong]); };
    ASSERT_TRUE(failsWith(check_gradient(lossy, x), "For x[" + std::to_string(wrong) + "]"));
  }
}

TEST(CheckGradient, PassesAtMinimaInAnyUnitsAndWithFloats) {
  for (const auto& check :
       {check_gradient(rosenbrock, Vector(3, 1.0)), check_gradient(rosenbrock, Vector(30, 1.0)),
        check_gradient(rosenbrock, Vector(9, 0.0)),
        check_gradient([](const Vector& x) { return std::log(x[0]) * std::sin(x[1] / 1e6); },
                       Vector{1e-6, 2e6, 5}),
        check_gradient([](float x) { return x * std::exp(x); }, 0.7F)}) {
    EXPECT_TRUE(check) << check;
  }
}

TEST(CheckGradient, SaysWhyItFailed) {
  EXPECT_TRUE(failsWith(check_gradient([](double x) { return std::fmax(x, 1.0); }, 1.0), "kink"));
  EXPECT_TRUE(failsWith(check_gradient([](double x) { return std::sqrt(x); }, 0.0), "x[0] is inf"));
  EXPECT_TRUE(failsWith(check_gradient([](double x) { return x * std::sqrt(x + 1e-20); }, 0.0),
                        "not finite beside x"));
  int calls = 0;
  EXPECT_TRUE(failsWith(check_gradient([&](double x) { return x * ++calls; }, 1.0), "second call"));
  const auto stairs = [](double x) { return x * std::floor(1000 * x) / 1000; };
  EXPECT_TRUE(failsWith(check_gradient(stairs, 1.5), "f jumps at or near x"));
  const auto noisy = [](double x) { return x + 1e-4 * stop_gradient(std::sin(1e12 * x)); };
  EXPECT_TRUE(failsWith(check_gradient(noisy, 1.0), "do not settle"));
  EXPECT_TRUE(failsWith(check_gradient([](double x) { return stop_gradient(x); }, 1.0), "wrong"));
  EXPECT_TRUE(mentions(errorOf([] { (void)check_gradient(rosenbrock, Vector()); }), "empty"));
  EXPECT_TRUE(
      mentions(errorOf([] { (void)check_gradient(rosenbrock, Vector(2), -1); }), "tolerance"));
}

}  // namespace
