// Searches whose results are made of their steps alone, and iterations that only look like them.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

// The plain program cannot know this.
volatile int size = 4;

constexpr const char* kCause = "a search by comparisons";

// Least at (a, a / 2).
double bowl(const Numbers& point, double a) {
  return std::pow(point[0] - a, 2) + 3 * std::pow(point[1] - point[0] / 2, 2) + 1;
}

Numbers slopesOfBowl(const Numbers& point, double a) {
  const double across = point[1] - point[0] / 2;
  return {2 * (point[0] - a) - 3 * across, 6 * across};
}

Numbers along(const Numbers& from, const Numbers& to, double share) {
  return {std::lerp(from[0], to[0], share), std::lerp(from[1], to[1], share)};
}

Numbers nelderMead(const std::function<double(const Numbers&)>& f, double tolerance) {
  std::vector<Numbers> corners{{0.1, 0.2}, {0.6, 0.2}, {0.1, 0.7}};
  Numbers values{f(corners[0]), f(corners[1]), f(corners[2])};
  std::array<int, 3> order{0, 1, 2};
  for (int pass = 0; pass < 30 * size; ++pass) {
    std::ranges::sort(order, {}, [&](int k) { return values[k]; });
    const auto [best, next, worst] = order;
    if (values[worst] - values[best] < tolerance) break;
    const Numbers centre = along(corners[best], corners[next], 0.5);
    Numbers trial = along(centre, corners[worst], -1);
    double value = f(trial);
    if (value < values[best]) {
      const Numbers further = along(centre, corners[worst], -2);
      if (f(further) < value) trial = further;
    } else if (value >= values[next]) {
      trial = along(centre, corners[worst], 0.5);
    }
    corners[worst] = trial;
    values[worst] = f(trial);
  }
  return corners[order[0]];
}

double byCompass(double a) {
  Numbers point(static_cast<std::size_t>(size / 2), 0.1);
  double least = bowl(point, a);
  for (double step = 1; step > 1e-9;) {
    bool hasMoved = false;
    for (std::size_t k = 0; k < point.size(); ++k) {
      for (const double sign : {1.0, -1.0}) {
        Numbers trial = point;
        trial[k] += sign * step;
        const double value = bowl(trial, a);
        if (value >= least) continue;
        point = trial;
        least = value;
        hasMoved = true;
      }
    }
    if (!hasMoved) step /= 2;
  }
  return point[1];
}

double byFinerGrids(double a) {
  double centre = 0;
  double width = 8;
  for (int pass = 0; pass < 3 * size; ++pass, width /= 5) {
    double least = 1e300;
    double best = centre;
    for (int k = -10; k <= 10; ++k) {
      const double x = centre + width * k / 10;
      if ((x - a) * (x - a) < least) std::tie(least, best) = std::pair{(x - a) * (x - a), x};
    }
    centre = best;
  }
  return centre;
}

double atRandom(double a) {
  std::mt19937 random(size);
  std::normal_distribution<> normal;
  Numbers point{0, 0};
  double least = bowl(point, a);
  double spread = 1;
  for (int pass = 0; pass < 500 * size; ++pass, spread *= 0.993) {
    const Numbers trial{point[0] + spread * normal(random), point[1] + spread * normal(random)};
    const double value = bowl(trial, a);
    if (value < least) std::tie(least, point) = std::pair{value, trial};
  }
  return point[1];
}

TEST(Searches, ForALeastValueAreRefused) {
  for (const double tolerance : {1e-8, 1e-12, 0.0}) {
    const auto f = [&](double a) {
      return nelderMead([&](const Numbers& point) { return bowl(point, a); }, tolerance)[1];
    };
    expectRefusal(f, kCause, 1.3);
  }
  expectRefusal(byCompass, kCause, 1.3);
  expectRefusal(byFinerGrids, kCause, 1.3);
  expectRefusal(atRandom, kCause, 1.3);
}

struct Compass {
  double a;
  Numbers point = Numbers(static_cast<std::size_t>(size / 2), 0.1);
  double least = bowl(point, a);
  double step = 1;

  [[gnu::noinline]] bool tries(std::size_t k, double sign) {
    Numbers trial = point;
    trial[k] += sign * step;
    const double value = bowl(trial, a);
    if (value >= least) return false;
    point = trial;
    least = value;
    return true;
  }
  [[gnu::noinline]] void advance() {
    bool hasMoved = false;
    for (std::size_t k = 0; k < point.size(); ++k) hasMoved |= tries(k, 1) || tries(k, -1);
    if (!hasMoved) step /= 2;
  }
};

struct Simplex {
  std::function<double(const Numbers&)> f;
  std::vector<Numbers> corners{{0.1, 0.2}, {0.6, 0.2}, {0.1, 0.7}};
  Numbers values{f(corners[0]), f(corners[1]), f(corners[2])};
  std::array<int, 3> order{0, 1, 2};

