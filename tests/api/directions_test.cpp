// Smooth functions that are put together from a size and a direction or a sign, which have no slope
// at zero.
#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

// The plain program cannot know this.
volatile std::size_t dimensions = 2;

struct Vector {
  double x, y;
};

double lengthOf(Vector v) { return std::sqrt(v.x * v.x + v.y * v.y); }

// Its length is |t|.
Vector along(double t) { return {0.6 * t, 0.8 * t}; }

// Each is 0.6 sin(t).
template <class F>
void expectRefusalAtRest(F f, std::source_location test = std::source_location::current()) {
  expectRefusal(f, "the direction of a vector of zero", 0, test);
  expectSlopeNear(f, 0.6 * std::cos(0.5), 0.5, 1e-7, test);
  // The inputs do not move this zero.
  expectSlope([&](double t) { return t + f(0 * t); }, 1, 0.5, test);
}

TEST(Direction, ByAFlooredDivisorHasNoSlopeAtRest) {
  expectRefusalAtRest([](double t) {
    const Vector v = along(t);
    return std::sin(lengthOf(v)) * v.x / (lengthOf(v) + 1e-30);
  });
  expectRefusalAtRest([](double t) {
    const Vector v = along(t);
    const double length = std::hypot(v.x, v.y);
    return std::sin(length) * (1 / std::max(length, 1e-12)) * v.x;
  });
  expectRefusalAtRest([](double t) {
    const Vector v = along(t);
    const double square = v.x * v.x + v.y * v.y;
    return std::sin(std::sqrt(square)) * v.x / std::sqrt(square + 1e-60);
  });
  expectRefusalAtRest([](double t) {
    const std::complex<double> z(0.6 * t, 0.8 * t);
    return (std::sin(std::abs(z)) * z / (std::abs(z) + 1e-30)).real();
  });
}

TEST(Direction, ByATestHasNoSlopeAtRest) {
  expectRefusalAtRest([](double t) {
    const Vector v = along(t);
    const double length = std::hypot(v.x, v.y);
    return std::sin(length) * (length > 1e-12 ? v.x / length : 1);
  });
  expectRefusalAtRest([](double t) {
    const Vector v = along(t);
    const double length = lengthOf(v);
    return std::sin(length) * v.x * (length > 0 ? 1 / length : 0);
  });
  expectRefusalAtRest([](double t) {
    const Vector v = along(t);
    const double length = lengthOf(v);
    return std::sin(length) * v.x / (length == 0 ? 1 : length);
  });
}

[[gnu::noinline]] void normalise(Numbers& v) {
  double square = 0;
  for (const double each : v) square += each * each;
  if (square < 1e-20) return;
  for (double& each : v) each /= std::sqrt(square);
}

[[gnu::noinline]] Numbers directionOf(Numbers v, double floor) {
  double square = 0;
  for (const double each : v) square += each * each;
  const double length = std::sqrt(square);
  for (double& each : v) each /= length + floor;
  return v;
}

Numbers numbersAlong(double t) {
  Numbers v(dimensions, 0.8 * t);
  v[0] = 0.6 * t;
  return v;
}

TEST(Direction, ThatIsKeptMayBeGivenALengthElsewhere) {
  expectRefusalAtRest([](double t) {
    Numbers v = numbersAlong(t);
    normalise(v);
    return std::sin(std::fabs(t)) * v[0];
  });
  expectRefusalAtRest(
      [](double t) { return std::sin(std::fabs(t)) * directionOf(numbersAlong(t), 1e-14)[0]; });
}

TEST(Direction, OfEigensIsNoAxisAtRest) {
  expectRefusalAtRest([](double t) {
    const Eigen::Vector3d turn(0, 0.8 * t, -0.6 * t);
    const Eigen::Matrix3d rotation = Eigen::AngleAxisd(turn.norm(), turn.normalized()).matrix();
    return (rotation(0, 1) - rotation(1, 0)) / 2;
  });
  for (const bool isStable : {false, true}) {
    const auto ofAnySize = [&](double t) {
      const Eigen::VectorXd v = Eigen::Vector2d(0.6 * t, 0.8 * t);
      return std::sin(std::fabs(t)) * (isStable ? v.stableNormalized() : v.normalized())[0];
    };
    expectRefusal(ofAnySize, "cannot differentiate", 0);
    expectSlopeNear(ofAnySize, 0.6 * std::cos(0.5), 0.5, 1e-15);
  }
}

