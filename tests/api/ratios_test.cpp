// Quotients by a divisor that vanishes with its numerator, and that multiplies them again later.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

// The plain program cannot know this.
volatile std::size_t cells = 3;

[[gnu::noinline]] Numbers multiplesOf(double t, double first) {
  Numbers multiples(cells);
  for (std::size_t k = 0; k < multiples.size(); ++k)
    multiples[k] = (first + static_cast<double>(k)) * t;
  return multiples;
}

// Each is 2 t.
template <class F>
void expectRefusalWhereDry(F f, const std::string& cause = "a guarded ratio of 0 / 0",
                           std::source_location test = std::source_location::current()) {
  expectRefusal(f, cause, 0, test);
  expectSlopeNear(f, 2, 0.5, 1e-9, test);
  // The inputs do not move this zero.
  expectSlope([&](double t) { return t + f(0 * t); }, 1, 0.5, test);
}

template <auto velocityOf>
double momentumAgain(double t) {
  const Numbers depths = multiplesOf(t, 4);
  const Numbers momenta = multiplesOf(t, 1);
  Numbers velocities(depths.size());
  for (std::size_t k = 0; k < depths.size(); ++k) velocities[k] = velocityOf(depths[k], momenta[k]);
  return depths[1] * velocities[1];
}

TEST(Ratio, OfADryCellIsRefusedUnderAnyGuard) {
  expectRefusalWhereDry(momentumAgain<[](double h, double m) { return m / (h + 1e-12); }>);
  expectRefusalWhereDry(momentumAgain<[](double h, double m) { return m / std::max(h, 1e-12); }>);
  expectRefusalWhereDry(momentumAgain<[](double h, double m) { return m * (1 / (h + 1e-30)); }>);
  expectRefusalWhereDry(momentumAgain<[](double h, double m) { return h * m / (h * h + 1e-24); }>);
  expectRefusalWhereDry(momentumAgain<[](double h, double m) { return h != 0 ? m / h : 0; }>);
  expectRefusalWhereDry(
      momentumAgain<[](double h, double m) { return std::fabs(h) > 1e-10 ? m / h : 0; }>);
  expectRefusalWhereDry(momentumAgain<[](double h, double m) {
    return m / std::max(std::fabs(h), 1e-12) * (h < 0 ? -1 : 1);
  }>);
}

volatile double setting = 1e-12;

struct Settings {
  double epsilon = setting;
};

template <auto velocityOf>
[[gnu::noinline]] void divideAll(Numbers& momenta, const Numbers& depths, const Settings& with) {
  for (std::size_t k = 0; k < depths.size(); ++k)
    momenta[k] = velocityOf(depths[k], momenta[k], with.epsilon);
}

template <auto velocityOf>
double bySettings(double t) {
  const Numbers depths = multiplesOf(t, 4);
  Numbers velocities = multiplesOf(t, 1);
  divideAll<velocityOf>(velocities, depths, {});
  return depths[1] * velocities[1];
}

TEST(Ratio, MayHaveASettingForAFloor) {
  expectRefusalWhereDry(bySettings<[](double h, double m, double e) { return m / (e + h); }>);
  expectRefusalWhereDry(bySettings<[](double h, double m, double e) { return 1 / (h + e) * m; }>);
  expectRefusalWhereDry(
      bySettings<[](double h, double m, double e) { return m / std::max(h, e); }>);
  expectRefusalWhereDry(
      bySettings<[](double h, double m, double e) { return m * h / (h * h + e * e); }>);
}

template <auto rateOf>
double firstRate(double t, double constant) {
  Numbers rates = multiplesOf(t, 1);
  divideAll<rateOf>(rates, multiplesOf(t, 1), {constant * static_cast<double>(cells > 0)});
  return rates[0];
}

TEST(Ratio, HasNoFloorInALargeSettingOrALawOfSaturation) {
  static constexpr auto kShifted = [](double h, double m, double shift) { return m / (h + shift); };
  expectSlope([](double t) { return firstRate<kShifted>(t, 2); }, 0.5, 0);
  expectSlope([](double t) { return firstRate<kShifted>(t, -2); }, -0.5, 0);
  static constexpr auto kMonod = [](double c, double, double half) { return 3 * c / (half + c); };
  expectSlope([](double t) { return firstRate<kMonod>(t, 0x1p-30); }, 3 * 0x1p30, 0);
  static constexpr auto kHill = [](double c, double, double k) {
    return 3 * c * c / (c * c + k * k);
  };
  expectSlope([](double t) { return t + firstRate<kHill>(t, 0x1p-30); }, 1, 0);
}

[[gnu::noinline]] double overFloor(double h, double m) { return m / (h + 1e-30); }
[[gnu::noinline]] double overNonzero(double h, double m) { return h == 0 ? 0 : m / h; }
[[gnu::noinline]] double floored(double h) { return h + 1e-30; }
[[gnu::noinline]] double reciprocalOf(double h) { return 1 / (h + 1e-30); }

