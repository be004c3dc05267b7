// Iterations that start from a root, and test the step that they have just added. Only Newton's
// gives the root's slope at once.
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <revenant/linear_solve.hpp>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;
using Function = std::function<double(double)>;

constexpr const char* kCause = "before its slopes have converged";

// The plain program cannot know these.
volatile int size = 12;
volatile int mostPasses = 10'000;
volatile double tolerance = 1e-12;

double rootByHeron(double a, double x) {
  double last = 0;
  do {
    last = x;
    x = (x + a / x) / 2;
  } while (std::abs(x - last) > tolerance);
  return x;
}

double rootBySteps(double a, double x) {
  double step = 0;
  do {
    step = (x * x - a) / (2 * x);
    x -= step;
  } while (std::abs(step) > 1e-6);
  return x;
}

[[gnu::noinline]] double residualOf(double a, double x, int& calls) { return ++calls, x * x - a; }

double rootByOldResidual(double a, double x) {
  for (int calls = 0; calls < mostPasses;) {
    const double residual = residualOf(a, x, calls);
    x -= residual / (2 * x);
    if (std::abs(residual) < tolerance) break;
  }
  return x;
}

[[gnu::noinline]] double byNewton(const Function& f, const Function& slope, double x) {
  for (int k = 0; k < mostPasses; ++k) {
    const double step = f(x) / slope(x);
    x -= step;
    if (std::abs(step) < tolerance) break;
  }
  return x;
}

double rootByFunctions(double a, double x) {
  return byNewton([a](double y) { return y * y - a; }, [](double y) { return 2 * y; }, x);
}

TEST(LastSteps, OneOfNewtonsIsEnough) {
  for (auto* root : {rootByHeron, rootBySteps, rootByOldResidual, rootByFunctions})
    expectSlope([&](double a) { return root(a, size); }, 0.5 / 12, 144);
}

double rootBySecants(double a, double x) {
  double last = 2 * x;
  double lastResidual = last * last - a;
  for (int k = 0; k < mostPasses; ++k) {
    const double residual = x * x - a;
    const double step = residual * (x - last) / (residual - lastResidual);
    last = x;
    lastResidual = residual;
    x -= step;
    if (std::abs(step) < 1e-9) break;
  }
  return x;
}

[[gnu::noinline]] double bySecants(const Function& f, double last, double x) {
  do {
    const double next = x - f(x) * (x - last) / (f(x) - f(last));
    last = std::exchange(x, next);
  } while (std::abs(x - last) > 1e-9);
  return x;
}

double rootBySecantsOfFunction(double a, double x) {
  return bySecants([a](double y) { return y * y - a; }, 2 * x, x);
}

template <double (*slopeAt)(double)>
double rootByOtherSlope(double a, double x) {
  double step = 0;
  do {
    step = (x * x - a) / slopeAt(x);
    x -= step;
  } while (std::abs(step) > tolerance);
  return x;
}

double fixedSlope(double /*x*/) { return 30; }
double roughSlope(double x) { return 2 * x + 3; }

[[gnu::noinline]] double byRelaxation(const Function& f, double x) {
  for (int k = 0; k < mostPasses; ++k) {
    const double step = 0.03 * f(x);
    x -= step;
    if (std::abs(step) < tolerance) break;
  }
  return x;
}

double rootByRelaxation(double a, double x) {
  return byRelaxation([a](double y) { return y * y - a; }, x);
}

TEST(LastSteps, OneOfAnyOtherMethodIsNot) {
  for (auto* root : {rootBySecants, rootBySecantsOfFunction, rootByOtherSlope<fixedSlope>,
                     rootByOtherSlope<roughSlope>, rootByRelaxation}) {
    expectRefusal([&](double a) { return root(a, size); }, kCause, 144);
    expectSlopeNear([&](double a) { return root(a, size); }, 0.5 / 13, 169, 1e-8);
    expectSlopeNear([&](double a) { return root(a, std::sqrt(a)); }, 0.5 / 13, 169, 1e-8);
  }
}

// The jump in velocity across one wave, and its slope.
[[gnu::noinline]] void crossWave(double pressure, double beside, double& jump, double& slope) {
  jump = std::log(pressure / beside);
  slope = 1 / pressure;
}

// As in Toro's Riemann solver, where the guess is exact in a uniform flow.
TEST(LastSteps, OneOfNewtonsMayComeThroughReferencesAndBeRelative) {
  const auto pressureBetween = [](double closing) {
    double pressure = size;
    for (int k = 0; k < mostPasses; ++k) {
      std::array<double, 2> jumps{};
      std::array<double, 2> slopes{};
      for (const int side : {0, 1}) crossWave(pressure, size, jumps.at(side), slopes.at(side));
      const double last = pressure;
      pressure -= (jumps[0] + jumps[1] - closing) / (slopes[0] + slopes[1]);
      if (2 * std::abs((pressure - last) / (pressure + last)) < 1e-6) break;
    }
    return pressure;
  };
  expectSlope(pressureBetween, 6, 0);
}