TEST(Direction, OfAReflectionIsRefusedWhereThereIsNothingToReflect) {
  const auto reflectedTwice = [](double t) {
    Eigen::Vector3d v(2, t, 0);
    double factor = 0;
    double length = 0;
    v.makeHouseholderInPlace(factor, length);
    return -factor * length * v[1];
  };
  expectRefusal(reflectedTwice, "a library's special case", 0);
  expectSlopeNear(reflectedTwice, 1, 0.5, 1e-15);
}

TEST(Direction, OfOneNumberIsItsSign) {
  expectRefusalAtRest(
      [](double t) { return 0.6 * std::sin(std::fabs(t)) * t / (std::fabs(t) + 1e-30); });
  expectRefusalAtRest([](double t) { return 0.6 * std::sin(t) * t / (t + 1e-30); });
}

TEST(Direction, MayBeAnAngle) {
  expectRefusalAtRest([](double t) {
    const Vector v = along(t);
    const double length = std::hypot(v.x, v.y);
    return std::sin(length) * std::cos(length > 1e-12 ? std::atan2(v.y, v.x) : 0);
  });
}

TEST(Direction, MayBeAShareOfATotal) {
  expectRefusalAtRest([](double t) {
    const Numbers parts{0.6 * t, 0.4 * t};
    const double total = parts[0] + parts[dimensions - 1];
    return std::sin(total) * (total != 0 ? parts[0] / total : 0.5);
  });
  expectRefusalAtRest([](double t) {
    Numbers parts(dimensions, 0.4 * t);
    parts[0] = 0.6 * t;
    double total = 0;
    for (const double each : parts) total += each;
    for (double& each : parts) each /= total + 1e-30;
    return std::sin(t) * parts[0];
  });
}

// Each particle meets itself too.
template <auto pull>
void expectForcesRight() {
  SCOPED_TRACE(std::source_location::current().function_name());
  const auto f = [](const Numbers& x) {
    double sum = 0;
    for (std::size_t i = 0; i < x.size(); i += 2) {
      for (std::size_t j = 0; j < x.size(); j += 2)
        sum += x[i + 1] * pull(Vector{x[j] - x[i], x[j + 1] - x[i + 1]});
    }
    return sum;
  };
  const Numbers x{0.3, 1.2, -1.1, 0.7, 2.3, -0.4};
  const Numbers found = revenant::gradient(f, x).gradient;
  for (std::size_t k = 0; k < x.size(); ++k) {
    Numbers above = x;
    Numbers below = x;
    above[k] += 1e-6;
    below[k] -= 1e-6;
    EXPECT_NEAR(found[k], (f(above) - f(below)) / 2e-6, 1e-8);
  }
  // These two are at one place, but the inputs move them apart.
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, Numbers{1, 2, 1, 2}); }), "of zero");
}

volatile double softening = 0;

[[gnu::noinline]] double firstOfForce(Numbers& gaps) {
  double square = 1e-14;
  for (const double each : gaps) square += each * each;
  for (double& each : gaps) each /= square * std::sqrt(square);
  return gaps[0];
}

TEST(Direction, FromAParticleToItselfLeavesTheOtherSlopesWhole) {
  softening = 1e-12;
  expectForcesRight<[](Vector v) { return v.x / (std::pow(lengthOf(v), 3) + 1e-30); }>();
  expectForcesRight<[](Vector v) {
    const double length = lengthOf(v);
    return v.x / (length * length * length + 1e-30);
  }>();
  expectForcesRight<[](Vector v) {
    const double reciprocal = 1 / std::sqrt(v.x * v.x + v.y * v.y + softening);
    return v.x * reciprocal * reciprocal * reciprocal;
  }>();
  expectForcesRight<[](Vector v) {
    const double reciprocal = 1 / std::max(v.x * v.x + v.y * v.y, 1e-12);
    return (2 * std::pow(reciprocal, 3) - reciprocal) * v.x;
  }>();
  expectForcesRight<[](Vector v) { return v.x / std::pow(lengthOf(v) + 1e-6, 3); }>();
  expectForcesRight<[](Vector v) {
    Numbers gaps(dimensions, v.y);
    gaps[0] = v.x;
    return firstOfForce(gaps);
  }>();
  expectForcesRight<[](Vector v) { return v.y / (lengthOf(v) + 1e-20); }>();
  expectForcesRight<[](Vector v) { return v.x / (v.x * v.x + 1e-20); }>();
}

