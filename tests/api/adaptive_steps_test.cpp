// Integrators that choose their steps by an error, which is zero while the solution is at rest.
#include <algorithm>
#include <boost/numeric/odeint/integrate/integrate_adaptive.hpp>
#include <boost/numeric/odeint/stepper/generation.hpp>
#include <cmath>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

// The plain program cannot know this.
volatile int size = 12;

// A spring that starts at rest under a constant force, by the midpoint rule and Kutta's.
struct Spring {
  double force, stiffness;
  double longestStep = 100;
  Numbers y{0, 0};

  [[nodiscard]] Numbers rates(const Numbers& at, const Numbers& along, double step) const {
    return {at[1] + step * along[1], force - stiffness * (at[0] + step * along[0])};
  }

  // Returns the error.
  [[gnu::noinline]] double attempt(double step, Numbers& next) const {
    const Numbers a = rates(y, y, 0);
    const Numbers b = rates(y, a, step / 2);
    const Numbers c = rates(y, {2 * b[0] - a[0], 2 * b[1] - a[1]}, step);
    double sum = 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
      next[i] = y[i] + step * (a[i] + 4 * b[i] + c[i]) / 6;
      sum += std::pow((next[i] - y[i] - step * b[i]) / 1e-9, 2);
    }
    return std::sqrt(sum / 2);
  }

  double inOneLoop() {
    Numbers next(2);
    for (double time = 0, step = 0.01; time < 10;) {
      step = std::min({step, longestStep, 10 - time});
      const double error = attempt(step, next);
      if (error <= 1) {
        time += step;
        y = next;
      }
      step *= std::clamp(0.9 * std::pow(error + 1e-30, -1.0 / 3), 0.2, 5.0);
    }
    return y[0];
  }

  // Returns the step that it has taken.
  [[gnu::noinline]] double advance(double& step) {
    for (Numbers next(2);;) {
      const double taken = step;
      const double error = attempt(step, next);
      step *= error == 0 ? 5 : std::fmin(5, 0.9 / std::cbrt(error));
      if (error > 1) continue;
      y = next;
      return taken;
    }
  }

  double byStepper() {
    for (double time = 0, step = 0.01; time < 10; time += advance(step))
      step = std::min({step, longestStep, 10 - time});
    return y[0];
  }
};

TEST(AdaptiveSteps, AreRefusedAtRestUnlessTheyAreShort) {
  for (const auto integrate : {&Spring::inOneLoop, &Spring::byStepper}) {
    const auto end = [&](Spring spring) { return (spring.*integrate)(); };
    expectRefusal([&](double force) { return end({force, 1}); }, "an adaptive step", 0);
    expectSlopeNear([&](double force) { return end({force, 1}); }, 1 - std::cos(10), 0.5, 1e-5);
    expectSlopeNear([&](double force) { return end({force, 1, 0.01}); }, 1 - std::cos(10), 0, 1e-5);
    expectSlope([&](double stiffness) { return end({0, stiffness}); }, 0);
    // A polynomial has no error, and nor has its slope.
    expectSlopeNear([&](double force) { return end({force, 0}); }, 50, 2, 1e-9);
  }
}

TEST(AdaptiveSteps, APowerLawIsNone) {
  const auto stress = [](double shear) {
    double sum = 0;
    for (const double each : Numbers(size, shear)) {
      if (std::abs(each) > 0.1 * size) sum += each * std::pow(std::abs(each), -0.3);
      sum += each;
    }
    return sum;
  };
  expectSlope(stress, 12, 0);
}

TEST(AdaptiveSteps, NorIsANormalThatIsLeftAloneWhereAFieldIsFlat) {
  const auto f = [](double slope) {
    Numbers normal(size, slope);
    double squared = 0;
    for (const double each : normal) squared += each * each;
    if (squared > 1e-20) {
      for (double& each : normal) each /= std::sqrt(squared);
    }
    return slope * (1 + normal[0]);
  };
  expectSlope(f, 1, 0);
}

TEST(AdaptiveSteps, ThoseOfOdeintAreRefusedAtRest) {
  namespace odeint = boost::numeric::odeint;
  const auto end = [](double force) {
    Numbers y{0, 0};
    const auto spring = [&](const Numbers& at, Numbers& rates, double /*time*/) {
      rates = {at[1], force - at[0]};
    };
    odeint::integrate_adaptive(
        odeint::make_controlled(1e-10, 1e-10, odeint::runge_kutta_dopri5<Numbers>()), spring, y,
        0.0, 10.0, 0.01);
    return y[0];
  };
  expectSlopeNear(end, 1 - std::cos(10), 0.5, 1e-7);
  expectRefusal(end, "an adaptive step", 0);
}

}  // namespace