[[gnu::noinline]] double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

template <bool isCoupled>
Numbers cubicByNewton(Numbers x, double a) {
  Numbers steps(x.size());
  for (int k = 0; k < mostPasses; ++k) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double linear = isCoupled ? x[x.size() - 1 - i] : x[i];
      steps[i] = (x[i] * x[i] * x[i] + linear - a) / (3 * x[i] * x[i] + (isCoupled ? 0 : 1));
    }
    for (std::size_t i = 0; i < x.size(); ++i) x[i] -= steps[i];
    if (std::sqrt(dot(steps, steps)) < tolerance) break;
  }
  return x;
}

TEST(LastSteps, OneOfNewtonsIsEnoughForAnArrayOfSeparateEquations) {
  expectSlope([](double a) { return cubicByNewton<false>(Numbers(size, 1), a)[3]; }, 0.25, 2);
  expectRefusal([](double a) { return cubicByNewton<true>(Numbers(size, 1), a)[3]; }, kCause, 2);
}

// The rest solve 3 x[i] + x[i]^3 - x[i - 1] - x[i + 1] = load, from rest.
double neighbours(const Numbers& x, std::size_t i) {
  return (i > 0 ? x[i - 1] : 0) + (i + 1 < x.size() ? x[i + 1] : 0);
}

// Each gives the steps for the residuals, from the diagonal of the Jacobian.
[[gnu::noinline]] Numbers eliminated(const Numbers& diagonal, Numbers r) {
  Numbers pivots = diagonal;
  for (std::size_t i = 1; i < r.size(); ++i) {
    pivots[i] -= 1 / pivots[i - 1];
    r[i] += r[i - 1] / pivots[i - 1];
  }
  for (std::size_t i = r.size(); i-- > 0;)
    r[i] = (r[i] + (i + 1 < r.size() ? r[i + 1] : 0)) / pivots[i];
  return r;
}

[[gnu::noinline]] Numbers eliminatedByRows(const Numbers& diagonal, Numbers r) {
  const std::size_t n = r.size();
  std::vector<Numbers> rows(n, Numbers(n));
  for (std::size_t i = 0; i < n; ++i) {
    rows[i][i] = diagonal[i];
    if (i > 0) rows[i][i - 1] = rows[i - 1][i] = -1;
  }
  for (std::size_t k = 0; k < n; ++k) {
    for (std::size_t i = 0; i < n; ++i) {
      const double factor = i == k ? 0 : rows[i][k] / rows[k][k];
      for (std::size_t j = k; j < n; ++j) rows[i][j] -= factor * rows[k][j];
      r[i] -= factor * r[k];
    }
  }
  for (std::size_t i = 0; i < n; ++i) r[i] /= rows[i][i];
  return r;
}

Numbers solvedByRule(const Numbers& diagonal, const Numbers& r) {
  const auto multiply = [](const Numbers& matrix, const Numbers& x) {
    Numbers product(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) product[i] = matrix[i] * x[i] - neighbours(x, i);
    return product;
  };
  const auto solve = [](const Numbers& matrix, const Numbers& b) { return eliminated(matrix, b); };
  return revenant::linear_solve(diagonal, r, multiply, solve, solve);
}

[[gnu::noinline]] Numbers scaled(const Numbers& diagonal, Numbers r) {
  for (std::size_t i = 0; i < r.size(); ++i) r[i] /= diagonal[i];
  return r;
}

[[gnu::noinline]] Numbers smoothed(const Numbers& diagonal, Numbers r) {
  for (std::size_t i = 0; i < r.size(); ++i) r[i] = (r[i] + (i > 0 ? r[i - 1] : 0)) / diagonal[i];
  return r;
}

template <auto stepsFor>
double middleFor(double load) {
  Numbers x(size);
  for (int k = 0; k < mostPasses; ++k) {
    Numbers diagonal(x.size());
    Numbers residuals(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      diagonal[i] = 3 + 3 * x[i] * x[i];
      residuals[i] = load - (3 + x[i] * x[i]) * x[i] + neighbours(x, i);
    }
    const Numbers steps = stepsFor(diagonal, residuals);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += steps[i];
    if (std::sqrt(std::inner_product(steps.begin(), steps.end(), steps.begin(), 0.0)) < tolerance)
      break;
  }
  return x[5];
}

TEST(LastSteps, OneOnAnArrayIsEnoughIfItComesFromAnElimination) {
  const double slope = eliminated(Numbers(size, 3), Numbers(size, 1))[5];
  for (auto* f : {middleFor<eliminated>, middleFor<eliminatedByRows>, middleFor<solvedByRule>})
    expectSlopeNear(f, slope, 0, 1e-14);
  for (auto* f : {middleFor<scaled>, middleFor<smoothed>}) {
    expectRefusal(f, kCause, 0);
    expectSlopeNear(f, (f(1 + 1e-4) - f(1 - 1e-4)) / 2e-4, 1, 1e-6);
  }
}

}  // namespace
