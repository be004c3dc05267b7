// Series and continued fractions that end before their slopes do.
#include <cmath>

#include "errors.hpp"

namespace {

// The plain program cannot know this.
volatile int size = 4;

// (1 + x)^power
double binomialSeries(double power, double x) {
  double sum = 1;
  double term = 1;
  for (int k = 0; std::abs(term) > 1e-15; ++k) {
    term *= (power - k) / (k + 1) * x;
    sum += term;
  }
  return sum;
}

// The upper incomplete gamma function at 3, by Lentz's method.
double gammaTail(double a) {
  double denominator = 4 - a;
  double above = 1e300;
  double below = 1 / denominator;
  double fraction = below;
  for (int k = 1; k < 50 * size; ++k) {
    const double numerator = -k * (k - a);
    denominator += 2;
    below = 1 / (numerator * below + denominator);
    above = denominator + numerator / above;
    fraction *= above * below;
    if (std::abs(above * below - 1) < 1e-14) break;
  }
  return std::exp(-3) * std::pow(3, a) * fraction;
}

TEST(Series, OneThatEndsAtAFactorOfZeroIsRefused) {
  const char* cause = "ends at a factor of zero";
  const auto inPower = [](double power) { return binomialSeries(power, 0.5); };
  expectRefusal(inPower, cause, 2);
  expectRefusal(gammaTail, cause, 1);
  expectRefusal(gammaTail, cause, 3);
  expectSlopeNear(inPower, std::pow(1.5, 2.5) * std::log(1.5), 2.5, 1e-12);
  expectSlopeNear(gammaTail, (gammaTail(1.5 + 1e-5) - gammaTail(1.5 - 1e-5)) / 2e-5, 1.5, 1e-8);
  expectSlopeNear([](double x) { return binomialSeries(2, x); }, 3, 0.5, 1e-14);
  expectSlope([](double x) { return binomialSeries(2.5, x); }, 2.5, 0);
}

double exponential(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; std::abs(term) > 1e-15; ++k) {
    term *= x / k;
    sum += term;
  }
  return sum;
}

// Each is `first + amplitude`.
double byRecurrence(double first, double amplitude) {
  double sum = first;
  double term = amplitude;
  do {
    term *= 2.0 / size;
    sum += term;
  } while (std::abs(term) > 1e-15);
  return sum;
}

double byFormula(double first, double amplitude) {
  double sum = 0;
  for (int k = 0; k < 50 * size; ++k) {
    const double term = k == 0 ? first : amplitude * std::exp2(-k);
    sum += term;
    if (std::abs(term) < 1e-15) break;
  }
  return sum;
}

TEST(Series, OneTermIsEnoughUnlessTheLaterOnesHaveSlopesToo) {
  expectSlope(exponential, 1, 0);
  for (auto* series : {byRecurrence, byFormula}) {
    for (const double first : {0.0, 1.0}) {
      const auto f = [&](double amplitude) { return series(first + amplitude, amplitude); };
      expectRefusal(f, "ends at a factor of zero", 0);
      expectSlopeNear(f, 2, 0.5, 1e-12);
    }
  }
}

}  // namespace
