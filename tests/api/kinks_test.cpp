// Smooth functions that are written with kinks, at the very point where those lie.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;
using std::abs;
using std::max;
using std::min;

// The plain program cannot know this.
volatile int size = 4;

TEST(Kinks, ThoseOfOneNumberAgree) {
  for (const double zero : {0.0, -0.0}) {
    expectSlope([](double x) { return max(x, 0.0) + min(x, 0.0); }, 1, zero);
    expectSlope([](double x) { return max(3 * x, 0.0) - 3 * std::fmax(-x, 0.0); }, 3, zero);
    expectSlope([](double x) { return (x > 0 ? x : 0) + (x < 0 ? x : 0); }, 1, zero);
    expectSlope([](double x) { return 2 * max(x, 0.0) - abs(x); }, 1, zero);
    expectSlope([](double x) { return max(x, 0.0) + std::expm1(min(x, 0.0)); }, 1, zero);
    const auto softplus = [](auto x) {
      return max(x, decltype(x){0}) + std::log1p(std::exp(-abs(x)));
    };
    expectSlope(softplus, 0.5, zero);
    expectSlope([&](double x) { return softplus(static_cast<float>(x)); }, 0.5, zero);
  }
}

TEST(Kinks, ThoseOfOnePairAgree) {
  expectSlope([](double x) { return std::fmax(x, 3 * x - 2) * std::fmin(x, 3 * x - 2); }, 4, 1);
  expectSlope([](double x) { return std::fdim(x, 1) - std::fdim(1, x); }, 1, 1);
  const auto logOfSum = [](double x) {
    const double y = size - 3 * x;
    return max(x, y) + std::log1p(std::exp(-abs(y - x)));
  };
  expectSlope(logOfSum, -1, 1);
}

// Kahan's form of Heron's formula, which sorts the sides.
template <auto least, auto largest>
double areaOf(const Numbers& sides) {
  const double a = largest(sides[0], largest(sides[1], sides[2]));
  const double b = largest(least(sides[0], sides[1]), least(largest(sides[0], sides[1]), sides[2]));
  const double c = least(least(sides[0], sides[1]), sides[2]);
  return std::sqrt((a + (b + c)) * (c - (a - b)) * (c + (a - b)) * (a + (b - c))) / 4;
}

TEST(Kinks, ThoseThatSortThreeNumbersAgree) {
  const auto expectRight = [](auto area) {
    for (int k = 0; k < 27; ++k) {
      const std::array steps{k % 3, k / 3 % 3, k / 9};
      const Numbers s{3.0 + steps[0], 3.0 + steps[1], 3.0 + steps[2]};
      const auto [value, gradient] = revenant::gradient(area, s);
      const double squares = s[0] * s[0] + s[1] * s[1] + s[2] * s[2];
      for (std::size_t side = 0; side < 3; ++side)
        EXPECT_NEAR(gradient[side], s[side] * (squares - 2 * s[side] * s[side]) / (8 * value),
                    1e-13);
      EXPECT_NEAR(revenant::tangent(area, s, Numbers{0, 1, 0}).slope, gradient[1], 1e-13);
    }
  };
  expectRight(areaOf<[](double a, double b) { return min(a, b); },
                     [](double a, double b) { return max(a, b); }>);
  expectRight(areaOf<[](double a, double b) { return std::fmin(a, b); },
                     [](double a, double b) { return std::fmax(a, b); }>);
}

TEST(Kinks, FollowABranchOrASign) {
  const auto logistic = [](double x) {
    const double small = std::exp(-abs(x));
    return x > 0 ? 1 / (1 + small) : small / (1 + small);
  };
  const auto normal = [](double x) {
    const double tail = std::erfc(abs(x) / std::numbers::sqrt2) / 2;
    return x >= 0 ? 1 - tail : tail;
  };
  for (const double zero : {0.0, -0.0}) {
    expectSlope(logistic, 0.25, zero);
    expectSlopeNear(normal, std::numbers::inv_sqrtpi / std::numbers::sqrt2, zero, 1e-15);
    expectSlope([](double x) { return (x > 0 ? 1 : -1) * std::tanh(abs(x)); }, 1, zero);
    expectSlope([](double x) { return std::copysign(std::log1p(abs(x)), x); }, 1, zero);
    expectSlope([](double x) { return std::copysign(std::log1p(abs(x)), -x); }, -1, zero);
    expectSlope([](double x) { return std::copysign(1.0, x) * std::tanh(abs(x)); }, 1, zero);
  }
  expectSlope([](double x) { return std::copysign(std::tanh(abs(x - size)), size - x); }, -1, 4);
}

