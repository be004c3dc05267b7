// An adaptive integrator whose steps stability limits, at a high rate.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <revenant/revenant.hpp>

namespace stiff {

inline constexpr double kEnd = 6;

// y' = rate * (cos t - y), from y = 1.
inline double exact(double rate) {
  return (rate * (rate * std::cos(kEnd) + std::sin(kEnd)) + std::exp(-rate * kEnd)) /
         (rate * rate + 1);
}

inline double exactSlope(double rate) { return (exact(rate + 1e-4) - exact(rate - 1e-4)) / 2e-4; }

// As a library has it: the norm, the test, the root and the product lie in different functions.
struct Solver {
  double rate, tolerance;
  bool fixesSteps = false;
  double time = 0, y = 1, next = 0, error = 0, growth = 1, step = 1e-3;

  [[nodiscard]] double slope(double at, double value) const {
    return rate * (std::cos(at) - value);
  }

  [[gnu::noinline]] void attempt() {
    const double a = slope(time, y);
    const double b = slope(time + step / 2, y + step * a / 2);
    const double c = slope(time + 0.75 * step, y + 0.75 * step * b);
    next = y + step * (2 * a + 3 * b + 4 * c) / 9;
    const double d = slope(time + step, next);
    error = std::fabs(step * (-5 * a / 72 + b / 12 + c / 9 - d / 8)) / tolerance;
    if (fixesSteps) error = revenant::stop_gradient(error);
  }
  [[gnu::noinline]] void accept() {
    if (error > 1) return;
    time += step;
    y = next;
  }
  [[gnu::noinline]] static double root(double size, int order) {
    return std::pow(size, 1.0 / order);
  }
  [[gnu::noinline]] void control(int order) {
    growth = std::clamp(0.9 / (root(error, order) + 1e-6), 0.2, 5.0);
  }
  [[gnu::noinline]] void rescale() { step = std::min(step * growth, kEnd - time); }
};

inline volatile int order = 3;

inline double solve(double rate, double tolerance, bool fixesSteps = false) {
  const auto solver = std::make_unique<Solver>(Solver{rate, tolerance, fixesSteps});
  while (solver->time < kEnd) {
    solver->attempt();
    solver->accept();
    solver->control(order);
    solver->rescale();
  }
  return solver->y;
}

}  // namespace stiff