TEST(Direction, FromAParticleToItselfIsRightUnderAnyFloor) {
  for (const double floor : {1e-20, 0.5}) {
    softening = floor;
    const auto f = [](double x) {
      const Numbers places{x, 2 * x, 4 * x};
      const double fixed = softening;
      double sum = 0;
      for (std::size_t k = 0; k <= dimensions; ++k) {
        const double dx = places[k] - x;
        const double dy = places[k] * places[k] - x * x;
        sum += dx / std::pow(dx * dx + dy * dy + fixed, 1.5);
      }
      return sum;
    };
    expectSlopeNear(f, (f(0.7 + 1e-6) - f(0.7 - 1e-6)) / 2e-6, 0.7, 1e-8);
  }
}

TEST(Direction, FromAParticleToItselfMayLieInAMatrix) {
  const auto f = [](double t) {
    const auto count = static_cast<Eigen::Index>(dimensions + 1);
    const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(count, 1, 3) * t;
    const auto gapsOf = [&](const Eigen::ArrayXd& places) -> Eigen::ArrayXXd {
      return places.replicate(1, count) - places.transpose().replicate(count, 1);
    };
    const Eigen::ArrayXXd dx = gapsOf(x);
    const Eigen::ArrayXXd dy = gapsOf(x * x);
    const Eigen::ArrayXXd weights = (dx * dx + dy * dy + 1e-14).pow(-1.5);
    return (dx * weights).col(0).sum();
  };
  expectSlopeNear(f, (f(0.7 + 1e-6) - f(0.7 - 1e-6)) / 2e-6, 0.7, 1e-8);
}

TEST(Direction, FromAParticleToItselfIsJudgedInAnyRow) {
  const auto f = [](const Numbers& x) {
    const Vector gap{x[0] - x[2], x[1] - x[3]};
    return Numbers{x[0] != 1 ? x[0] : 1 + (x[0] - 1), gap.x / std::pow(lengthOf(gap) + 1e-6, 3)};
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::jacobian(f, Numbers{1, 2, 1, 2}); }),
               "a distance of zero");
}

TEST(Direction, OfAResidueOfRoundingIsRefused) {
  const auto f = [](double t) {
    const Vector v = along(t + 0.1 + 0.2 - 0.3);
    return std::sin(lengthOf(v)) * v.x / (lengthOf(v) + 1e-12);
  };
  expectRefusal(f, "takes a number for zero", 0);
}

TEST(Direction, TimesAHigherPowerIsRight) {
  const auto drag = [](double t) {
    const Vector v = along(t);
    const double speed = lengthOf(v);
    return t - 0.5 * speed * speed * (v.x / (speed + 1e-30)) + speed * v.y;
  };
  expectSlope(drag, 1, 0);
  const auto ofEigens = [](double t) {
    const Eigen::Vector3d v(t, 2 * t, 0);
    return (v - v.squaredNorm() * v.normalized()).x();
  };
  expectSlope(ofEigens, 1, 0);
}

volatile double threshold = 0;

TEST(Direction, BelowAThresholdIsRight) {
  const auto shrink = [](double t) {
    const Vector v = along(t);
    return t + std::max(lengthOf(v) - threshold, 0.0) * v.x / (lengthOf(v) + 1e-30);
  };
  threshold = 0.1;
  expectSlope(shrink, 1, 0);
  threshold = 0;
  expectRefusal(shrink, "the direction of a vector of zero", 0);
}