  [[gnu::noinline]] void advance() {
    std::ranges::sort(order, {}, [&](int k) { return values[k]; });
    const Numbers centre = along(corners[order[0]], corners[order[1]], 0.5);
    Numbers& worst = corners[order[2]];
    const double value = f(along(centre, worst, -1));
    double share = -1;
    if (value < values[order[0]] && f(along(centre, worst, -2)) < value) share = -2;
    if (value >= values[order[1]]) share = 0.5;
    worst = along(centre, worst, share);
    values[order[2]] = f(worst);
  }
};

[[gnu::noinline]] bool isBetter(double trial, double point, double a) {
  return std::cosh(trial - a) < std::cosh(point - a);
}

TEST(Searches, MayCompareInAnotherFunctionThanTheirLoop) {
  const auto byCompass = [](double a) {
    Compass compass{a};
    while (compass.step > 1e-9) compass.advance();
    return compass.point[1];
  };
  const auto bySimplex = [](double a) {
    Simplex simplex{[&](const Numbers& point) { return bowl(point, a); }};
    for (int pass = 0; pass < 25 * size; ++pass) simplex.advance();
    return simplex.corners[0][1];
  };
  const auto byPredicate = [](double a) {
    double x = 0;
    for (double step = size; std::abs(step) > 1e-7;) {
      if (isBetter(x + step, x, a)) {
        x += step;
      } else if (isBetter(x - step, x, a)) {
        x -= step;
      } else {
        step *= -0.5;
      }
    }
    return x;
  };
  expectRefusal(byCompass, kCause, 1.3);
  expectRefusal(bySimplex, kCause, 1.3);
  expectRefusal(byPredicate, kCause, 1.3);
}

template <class Real>
Real byTurningBack(Real a) {
  Real x = 1;
  Real before = x * x - 9 * a;
  for (Real step = 1; std::abs(step) > 10 * std::numeric_limits<Real>::epsilon();) {
    x += step;
    const Real residual = x * x - 9 * a;
    if (residual * before < 0) step = -step / 2;
    before = residual;
  }
  return x;
}

double byDigits(double a) {
  double x = 0;
  double digit = 1;
  for (int place = 0; place < 3 * size; ++place, digit /= 10) {
    while ((x + digit) * (x + digit) < a) x += digit;
  }
  return x;
}

double timeOfLanding(double height) {
  double time = 0;
  double speed = 0;
  for (double step = 0.01; step > 1e-12;) {
    const double next = height + step * speed - 4.9 * step * step;
    if (next < 0) {
      step /= 2;
      continue;
    }
    height = next;
    speed -= 9.8 * step;
    time += step;
  }
  return time;
}

double byGeometricMeans(double a) {
  double low = 1e-6;
  double high = 1e3;
  while (high / low > 1 + 1e-11) {
    const double middle = std::sqrt(low * high);
    (middle * middle > a ? high : low) = middle;
  }
  return low;
}

double tangentByRotations(double angle) {
  double x = 1;
  double y = 0;
  for (int k = 0; k < 10 * size; ++k) {
    const double turn = std::ldexp(angle >= 0 ? 1 : -1, -k);
    y += turn * std::exchange(x, x - turn * y);
    angle -= std::atan(turn);
  }
  return y / x;
}

TEST(Searches, ForARootAreRefused) {
  expectRefusal(byTurningBack<double>, kCause, 1.3);
  expectRefusal([](double a) { return byTurningBack(static_cast<float>(a)); }, kCause, 1.3);
  expectRefusal(byDigits, kCause, 1.3);
  expectRefusal(timeOfLanding, kCause, 1.3);
  expectRefusal(byGeometricMeans, kCause, 1.3);
  expectRefusal(tangentByRotations, kCause, 0.6);
}

TEST(Searches, WorkByTheWayOutThatTheRefusalGives) {
  const auto pointFor = [](double a) {
    return nelderMead([&](const Numbers& x) { return revenant::stop_gradient(bowl(x, a) + x[0]); },
                      1e-14);
  };
  const auto leastValue = [&](double a) {
    const Numbers point = pointFor(a);
    return bowl(point, a) + point[0];
  };
  expectSlopeNear(leastValue, 1, 1.3, 1e-5);
  const auto polished = [](double a) {
    const double x = byDigits(revenant::stop_gradient(a));
    return x - (x * x - a) / (2 * x);
  };
  expectSlopeNear(polished, 0.5 / std::sqrt(1.3), 1.3, 1e-9);
}