// Each cell takes what its neighbour upstream has, as in Patankar's coefficients.
TEST(Kinks, AnUpwindSchemeAtRestTakesEachFluxOnce) {
  const auto inflow = [](double speed) {
    const int n = size;
    Numbers flux(n + 1);
    for (int k = 0; k <= n; ++k) flux[k] = speed * k;
    const Numbers density(n, 3);
    Numbers change(n);
    for (int k = 0; k < n; ++k) {
      change[k] -= (max(flux[k + 1], 0.0) + max(-flux[k], 0.0)) * density[k];
      if (k > 0) change[k] += max(flux[k], 0.0) * density[k - 1];
      if (k + 1 < n) change[k] += max(-flux[k + 1], 0.0) * density[k + 1];
    }
    return change[2];
  };
  const auto inTwoLoops = [](double x) {
    const Numbers speeds(static_cast<std::size_t>(size), x);
    double sum = 0;
    for (const double each : speeds) sum += max(each, 0.0);
    for (const double each : speeds) sum += min(each, 0.0);
    return sum;
  };
  expectSlope(inflow, -3, 0);
  expectSlope(inTwoLoops, 4, 0);
}

[[gnu::noinline]] double positivePart(double x) { return max(x, 0.0); }
[[gnu::noinline]] double magnitude(const double& x) { return abs(x); }
[[gnu::noinline]] double saturation(double x) { return std::tanh(magnitude(x)); }
[[gnu::noinline]] int sideOf(double x) { return x < 0 ? -1 : 1; }
[[gnu::noinline]] double larger(double a, double b) { return a > b ? a : b; }
[[gnu::noinline]] double smaller(double a, double b) { return a < b ? a : b; }

template <bool isOutflow>
[[gnu::noinline]] double totalFlow(const Numbers& speeds) {
  double sum = 0;
  for (const double each : speeds) sum += isOutflow ? max(each, 0.0) : min(each, 0.0);
  return sum;
}

TEST(Kinks, ThoseInSeveralFunctionsAgree) {
  expectSlope([](double x) { return positivePart(x) - positivePart(-x); }, 1, 0);
  expectSlope([](double x) { return positivePart(x) + std::log1p(std::exp(-magnitude(x))); }, 0.5,
              0);
  expectSlope([](double x) { return sideOf(x) * saturation(x); }, 1, 0);
  expectSlope([](double x) { return larger(x, 1) + smaller(1, x); }, 1, 1);
  expectSlope([](double x) { return larger(x, 3 * x - 2) * smaller(x, 3 * x - 2); }, 4, 1);
  const auto split = [](double x) {
    const Numbers speeds(static_cast<std::size_t>(size), x);
    return totalFlow<true>(speeds) + totalFlow<false>(speeds);
  };
  expectSlope(split, 4, 0);
}

TEST(Kinks, OneAloneKeepsItsSideAndAllKeepTheirValues) {
  expectSlope([](double x) { return max(x, 0.0); }, 1, 0);
  expectSlope([](double x) { return max(0.0, x); }, 0, 0);
  expectSlope([](double x) { return abs(x); }, 0, 0);
  const auto signs = [](double x) { return x + 1 / max(x, 0.0) + 1 / min(x, 0.0); };
  EXPECT_EQ(revenant::gradient(signs, -0.0).value, -INFINITY);
}

double signOf(double x) { return (x > 0 ? 1 : 0) - (x < 0 ? 1 : 0); }

TEST(Kinks, AThirdCaseThatDropsASlopeIsRefused) {
  const auto byCases = [](double x) {
    if (x > 0) return x * size;
    if (x < 0) return std::sin(x) * size;
    return 0.0;
  };
  const auto byTerms = [](double x) {
    double sum = 1;
    if (x > 0) sum += x * size;
    if (x < 0) sum += x * size;
    return sum;
  };
  expectRefusal(byCases, "patches a formula", 0);
  expectRefusal(byTerms, "skips a term", 0);
  expectRefusal([](double x) { return signOf(x) * std::log1p(abs(x)); }, "patches a formula", 0);
  // Friction jumps there, and drag is flat.
  expectSlope([](double x) { return x - 3 * signOf(x) - signOf(x) * x * x; }, 1, 0);
  expectSlope([](double x) { return x + signOf(x) * max(abs(x) - 1, 0.0); }, 1, 0);
}

}  // namespace
