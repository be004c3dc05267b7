// Branches that take a general method's place at isolated points, and lack its slope.
#include <algorithm>
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/tools/roots.hpp>
#include <cmath>
#include <complex>
#include <stdexcept>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

constexpr const char* kCause = "a special case";

// The plain program cannot know this.
volatile int size = 4;

template <class F>
void expectSlopeOfDifferences(F f, double x,
                              std::source_location test = std::source_location::current()) {
  expectSlopeNear(f, (f(x + 1e-5) - f(x - 1e-5)) / 2e-5, x, 1e-7, test);
}

template <bool (*isWhole)(double)>
double gammaByTable(double x) {
  if (!isWhole(x)) return std::tgamma(x);
  double product = 1;
  for (int k = 2; k < x - 0.5; ++k) product *= k;
  return product;
}

bool equalsFloor(double x) { return std::floor(x) == x; }
bool equalsInteger(double x) { return x == static_cast<int>(x); }
bool hasNoRemainder(double x) { return std::fmod(x, 1) == 0; }
bool isNearlyRound(double x) { return std::abs(x - std::round(x)) < 1e-12; }
bool hasNoFraction(double x) {
  double whole = 0;
  return 0 == std::modf(x, &whole);
}

TEST(SpecialCases, OneForWholeNumbersIsRefused) {
  for (auto* f :
       {gammaByTable<equalsFloor>, gammaByTable<equalsInteger>, gammaByTable<hasNoRemainder>,
        gammaByTable<isNearlyRound>, gammaByTable<hasNoFraction>}) {
    expectRefusal(f, kCause, 3);
    expectSlopeOfDifferences(f, 3.5);
    expectSlope([&](double x) { return x * f(4 + 0 * x); }, 6);
  }
}

TEST(SpecialCases, ACheckOfTheDomainOrACountIsNone) {
  const auto checked = [](double x) {
    if (equalsFloor(x)) {
      if (x <= size - 4) throw std::domain_error("a pole");
    }
    return std::tgamma(x);
  };
  expectSlopeOfDifferences(checked, 3);
  int outputs = 0;
  const auto counted = [&](double step) {
    double sum = 0;
    for (int k = 0; k < 5 * size; ++k) {
      if (equalsFloor(k * step)) ++outputs;
      sum += std::sin(k * step) / 100;
    }
    return sum;
  };
  expectSlopeOfDifferences(counted, 0.25);
}

TEST(SpecialCases, ThoseOfBoostMathAreRefused) {
  namespace math = boost::math;
  const math::policies::policy<math::policies::promote_double<false>> doubles;
  const auto gamma = [&](double a) { return math::tgamma(a, doubles); };
  const auto incomplete = [&](double a) { return math::gamma_p(a, 3.0, doubles); };
  const auto bessel = [&](double order) { return math::cyl_bessel_j(order, 1.5, doubles); };
  const auto root = [](double a) {
    const auto cubic = [a](double x) { return std::pair{2 * x * x * x - a, 6 * x * x}; };
    return math::tools::newton_raphson_iterate(cubic, 1.0, 0.0, 9.0, 50);
  };
  const auto check = [](auto f) {
    for (const std::string& message : errorsOfBothModes(f, 2))
      EXPECT_PRED2(mentions, message, kCause);
    for (int k = 0; k < 50; ++k) expectSlopeOfDifferences(f, 1.03 + 0.04 * k);
  };
  check(gamma);
  check(incomplete);
  check(bessel);
  check(root);
  expectSlopeOfDifferences([&](double x) { return math::gamma_p(3.0, x, doubles); }, 2);
}

[[gnu::noinline]] double cubeRoot(double a) {
  double x = size / 4.0;
  for (int k = 0; k < 10 * size; ++k) {
    const double residual = x * x * x - a;
    if (residual == 0) break;
    const double step = residual / (3 * x * x);
    x -= step;
    if (std::abs(step) < 1e-12) break;
  }
  return x;
}

[[gnu::noinline]] double relaxedRoot(double a) {
  double x = size / 4.0;
  for (int k = 0; k < 500 * size; ++k) {
    const double next = x - 0.2 * (x * x * x - a);
    if (next == x) break;
    x = next;
  }
  return x;
}

[[gnu::noinline]] double areaUpTo(double end) {
  const double start = size / 4.0;
  if (start == end) return 0;
  double sum = 0;
  for (int k = 0; k < size; ++k) sum += std::exp(start + (k + 0.5) * (end - start) / size);
  return sum * (end - start) / size;
}