TEST(Ratio, MayHaveItsGuardInAnotherFunction) {
  expectRefusalWhereDry(momentumAgain<overFloor>);
  expectRefusalWhereDry(momentumAgain<overNonzero>);
  expectRefusalWhereDry(momentumAgain<[](double h, double m) { return m / floored(h); }>);
  expectRefusalWhereDry(momentumAgain<[](double h, double m) { return m * reciprocalOf(h); }>);
}

struct Primitive {
  double depth, velocity;
};

[[gnu::noinline]] Primitive primitiveOf(double depth, double momentum) {
  return {depth, momentum / (depth + 1e-14)};
}

TEST(Ratio, MayBeReturnedOrUsedAtOnce) {
  expectRefusalWhereDry(
      [](double t) {
        const Primitive state = primitiveOf(5 * t, 2 * t);
        return state.depth * state.velocity;
      },
      "cannot differentiate");
  expectRefusalWhereDry([](double t) {
    const double depth = multiplesOf(t, 5)[0];
    const double momentum = multiplesOf(t, 2)[0];
    return depth * (std::fabs(depth) > 1e-10 ? momentum / depth : 0);
  });
}

struct Scaler {
  double offset, unit;

  [[nodiscard, gnu::noinline]] double scaled(double x) const {
    return 2 * (x - offset) / (unit + 1e-12) - 1;
  }
  [[nodiscard, gnu::noinline]] double restored(double x) const {
    return offset + unit * (x + 1) / 2;
  }
};

double deviationOf(const Numbers& x, double mean) {
  double sum = 0;
  for (const double each : x) sum += (each - mean) * (each - mean);
  return std::sqrt(sum);
}

TEST(Ratio, ScalesEqualNumbersByASpreadOfZero) {
  expectRefusalWhereDry([](double t) {
    const Numbers x = multiplesOf(t, 1);
    const double least = *std::ranges::min_element(x);
    const double spread = *std::ranges::max_element(x) - least;
    return least + (x[2] - least) / (spread + 1e-12) * spread - x[0];
  });
  expectRefusalWhereDry([](double t) {
    const Numbers x = multiplesOf(t, 1);
    const double least = *std::ranges::min_element(x);
    const Scaler scaler{least, *std::ranges::max_element(x) - least};
    return scaler.restored(scaler.scaled(x[2])) - x[0];
  });
  expectRefusalWhereDry(
      [](double t) {
        Numbers x = multiplesOf(t, 1);
        const double mean = (x[0] + x[2]) / 2;
        const double deviation = deviationOf(x, mean);
        for (double& each : x) each = (each - mean) / (deviation + 1e-12);
        return 2 * (mean + deviation * x[0]);
      },
      "cannot differentiate");
}

struct Length {
  double value = 0, reciprocal = 0;

  [[gnu::noinline]] void measure(const Numbers& v) {
    value = deviationOf(v, 0);
    reciprocal = 1 / (value + 1e-12);
  }
};

TEST(Ratio, MayBeLeftToAReciprocalThatIsKept) {
  expectRefusalWhereDry(
      [](double t) {
        const Numbers v = multiplesOf(t, 1);
        Length length;
        length.measure(v);
        return length.value * (v[1] * length.reciprocal);
      },
      "the direction of a vector of zero");
}

TEST(Ratio, MayBeMultipliedByItsNumerator) {
  expectRefusalWhereDry(
      [](double t) {
        const double momentum = multiplesOf(t, 4)[0];
        return momentum * (momentum / (multiplesOf(t, 8)[0] + 1e-12));
      },
      "cannot differentiate");
}

// The inputs move the momenta of two cells in opposite ways, and leave the others dry.
TEST(Ratio, IsJudgedInEachCellOfAField) {
  for (const double depth : {0.0, 1.0}) {
    const auto f = [&](double t) {
      Numbers depths(100 * cells);
      Numbers velocities(depths.size());
      depths[7] = depths[8] = depth + t;
      velocities[7] = t;
      velocities[8] = -t;
      for (std::size_t k = 0; k < depths.size(); ++k) velocities[k] /= depths[k] + 1e-12;
      return depths[7] * velocities[7] - depths[8] * velocities[8];
    };
    depth == 0 ? expectRefusal(f, "a guarded ratio", 0) : expectSlopeNear(f, 2, 0, 1e-11);
  }
}

