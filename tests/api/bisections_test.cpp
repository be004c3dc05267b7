// Bisections, whose results are made of their first bounds alone.
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

// The plain program cannot know this.
volatile int size = 4;

double rootToTolerance(double a, double x) {
  while (std::abs(x * x - a) > 1e-12) x -= (x * x - a) / (2 * x);
  return x;
}

template <class Residual>
double bisect(Residual residual, int passes) {
  double low = 0;
  double high = 4;
  const double atLow = residual(low);
  for (int k = 0; k < passes; ++k) {
    const double middle = (low + high) / 2;
    if (atLow * residual(middle) > 0) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

double rootByHalvedSteps(double a) {
  double root = 0;
  for (double step = size; step > 1e-12;) {
    step *= 0.5;
    if (std::pow(root + step, 2) <= a) root += step;
  }
  return root;
}

double minimumBySections(double a) {
  constexpr double kShare = 1 / std::numbers::phi;
  double low = 0;
  double high = size;
  double left = high - kShare * high;
  double right = kShare * high;
  while (high - low > 1e-6) {
    if (std::cosh(left - a) < std::cosh(right - a)) {
      high = std::exchange(right, left);
      left = high - kShare * (high - low);
    } else {
      low = std::exchange(left, right);
      right = low + kShare * (high - low);
    }
  }
  return low;
}

// It keeps a time, and closes on nothing.
double lastTimeAbove(double a) {
  double last = 0;
  double time = 0;
  for (int k = 0; k < 10'000 * size; ++k) {
    time += 1e-4;
    if (std::cos(a * (time + last)) > 0) last = time;
  }
  return last;
}

TEST(Bisections, AreRefusedOnceTheyHaveClosedOnARootThatMoves) {
  const char* cause = "a bisection";
  expectRefusal([](double a) { return bisect([&](double x) { return x * x - a; }, 10 * size); },
                cause);
  expectRefusal(rootByHalvedSteps, cause);
  expectRefusal(minimumBySections, cause);
}

TEST(Bisections, MayFindAFirstGuessOrARootThatStays) {
  const auto guessed = [](double a) {
    return rootToTolerance(a, bisect([&](double x) { return x * x - a; }, 2 * size));
  };
  const auto polished = [](double a) {
    const double x =
        bisect([&](double y) { return revenant::stop_gradient(y * y - a); }, 10 * size);
    return x - (x * x - a) / (2 * x);
  };
  expectSlope(lastTimeAbove, 0);
  EXPECT_NEAR(revenant::gradient(guessed, 2.0).gradient, std::sqrt(0.125), 1e-7);
  EXPECT_NEAR(revenant::gradient(polished, 2.0).gradient, std::sqrt(0.125), 1e-7);
  expectSlope(
      [](double a) { return a + bisect([&](double x) { return x * x - 2 + 0 * a; }, 10 * size); },
      1);
}

[[gnu::noinline]] int countEigenvaluesBelow(const Numbers& diagonal, double shift) {
  int count = 0;
  double pivot = INFINITY;
  for (const double each : diagonal) {
    pivot = each - shift - 1 / pivot;
    if (pivot < 0) ++count;
  }
  return count;
}

struct Interval {
  [[gnu::noinline]] void halve(double square) {
    const double middle = 0.5 * (low + high);
    (middle * middle > square ? high : low) = middle;
  }

  double low, high;
};

double rootsInArrays(double a) {
  Numbers low(static_cast<std::size_t>(size), 0);
  Numbers high(low.size(), 10);
  for (int pass = 0; pass < 50; ++pass) {
    for (int k = 0; k < size; ++k) {
      const double middle = low[k] + (high[k] - low[k]) / 2;
      if (middle * middle > a + k) {
        high[k] = middle;
      } else {
        low[k] = middle;
      }
    }
  }
  return low[1];
}

template <class IsBelow>
double bisectBy(IsBelow isBelow) {
  double low = -5;
  double high = 10;
  while (high - low > 1e-11) {
    const double middle = (low + high) / 2;
    (isBelow(middle) ? low : high) = middle;
  }
  return low;
}

TEST(Bisections, MayBeSteeredByCountsOrSignsAndKeepTheirBoundsInMemory) {
  const char* cause = "a bisection";
  const auto leastEigenvalue = [](double a) {
    const Numbers diagonal{a, 3, 4, 6};
    return bisectBy([&](double x) { return countEigenvaluesBelow(diagonal, x) == 0; });
  };
  const auto byMember = [](double a) {
    Interval interval{0, 10};
    while (interval.high - interval.low > 1e-11) interval.halve(a);
    return interval.low;
  };
  expectRefusal(leastEigenvalue, cause);
  expectRefusal(
      [](double a) { return bisectBy([&](double x) { return std::signbit(x * x * x - a); }); },
      cause);
  expectRefusal(byMember, cause);
  expectRefusal(rootsInArrays, cause);
}

}  // namespace