[[gnu::noinline]] void grow(Numbers& x, double rate) {
  for (double& each : x) each *= std::exp(rate);
}

double grown(double factor) {
  Numbers x(size, 1);
  const double rate = std::log(factor);
  if (0 != rate) grow(x, rate);
  return x[1];
}

TEST(SpecialCases, OneThatSkipsALoopOrACallIsRefused) {
  for (auto* f : {cubeRoot, relaxedRoot, grown}) expectRefusal(f, kCause, 1);
  expectRefusal(areaUpTo, "cannot differentiate", 1);
  for (auto* f : {cubeRoot, relaxedRoot, areaUpTo, grown}) {
    for (int k = 0; k < 50; ++k) expectSlopeOfDifferences(f, 0.53 + 0.04 * k);
  }
}

TEST(SpecialCases, ASearchForAPivotIsNone) {
  const auto determinant = [](double corner) {
    std::vector<Numbers> a{{corner, 1, 2}, {3, 1, 1}, {1, 1, 5}};
    double product = 1;
    for (int k = 0; k < size - 1; ++k) {
      int pivot = k;
      while (a[pivot][k] == 0) ++pivot;
      std::swap(a[pivot], a[k]);
      product *= pivot == k ? a[k][k] : -a[k][k];
      for (int i = k + 1; i < 3; ++i) {
        const double factor = a[i][k] / a[k][k];
        for (int j = k; j < 3; ++j) a[i][j] -= factor * a[k][j];
      }
    }
    return product;
  };
  expectSlopeNear(determinant, 4, 0, 1e-14);
}

TEST(SpecialCases, TheConstantMayComeFirst) {
  const auto f = [](double a) {
    double sum = 1;
    if (0 != a) sum += a * size;
    return sum;
  };
  expectRefusal(f, "skips a term", 0);
}

// Each is 2 x.
[[gnu::noinline]] double byNeighbours(const Numbers& table, double x) {
  const auto below = static_cast<std::size_t>(std::floor(x));
  const auto above = static_cast<std::size_t>(std::ceil(x));
  return table[below] + (table[above] - table[below]) * (x - static_cast<double>(below));
}

[[gnu::noinline]] double bySearch(const Numbers& knots, const Numbers& table, double x) {
  const auto k = std::ranges::lower_bound(knots, x) - knots.begin();
  if (knots[k] == x) return table[k];
  return table[k - 1] + (table[k] - table[k - 1]) * (x - knots[k - 1]) / (knots[k] - knots[k - 1]);
}

TEST(SpecialCases, AnInterpolationAtAKnotIsRefused) {
  const auto neighbours = [](double x) { return byNeighbours({0, 2, 4}, x); };
  const auto search = [](double x) { return bySearch({0, 1, 2}, {0, 2, 4}, x); };
  expectRefusal(neighbours, "from floor to ceil", 1);
  expectRefusal(search, "patches a formula", 1);
  expectSlope(neighbours, 2);
  expectSlope(search, 2);
}

TEST(SpecialCases, ALengthOfZeroThatTakesNoStepsIsRefused) {
  const auto advanced = [](double time) {
    const int steps = static_cast<int>(std::ceil(std::abs(time) / 0.07));
    double u = 1;
    for (int k = 0; k < steps; ++k) u += u * (time / steps);
    return u;
  };
  expectRefusal(advanced, kCause, 0);
  expectSlopeOfDifferences(advanced, 0.3);
}

[[gnu::noinline]] bool isZero(double x) { return x == 0; }
[[gnu::noinline]] bool areNear(double a, double b) {
  return std::abs(a - b) <= 1e-14 * std::max(std::abs(a), std::abs(b));
}

TEST(SpecialCases, TheTestMayBeACalleesOrRelativeOrComplexOrForNaN) {
  const auto byCallee = [](double x) { return isZero(x - 1) ? 1 : 1 + (x - 1) * size; };
  const auto relative = [](double x) { return areNear(x, 1) ? 1 : (x - 1) / std::log(x); };
  const auto complex = [](double x) {
    const std::complex<double> z(x - 1, 2 * x - 2);
    std::complex<double> sum = 1;
    if (z != 0.0) sum += z * static_cast<double>(size);
    return sum.real();
  };
  const auto replaced = [](double x) {
    const double quotient = (x - 1) / std::log(x);
    return std::isnan(quotient) ? 1 : quotient;
  };
  const auto check = [](auto f) {
    expectRefusal(f, "cannot differentiate a test", 1);
    expectSlopeOfDifferences(f, 1.5);
  };
  const auto byClass = [](double x) { return std::isnormal(x - 1) ? 1 + (x - 1) * size : 1; };
  check(byClass);
  check(byCallee);
  check(relative);
  check(complex);
  check(replaced);
}