double byBolderSteps(double a) {
  Numbers point{0, 0};
  double least = bowl(point, a);
  double rate = 0.05;
  for (int pass = 0; pass < 100 * size; ++pass) {
    const Numbers slopes = slopesOfBowl(point, a);
    const Numbers trial{point[0] - rate * slopes[0], point[1] - rate * slopes[1]};
    const double value = bowl(trial, a);
    rate *= value < least ? 1.1 : 0.5;
    if (value < least) std::tie(least, point) = std::pair{value, trial};
  }
  return point[1];
}

template <class Real>
Real byGuardedNewton(Real a) {
  Real low = 0;
  Real high = 30;
  Real x = 15;
  for (int pass = 0; pass < 15 * size; ++pass) {
    const Real residual = x * x * x - a;
    (residual < 0 ? low : high) = x;
    x -= residual / (3 * x * x);
    if (x < low || x > high) x = (low + high) / 2;
  }
  return x;
}

double byFalsePosition(double a) {
  double low = 0;
  double high = 4;
  double x = 0;
  for (int pass = 0; pass < 100 * size; ++pass) {
    x = (low * high + a) / (low + high);
    if (std::abs(x * x - a) < 1e-13) break;
    (x * x < a ? low : high) = x;
  }
  return x;
}

// It creeps up to its yield surface.
double relaxedStress(double stiffness) {
  double plastic = 0;
  for (int step = 0; step < 500 * size; ++step) {
    const double excess = stiffness * (9 - plastic) - (1 + plastic);
    if (excess > 0) plastic += 0.02 * std::tanh(excess) / (stiffness + 1);
  }
  return plastic;
}

// It settles towards its threshold, at a rate that is very sensitive to the heat.
double cooled(double heat) {
  const double rate = 0.03 * std::exp(30 - 9000 / heat);
  double level = 5;
  for (int step = 0; step < 750 * size; ++step)
    level += level > 1 ? rate * (1 - level) * (1 + level / 10) : 0.3 * (1 - level);
  return level;
}

// Levenberg's method for the least point of the bowl.
struct DampedNewton {
  double a;
  Numbers point{0, 0};
  double least = bowl(point, a);
  double damping = 1;

  [[gnu::noinline]] void advance() {
    const Numbers slopes = slopesOfBowl(point, a);
    const double first = 3.5 + damping;
    const double second = 6 + damping;
    const double determinant = first * second - 9;
    const Numbers trial{point[0] - (second * slopes[0] + 3 * slopes[1]) / determinant,
                        point[1] - (3 * slopes[0] + first * slopes[1]) / determinant};
    const double value = bowl(trial, a);
    damping *= value < least ? 0.2 : 5;
    if (value < least) std::tie(least, point) = std::pair{value, trial};
  }
};

double byDampedSteps(double a) {
  DampedNewton newton{a};
  for (int pass = 0; pass < 10 * size; ++pass) newton.advance();
  return newton.point[1];
}

TEST(Searches, AreToldFromIterationsWhoseSlopesCloseToo) {
  std::mt19937 random(size);
  for (int k = 0; k < 40; ++k) {
    const double a = std::uniform_real_distribution<>(0.5, 2)(random);
    expectSlopeNear(byBolderSteps, 0.5, a, 1e-5);
    expectSlopeNear(byDampedSteps, 0.5, a, 1e-6);
    expectSlopeNear(byGuardedNewton<double>, std::cbrt(a) / (3 * a), a, 1e-9);
    expectSlopeNear([](double x) { return byGuardedNewton(static_cast<float>(x)); },
                    std::cbrt(a) / (3 * a), a, 1e-4);
    expectSlopeNear(byFalsePosition, 0.5 / std::sqrt(a), a, 1e-9);
    expectSlopeNear(relaxedStress, 10 / ((a + 1) * (a + 1)), a, 1e-6);
  }
  expectSlopeNear(cooled, 0, 300, 1e-12);
}

struct Cell {
  double mass = 0;
  std::array<std::unique_ptr<Cell>, 2> halves;
};

TEST(Searches, AreToldFromDescentsThatOnlyFindACell) {
  const auto byKey = [](double x) {
    double centre = 0;
    double width = 4;
    std::uint64_t key = 0;
    for (int depth = 0; depth < 10 * size; ++depth, width /= 2) {
      key = 2 * key + (x > centre ? 1 : 0);
      centre += x > centre ? width : -width;
    }
    return key == 0 ? 0 : 3 * x;
  };
  const auto byTree = [](double x) {
    Cell root;
    Cell* cell = &root;
    double centre = 0;
    double width = 4;
    for (int depth = 0; depth < 10 * size; ++depth, width /= 2) {
      cell->mass += 3 * x;
      std::unique_ptr<Cell>& half = cell->halves[x > centre ? 1 : 0];
      centre += x > centre ? width : -width;
      if (!half) half = std::make_unique<Cell>();
      cell = half.get();
    }
    return root.mass;
  };
  expectSlope(byKey, 3, 1.3);
  expectSlope(byTree, 3, 1.3);
}

}  // namespace
