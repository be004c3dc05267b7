// Integrators and quadratures that choose their steps by an error, which is zero while the solution
// is at rest or the integrand is flat.
#include <algorithm>
#include <array>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <boost/numeric/odeint/integrate/integrate_adaptive.hpp>
#include <boost/numeric/odeint/stepper/generation.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta4.hpp>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>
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

using Function = std::function<double(double)>;

// The rest integrate from 0 to 3.
[[gnu::noinline]] double simpson(const Function& f, double a, double b) {
  return (b - a) * (f(a) + 4 * f((a + b) / 2) + f(b)) / 6;
}

double refined(const Function& f, double a, double b, double whole, double tolerance, int depth) {
  const double middle = (a + b) / 2;
  const double left = simpson(f, a, middle);
  const double right = simpson(f, middle, b);
  if (depth == 0 || std::abs(left + right - whole) <= 15 * tolerance) return left + right;
  return refined(f, a, middle, left, tolerance / 2, depth - 1) +
         refined(f, middle, b, right, tolerance / 2, depth - 1);
}

double byRecursion(const Function& f) { return refined(f, 0, 3, simpson(f, 0, 3), 1e-10, 40); }

double byStack(const Function& f) {
  double sum = 0;
  for (std::vector<std::pair<double, double>> waiting{{0, 3}}; !waiting.empty();) {
    const auto [a, b] = waiting.back();
    waiting.pop_back();
    const double middle = a + (b - a) / 2;
    const double fine = simpson(f, a, middle) + simpson(f, middle, b);
    if (std::abs(fine - simpson(f, a, b)) < 1e-11) {
      sum += fine;
    } else {
      waiting.insert(waiting.end(), {{a, middle}, {middle, b}});
    }
  }
  return sum;
}

struct Interval {
  double a, b, value, error;

  static Interval of(const Function& f, double a, double b) {
    const double fine = simpson(f, a, (a + b) / 2) + simpson(f, (a + b) / 2, b);
    return {a, b, fine, std::abs(fine - simpson(f, a, b))};
  }
  bool operator<(const Interval& other) const { return error < other.error; }
};

double byWorstInterval(const Function& f) {
  Interval total = Interval::of(f, 0, 3);
  std::priority_queue<Interval> waiting;
  waiting.push(total);
  while (total.error > 1e-9) {
    const Interval worst = waiting.top();
    waiting.pop();
    const double middle = (worst.a + worst.b) / 2;
    const Interval left = Interval::of(f, worst.a, middle);
    const Interval right = Interval::of(f, middle, worst.b);
    total.value += left.value + right.value - worst.value;
    total.error += left.error + right.error - worst.error;
    waiting.push(left);
    waiting.push(right);
  }
  return total.value;
}

double byHalvedSteps(const Function& f) {
  double sum = 0;
  for (double time = 0, step = 1; time < 3;) {
    step = std::min(step, 3 - time);
    const double fine =
        simpson(f, time, time + step / 2) + simpson(f, time + step / 2, time + step);
    if (std::abs(fine - simpson(f, time, time + step)) > 1e-11) {
      step /= 2;
      continue;
    }
    sum += fine;
    time += step;
  }
  return sum;
}

double bySquareRoots(const Function& f) {
  double sum = 0;
  for (double time = 0, step = 0.1; time < 3;) {
    step = std::fmin(step, 3 - time);
    const double fine = simpson(f, time, time + step);
    const double error = std::abs(fine - step * f(time));
    if (error <= 1e-6) {
      sum += fine;
      time += step;
    }
    step *= std::fmin(2, 0.9 * std::sqrt(1e-6 / (error + 1e-300)));
  }
  return sum;
}

double byBoost(const Function& f) {
  return boost::math::quadrature::gauss_kronrod<double, 15>::integrate(f, 0.0, 3.0);
}

TEST(AdaptiveSteps, AQuadratureIsRefusedWhereOnlyItsSlopeIsRough) {
  for (auto* integral :
       {byRecursion, byStack, byWorstInterval, byHalvedSteps, bySquareRoots, byBoost}) {
    for (const double level : {0.0, 1.0}) {
      const auto wave = [&](double amplitude) {
        return integral([=](double x) { return level + amplitude * std::cos(9 * x); });
      };
      expectRefusal(wave, "an adaptive step", 0);
      expectSlopeNear(wave, std::sin(27) / 9, 0.5, 1e-7);
    }
    expectSlopeNear([&](double a) { return integral([=](double) { return a; }); }, 3, 2, 1e-12);
  }
}

TEST(AdaptiveSteps, AQuadratureMayIntegrateAnother) {
  const auto f = [](double a) {
    return byRecursion(
        [=](double x) { return byRecursion([=](double y) { return std::exp(a * (x - y)); }); });
  };
  expectSlopeNear(f, 6 * std::sinh(0.3) / 0.01 - 4 * (std::cosh(0.3) - 1) / 0.001, 0.1, 1e-7);
}

// Its cells are split where what they hold differs, so a flat part is rightly left alone.
TEST(AdaptiveSteps, ARefinedMeshIsNone) {
  const auto f = [](double a) {
    Numbers coarse(size, 1);
    coarse[3] += a;
    Numbers fine;
    for (std::size_t i = 0; i + 1 < coarse.size(); ++i) {
      fine.push_back(coarse[i]);
      const double middle = (coarse[i] + coarse[i + 1]) / 2;
      if (std::abs(middle - coarse[i]) > 1e-4) fine.push_back(middle);
    }
    return fine[3];
  };
  expectSlope(f, 1, 0);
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

TEST(AdaptiveSteps, OdeintsLastFixedStepMayBeLeftOut) {
  const auto f = [](double end) {
    namespace odeint = boost::numeric::odeint;
    using State = std::array<double, 1>;
    State y{};
    const auto rate = [](const State&, State& slope, double) { slope[0] = 3; };
    odeint::integrate_adaptive(odeint::runge_kutta4<State>(), rate, y, 0.0, end, 0.25);
    return y[0];
  };
  expectRefusal(f, "cannot differentiate a", 1);
  expectSlopeNear(f, 3, 1.1, 1e-14);
}

}  // namespace