[[gnu::noinline]] double largestOf(const Numbers& x) {
  double largest = 0;
  for (const double each : x) largest = std::max(largest, std::abs(each));
  return largest;
}

TEST(SpecialCases, OneForAnArrayWhoseNormIsZeroIsRefused) {
  const auto scaledSum = [](double a) {
    const Numbers x(size, a);
    const double scale = largestOf(x);
    if (scale == 0) return 0.0;
    double sum = 0;
    for (const double each : x) sum += each / scale;
    return sum * scale;
  };
  expectRefusal(scaledSum, "skips a term", 0);
  expectSlope(scaledSum, 4, 2);
  expectSlope([&](double a) { return a + scaledSum(0 * a); }, 1);
}

TEST(Limits, MayHaveAWideTolerance) {
  const auto bernoulli = [](double x) { return std::fabs(x) < 1e-4 ? 1 : x / std::expm1(x); };
  const auto logarithmicMean = [](double a) {
    const double b = 3 * a - 2;
    return std::fabs(a - b) < 1e-6 ? a : (a - b) / std::log(a / b);
  };
  const auto stumpff = [](double z) {
    if (z > 1e-6) return (1 - std::cos(std::sqrt(z))) / z;
    return z < -1e-6 ? (1 - std::cosh(std::sqrt(-z))) / z : 0.5;
  };
  expectRefusal(bernoulli, "patches a formula", 0);
  expectRefusal(bernoulli, "patches a formula", 7e-5);
  expectRefusal(logarithmicMean, "patches a formula", 1);
  expectRefusal(stumpff, "patches a formula", 0);
  expectSlope([&](double x) { return x + bernoulli(0 * x); }, 1);
}

TEST(Limits, AreNoDeadZonesOrSeries) {
  expectSlope([](double x) { return std::fabs(x) < 1e-4 ? 0 : x; }, 0, 0);
  expectSlope([](double x) { return std::fabs(x) < 1e-4 ? 1 : std::sin(x) / x; }, 0, 7e-5);
  expectSlope([](double x) { return std::fabs(x) < 1e-4 ? 1 - x / 2 : x / std::expm1(x); }, -0.5,
              0);
}

TEST(RunningProducts, AreNotCutAtZero) {
  const auto product = [](double x) {
    double result = 1;
    for (const double factor : std::vector{2.0, x, 3.0, 5.0}) {
      result *= factor;
      if (result == 0) break;
    }
    return result;
  };
  expectRefusalAtZeroOnly(product, 30);
}

TEST(Largest, MayNotStandForAnotherThatTies) {
  const auto logOfSum = [](double a, double b) {
    const double largest = std::max(a, b);
    double sum = 0;
    for (const double each : {a, b}) sum += each == largest ? 1 : std::exp(each - largest);
    return largest + std::log(sum);
  };
  expectRefusal([&](double x) { return logOfSum(x, 3 * x); }, "cannot differentiate a", 0);
  expectSlopeNear([&](double x) { return logOfSum(x, x - 1); }, 1, 0.5, 1e-15);
}

struct Direction {
  double x, y;
};

template <bool kMixesIfNear>
[[gnu::noinline]] double halfwayBetween(const Direction& a, const Direction& b) {
  const double cosine = a.x * b.x + a.y * b.y;
  if (cosine > 1 - 1e-6) return kMixesIfNear ? (a.y + b.y) / 2 : a.y;
  const double angle = std::acos(cosine);
  return (a.y + b.y) * std::sin(angle / 2) / std::sin(angle);
}

TEST(Cosines, OfOneFindVectorsParallel) {
  const auto at = [](double angle) { return Direction{std::cos(angle), std::sin(angle)}; };
  const auto apart = [&](double x) { return halfwayBetween<false>(at(x), at(3 * x)); };
  expectRefusal(apart, "a special case", 0);
  expectSlopeNear(apart, 2 * std::cos(1.0), 0.5, 1e-14);
  expectSlope([&](double x) { return halfwayBetween<false>(at(x), at(x)); }, 1, 0);
  expectSlope([&](double x) { return halfwayBetween<true>(at(x), at(3 * x)); }, 2, 0);
  expectSlope([&](double x) { return halfwayBetween<false>({2, x}, {2, 3 * x}); }, 1, 0);
}

}  // namespace