// A fixed number of steps of conjugate gradients, for a diagonal matrix of 1, 2 and 3.
double lastOfSolution(double t) {
  Numbers residual(cells, 1.0);
  residual.back() = t;
  Numbers direction = residual;
  double square = std::inner_product(residual.begin(), residual.end(), residual.begin(), 0.0);
  double last = 0;
  for (std::size_t pass = 0; pass < 3 * residual.size(); ++pass) {
    double curvature = 0;
    for (std::size_t k = 0; k < residual.size(); ++k)
      curvature += static_cast<double>(k + 1) * direction[k] * direction[k];
    const double step = square / (curvature + 1e-30);
    last += step * direction.back();
    for (std::size_t k = 0; k < residual.size(); ++k)
      residual[k] -= step * static_cast<double>(k + 1) * direction[k];
    const double next = std::inner_product(residual.begin(), residual.end(), residual.begin(), 0.0);
    const double share = next / (square + 1e-30);
    for (std::size_t k = 0; k < residual.size(); ++k)
      direction[k] = residual[k] + share * direction[k];
    square = next;
  }
  return last;
}

TEST(Ratio, OfConjugateGradientsIsRefusedIfTheResidualVanishesBeforeItsSlope) {
  expectRefusal(lastOfSolution, "cannot differentiate", 0);
  for (const double t : {0.5, 1.0, 7.0}) expectSlopeNear(lastOfSolution, 1.0 / 3, t, 1e-9);
}

TEST(Ratio, IsRightOverAFixedDivisor) {
  const auto misfit = [](double t) {
    Numbers errors = multiplesOf(t, 1);
    const double datum = errors.size() > 2 ? 0 : 1;
    for (double& each : errors) each /= datum + 1e-12;
    return t + errors[0] * errors[0];
  };
  expectSlope(misfit, 1, 0);
}

[[gnu::noinline]] double minmod(double ratio) { return std::clamp(ratio, 0.0, 1.0); }

// The field is flat, so each has no derivative, and gets 0.
TEST(Ratio, IsNoLimiters) {
  const auto ofNeighbours = [](double t) {
    const Numbers u = multiplesOf(t, 1);
    double sum = t;
    for (std::size_t k = 1; k + 1 < u.size(); ++k)
      sum += minmod((u[k] - u[k - 1]) / (u[k + 1] - u[k] + 1e-12)) * (u[k + 1] - u[k]);
    return sum;
  };
  expectSlope(ofNeighbours, 1, 0);
  const auto ofKeptGaps = [](double t) {
    const Numbers u = multiplesOf(t, 1);
    Numbers gaps(u.size() - 1);
    Numbers ratios(gaps.size() - 1);
    for (std::size_t k = 0; k < gaps.size(); ++k) gaps[k] = u[k + 1] - u[k];
    for (std::size_t k = 0; k < ratios.size(); ++k) ratios[k] = gaps[k] / (gaps[k + 1] + 1e-12);
    return t + minmod(ratios[0]) * gaps[1];
  };
  expectSlope(ofKeptGaps, 1, 0);
}

struct Colour {
  double hue, chroma, value;
};

[[gnu::noinline]] Colour byBranches(double r, double g, double b) {
  const double most = std::max({r, g, b});
  const double chroma = most - std::min({r, g, b});
  if (r >= most) return {(g - b) / chroma, chroma, most};
  return {g >= most ? 2 + (b - r) / chroma : 4 + (r - g) / chroma, chroma, most};
}

[[gnu::noinline]] Colour byShares(double r, double g, double b) {
  const double most = std::fmax(r, std::fmax(g, b));
  const double chroma = most - std::fmin(r, std::fmin(g, b));
  const auto shareOf = [&](double each) { return (most - each) / chroma; };
  return {shareOf(b) - shareOf(g), chroma, most};
}

// Of a colour that is mostly red.
double greenOf(Colour colour) {
  const double sector = std::floor(colour.hue);
  return colour.value - colour.chroma * (sector < 0 ? 1 : 1 - (colour.hue - sector));
}

TEST(Hue, IsRefusedAtTheEdgeOfASector) {
  const auto expectRefusalAtEdge = [](auto green) {
    expectRefusal(green, "a hue at the edge of a sector", 1);
    for (const double beside : {0.5, 1.5}) expectSlopeNear(green, 1, beside, 1e-15);
  };
  expectRefusalAtEdge([](double t) { return greenOf(byBranches(3 * t + 1, t, 2 - t)); });
  expectRefusalAtEdge([](double t) { return greenOf(byShares(3 * t + 1, t, 2 - t)); });
  const auto sensor = [](double t) {
    const Numbers u = multiplesOf(t - 1, 1);
    const double right = u[2] + 1;
    return (right - u[0]) / (std::max({u[0], u[1], right}) - std::min({u[0], u[1], right})) * t;
  };
  EXPECT_EQ(errorOf([&] { revenant::gradient(sensor, 1.0); }), "nothing was thrown");
  // These two stay equal.
  expectSlopeNear([](double t) { return greenOf(byBranches(3 * t, t, t)); }, 1, 1, 1e-15);
}

}  // namespace