TEST(Direction, IsNotNeededToScaleAVector) {
  const auto expectRight = [](auto scale) {
    expectSlopeNear([&](double t) { return scale(along(t)) * along(t).x; }, 0.6, 0, 1e-15);
  };
  expectRight(
      [](Vector v) { return lengthOf(v) < 1e-8 ? 1 : std::sin(lengthOf(v)) / lengthOf(v); });
  expectRight([](Vector v) { return lengthOf(v) > 2 ? 2 / lengthOf(v) : 1; });
  // Both sides of the quotient have the same floor.
  expectRight([](Vector v) {
    const double length = std::sqrt(v.x * v.x + v.y * v.y + 1e-30);
    return std::sin(length) / length;
  });
}

// As the first step of an adaptive integrator is.
TEST(Direction, IsNoRatioOfTwoLengths) {
  const auto f = [](double t) {
    const Vector rate = along(t);
    const double step = lengthOf(rate) < 1e-10 ? 0.5 : lengthOf({1 + t, 2 - t}) / lengthOf(rate);
    return step * rate.x;
  };
  expectSlope(f, 0.3, 0);
}

TEST(Direction, IsNoLimiterAndNoLongestStep) {
  const auto vanAlbada = [](double t) {
    const double a = 2 * t - t;
    const double b = 4 * t - t;
    return (a * (b * b + 1e-12) + b * (a * a + 1e-12)) / (a * a + b * b + 2e-12);
  };
  // The term is skipped, so there is a probe.
  expectSlopeNear([&](double t) { return vanAlbada(t) + (0 * t != 0 ? 0 * t * t : 0); }, 2, 0,
                  1e-15);
  const auto vanLeer = [](double t) {
    const double a = t;
    const double b = -2 * t;
    return t + (a * std::fabs(b) + std::fabs(a) * b) / (std::fabs(a) + std::fabs(b) + 1e-30);
  };
  expectSlope(vanLeer, 1, 0);
  expectSlope([](double t) { return t * std::min(1.0, 0.1 / (lengthOf(along(t)) + 1e-30)); }, 1, 0);
}

// Each is sin(t).
template <class F>
void expectSignedRoot(F f, std::source_location test = std::source_location::current()) {
  expectRefusal(f, "a root that is given a sign", 0, test);
  expectSlopeNear(f, std::cos(0.5), -0.5, 1e-12, test);
}

[[gnu::noinline]] double sineOfRoot(double square) {
  return square > 0 ? std::sin(std::sqrt(square)) : 0;
}

TEST(SignedRoot, HasNoSlopeAtZero) {
  expectSignedRoot([](double t) {
    return std::copysign(std::sqrt(std::max(0.0, 1 - std::cos(2 * t)) / 2), std::sin(2 * t));
  });
  expectSignedRoot([](double t) {
    const double size = std::sqrt(1 - std::cos(t) * std::cos(t));
    return t < 0 ? -size : size;
  });
  expectSignedRoot([](double t) { return (t >= 0 ? 1 : -1) * std::sin(std::acos(std::cos(t))); });
  expectSignedRoot([](double t) { return std::copysign(sineOfRoot(t * t), t); });
}

TEST(SignedRoot, IsNoneThatIsNotZeroOrHasNoRoot) {
  expectSlope([](double t) { return t + std::copysign(std::sqrt(1 + t * t), t) * 0.5; }, 1, 0);
  expectSlope([](double t) { return t + std::copysign(std::max(std::fabs(t) - 1, 0.0), t); }, 1, 0);
}

// Its recursion keeps it from being inlined.
[[gnu::noinline]] double sineIfNotNegative(double x) {
  if (x > 1) return sineIfNotNegative(x / 3) * (2 * std::cos(2 * x / 3) + 1);
  if (x > 0) return std::sin(x);
  return 0;
}

TEST(ThirdCase, MayBeLeftToACallee) {
  const auto sine = [](double x) { return x >= 0 ? sineIfNotNegative(x) : std::sin(x); };
  expectRefusal(sine, "patches a formula", 0);
  expectSlopeNear(sine, std::cos(0.5), 0.5, 1e-15);
  // On its own, it has a kink.
  expectSlope(sineIfNotNegative, 0, 0);
}

}  // namespace
