// Iterations for one number whose value converges before its slope, and those that only look like
// them.
#include <cmath>
#include <numbers>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

constexpr const char* kCause = "before its slopes have converged";

// The plain program cannot know these.
volatile int size = 12;
volatile int mostPasses = 10'000;
volatile double tolerance = 1e-12;

double rootToTolerance(double a, double x) {
  while (std::abs(x * x - a) > 1e-12) x -= (x * x - a) / (2 * x);
  return x;
}

double rootWithBreak(double a, double x) {
  for (int k = 0; k < mostPasses; ++k) {
    const double residual = x * x - a;
    if (std::abs(residual) < tolerance) break;
    x -= residual / (2 * x);
  }
  return x;
}

double rootWithoutLastStep(double a, double x) {
  for (int k = 0; k < mostPasses; ++k) {
    const double next = x - (x * x - a) / (2 * x);
    if (std::abs(next - x) < tolerance) break;
    x = next;
  }
  return x;
}

double rootByRelaxation(double a, double x) {
  for (int k = 0; k < mostPasses; ++k) {
    const double last = x;
    x = (a + x) / (1 + x);
    if (std::abs(x - last) <= tolerance * x) break;
  }
  return x;
}

TEST(ScalarIterations, AreRefusedFromAGuessThatHasTheValueButNotTheSlope) {
  for (auto* root : {rootToTolerance, rootWithBreak, rootWithoutLastStep, rootByRelaxation}) {
    expectRefusal([&](double a) { return root(a, std::numbers::sqrt2); }, kCause, 2);
    const auto twice = [&](double a) { return root(a, root(a, 1)); };
    for (int k = 1; k <= 200; ++k) {
      const double a = 1 + 0.137 * k;
      expectSlopeNear(twice, 0.5 / std::sqrt(a), a, 1e-6);
    }
  }
}

TEST(ScalarIterations, MayLagByTheRootOfTheirTolerance) {
  const auto coarsely = [](double a) {
    double x = 1;
    for (int solves = 0; solves < size; ++solves) {
      while (std::abs(x * x - a) > 1e-8) x -= (x * x - a) / (2 * x);
    }
    return x;
  };
  for (int k = 1; k <= 200; ++k)
    expectSlopeNear(coarsely, 0.5 / std::sqrt(1 + 0.137 * k), 1 + 0.137 * k, 1e-4);
}

// Each cell's root follows a wave. Near a crest, a few are within the tolerance of their last.
double meanRoot(double a, int blocks) {
  Numbers roots(20 * static_cast<std::size_t>(size), 1);
  Numbers sums(roots.size());
  for (int step = 0; step < 2000; ++step) {
    const auto solve = [&](std::size_t i) {
      const double square = 2 + std::sin(0.01 * step * a + static_cast<double>(i));
      double& x = roots[i];
      while (std::abs(x * x - square) > 1e-7) x -= (x * x - square) / (2 * x);
      sums[i] += x;
    };
    revenant::parallel_for(0, roots.size(), solve, revenant::Blocks{blocks});
  }
  return sums[5] / 2000;
}

TEST(ScalarIterations, AFewOfManyMayEndEarlyByChance) {
  double slope = 0;
  for (int step = 0; step < 2000; ++step) {
    const double phase = 0.013 * step + 5;
    slope += 0.01 * step * std::cos(phase) / std::sqrt(2 + std::sin(phase)) / 4000;
  }
  for (const int blocks : {1, 4})
    expectSlopeNear([&](double a) { return meanRoot(a, blocks); }, slope, 1.3, 1e-4);
}

TEST(ScalarIterations, OneOfManyIsStillRefusedFromAnExactRoot) {
  const auto f = [](double a) {
    double sum = 0;
    for (int k = -5000 * size; k <= 5000 * size; ++k) sum += rootToTolerance(a + 1e-5 * k, 1);
    return sum;
  };
  expectRefusal(f, kCause, 1);
}

TEST(ScalarIterations, OneWhoseResultIsAConstantIsLeftAlone) {
  const auto f = [](double a) {
    const double x = revenant::stop_gradient(rootToTolerance(a, size));
    return x - (x * x - a) / (2 * x);
  };
  expectSlope(f, 0.5 / 12, 144);
}

TEST(ScalarIterations, ASearchOrAnEventIsNone) {
  const auto indexOf = [](double time) {
    const Numbers times(size, 1.5);
    int k = 0;
    while (k < size && std::abs(times[k] - time) > 1e-9) ++k;
    return k;
  };
  const auto found = [&](double a) { return a * (1 + indexOf(a)); };
  expectSlope(found, 1, 1.5 + 1e-10);
  expectRefusal(found, "a special case", 1.5);
  const auto braked = [](double speed) {
    while (std::abs(speed) > 1e-3) speed /= size;
    return speed;
  };
  expectSlope(braked, 1, 0.9e-3);
}

}  // namespace
