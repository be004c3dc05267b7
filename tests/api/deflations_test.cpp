// Textbook methods that take an entry for zero. Whole numbers often make it so, with a slope.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;
using Matrix = std::vector<Numbers>;

// The plain program cannot know this.
volatile std::size_t order = 4;

// A tridiagonal matrix, and the rotations that have led to it.
struct Spectrum {
  explicit Spectrum(const Numbers& x)
      : diagonal(x.begin(), x.begin() + 4), beside(x.begin() + 4, x.end()), vectors(4, Numbers(4)) {
    beside.push_back(0);
    for (std::size_t k = 0; k < size; ++k) vectors[k][k] = 1;
  }

  // An implicit QL step with Wilkinson's shift.
  void step(std::size_t first, std::size_t last) {
    const double gap = (diagonal[first + 1] - diagonal[first]) / (2 * beside[first]);
    double pivot = diagonal[last] - diagonal[first] +
                   beside[first] / (gap + std::copysign(std::hypot(gap, 1.0), gap));
    double sine = 1;
    double cosine = 1;
    double moved = 0;
    for (std::size_t k = last; k-- > first;) {
      const double bulge = sine * beside[k];
      const double kept = cosine * beside[k];
      beside[k + 1] = std::hypot(bulge, pivot);
      sine = bulge / beside[k + 1];
      cosine = pivot / beside[k + 1];
      const double lower = diagonal[k + 1] - moved;
      const double turned = (diagonal[k] - lower) * sine + 2 * cosine * kept;
      moved = sine * turned;
      diagonal[k + 1] = lower + moved;
      pivot = cosine * turned - kept;
      rotateVectors(k, k + 1, cosine, sine);
    }
    diagonal[first] -= moved;
    beside[first] = pivot;
    beside[last] = 0;
  }

  void rotateVectors(std::size_t p, std::size_t q, double cosine, double sine) {
    for (Numbers& row : vectors) {
      const double old = row[p];
      row[p] = cosine * old - sine * row[q];
      row[q] = sine * old + cosine * row[q];
    }
  }

  // w' exp(A / 3) w, which is smooth even where eigenvalues meet.
  [[nodiscard]] double form() const {
    double sum = 0;
    for (std::size_t k = 0; k < size; ++k) {
      const double along = vectors[0][k] - 2 * vectors[1][k] + 3 * vectors[2][k] + vectors[3][k];
      sum += std::exp(diagonal[k] / 3) * along * along;
    }
    return sum;
  }

  std::size_t size = order;
  Numbers diagonal, beside;
  Matrix vectors;
};

bool isAbsorbed(double entry, double scale) { return std::fabs(entry) + scale == scale; }
bool isSmallBeside(double entry, double scale) { return std::fabs(entry) <= 2.3e-16 * scale; }
bool isSmall(double entry, double /*scale*/) { return std::fabs(entry) < 1e-14; }
bool hasSmallSquare(double entry, double scale) { return entry * entry <= 5e-32 * scale * scale; }

template <auto isNegligible>
double bySearch(const Numbers& x) {
  Spectrum s(x);
  for (std::size_t first = 0; first < s.size; ++first) {
    for (int steps = 0; steps < 60; ++steps) {
      std::size_t last = first;
      for (; last + 1 < s.size; ++last) {
        const double scale = std::fabs(s.diagonal[last]) + std::fabs(s.diagonal[last + 1]);
        if (isNegligible(s.beside[last], scale)) break;
      }
      if (last == first) break;
      s.step(first, last);
    }
  }
  return s.form();
}

[[gnu::noinline]] void clearSmall(Spectrum& s) {
  for (std::size_t k = 0; k + 1 < s.size; ++k) {
    if (isSmallBeside(s.beside[k], std::fabs(s.diagonal[k]) + std::fabs(s.diagonal[k + 1])))
      s.beside[k] = 0;
  }
}

double byClearing(const Numbers& x) {
  Spectrum s(x);
  for (std::size_t first = 0, steps = 0; first + 1 < s.size && steps < 200; ++steps) {
    clearSmall(s);
    std::size_t last = first;
    while (s.beside[last] != 0) ++last;
    if (last == first) {
      ++first;
    } else {
      s.step(first, last);
    }
  }
  return s.form();
}

// Real entries must pass. Whole ones may be refused, and some must be.
template <auto f>
void expectRightOrRefused() {
  SCOPED_TRACE(std::source_location::current().function_name());
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in each run.
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const bool isWhole = trial % 3 != 0;
    Numbers x(7);
    for (double& each : x) {
      each = std::uniform_real_distribution(-3.0, 3.0)(random);
      if (isWhole) each = std::round(each);
    }
    try {
      const Numbers found = revenant::gradient(f, x).gradient;
      for (std::size_t k = 0; k < x.size(); ++k) {
        Numbers above = x;
        Numbers below = x;
        above[k] += 1e-5;
        below[k] -= 1e-5;
        ASSERT_NEAR(found[k], (f(above) - f(below)) / 2e-5, 1e-5) << testing::PrintToString(x);
      }
    } catch (const revenant::Error& error) {
      ASSERT_TRUE(isWhole) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 20);
  EXPECT_LT(refused, 120);
}

TEST(Deflation, ByASearchIsRightOrRefused) {
  expectRightOrRefused<bySearch<isAbsorbed>>();
  expectRightOrRefused<bySearch<isSmallBeside>>();
  expectRightOrRefused<bySearch<isSmall>>();
  expectRightOrRefused<bySearch<hasSmallSquare>>();
}

TEST(Deflation, ByClearingIsRightOrRefused) { expectRightOrRefused<byClearing>(); }

// One-sided Jacobi rotations.
[[gnu::noinline]] double afterOrthogonalising(Matrix columns) {
  for (bool isDone = false; !isDone;) {
    isDone = true;
    for (std::size_t p = 0; p < columns.size(); ++p) {
      for (std::size_t q = p + 1; q < columns.size(); ++q) {
        const auto dot = [&](std::size_t i, std::size_t j) {
          return std::inner_product(columns[i].begin(), columns[i].end(), columns[j].begin(), 0.0);
        };
        const double first = dot(p, p);
        const double second = dot(q, q);
        const double coupling = dot(p, q);
        if (std::fabs(coupling) <= 1e-15 * std::sqrt(first * second)) continue;
        isDone = false;
        const double cotangent = (second - first) / (2 * coupling);
        const double tangent = std::copysign(1.0, cotangent) /
                               (std::fabs(cotangent) + std::sqrt(1 + cotangent * cotangent));
        const double cosine = 1 / std::sqrt(1 + tangent * tangent);
        for (std::size_t k = 0; k < columns.size(); ++k) {
          const double old = columns[p][k];
          columns[p][k] = cosine * old - cosine * tangent * columns[q][k];
          columns[q][k] = cosine * tangent * old + cosine * columns[q][k];
        }
      }
    }
  }
  return columns[0][0] * columns[0][0];
}

TEST(Deflation, AtOnceIsNotHiddenByAPassOverRounding) {
  const auto f = [](double x) {
    return afterOrthogonalising({{1, -1, -1}, {-1, 1, -1}, {x, 0, 1}});
  };
  expectRefusal(f, "an iteration that ends before", 0);
  expectSlopeNear(f, (f(0.3 + 1e-6) - f(0.3 - 1e-6)) / 2e-6, 0.3, 1e-7);
}

// Each instance is a test of its own.
template <std::size_t>
[[gnu::noinline]] double addUnlessZero(double sum, double term) {
  return term != 0 ? sum + 2 * term : sum;
}

TEST(Deflation, InATangentRemembersAnyNumberOfTests) {
  const auto f = [](double x) {
    double sum = 0;
    // The zero's slope is noise beside the other's.
    for (const double term : Numbers{x, 1e-9 * (x - 1)}) {
      [&]<std::size_t... kEach>(std::index_sequence<kEach...>) {
        ((sum = addUnlessZero<kEach>(sum, term)), ...);
      }(std::make_index_sequence<40>());
    }
    return sum;
  };
  expectSlope(f, 80, 1);
}

TEST(Deflation, OfARowCountsItOff) {
  const auto f = [](double x) {
    Matrix rows(order, Numbers(order, x));
    double sum = 0;
    for (std::size_t size = order, steps = 0; size > 1 && steps < 9; ++steps) {
      double norm = 0;
      for (std::size_t k = 0; k + 1 < size; ++k) norm += std::fabs(rows[size - 1][k]);
      if (norm < 1e-13) {
        --size;
        continue;
      }
      sum += std::exchange(rows[size - 1], Numbers(order))[0];
    }
    return sum;
  };
  expectRefusalAtZeroOnly(f, 3);
}

// As BLAS's, which passes over zeros.
double scaledNorm(const Numbers& x) {
  double scale = 0;
  double sum = 1;
  for (const double each : x) {
    if (each == 0) continue;
    const double size = std::fabs(each);
    if (scale < size) {
      sum = 1 + sum * (scale / size) * (scale / size);
      scale = size;
    } else {
      sum += (size / scale) * (size / scale);
    }
  }
  return scale * std::sqrt(sum);
}

double reflected(Numbers column) {
  const double norm = scaledNorm(column);
  if (norm == 0) return 0;
  for (double& each : column) each /= 1 + std::hypot(1.0, norm);
  return column[1];
}

TEST(Deflation, OfAColumnShowsThroughAScaledNorm) {
  expectRefusal([](double x) { return reflected(Numbers(order, x)); }, "skips a term", 0);
  const auto withOthers = [](double x) {
    Numbers column(order, 0.5);
    column[1] = x;
    return reflected(column);
  };
  expectSlopeNear(withOthers, 1 / (1 + std::sqrt(1.75)), 0, 1e-15);
}

[[gnu::noinline]] double addUnlessSmall(double sum, double term) {
  if (std::fabs(term) > 1e-12) sum += 2 * term;
  return sum;
}

TEST(Residue, OfRoundingIsAZero) {
  expectRefusal([](double x) { return addUnlessSmall(1, (x * 3 - 0.3) / 7); },
                "takes a number for zero", 0.1);
}

TEST(Residue, OfATailIsNone) {
  expectSlope([](double x) { return addUnlessSmall(x, std::exp(-x * x)); }, 1, 6);
}

template <auto isZero>
[[gnu::noinline]] double addUnless(double term) {
  double sum = 3;
  if (!isZero(term)) sum += 2 * term;
  return sum;
}

TEST(Zero, IsFoundBySumsLogarithmsAndExponents) {
  expectRefusalAtZeroOnly(addUnless<[](double x) { return 1 + std::fabs(x) <= 1; }>, 2);
  expectRefusalAtZeroOnly(addUnless<[](double x) { return std::log10(std::fabs(x)) < -15; }>, 2);
  expectRefusalAtZeroOnly(addUnless<[](double x) { return std::ilogb(x) == FP_ILOGB0; }>, 2);
  expectRefusalAtZeroOnly(addUnless<[](double x) { return std::ilogb(x) < -60; }>, 2);
  const auto hasNoExponent = [](double x) {
    return (std::bit_cast<std::uint64_t>(x) >> 52 & 0x7ff) == 0;
  };
  expectRefusalAtZeroOnly(addUnless<+hasNoExponent>, 2);
}

template <auto areEqual>
[[gnu::noinline]] double sumOfSquares(double first, double last) {
  Numbers x(order, first);
  x.back() = last;
  if (areEqual(x)) return static_cast<double>(x.size()) * x[0] * x[0];
  double sum = 0;
  for (const double each : x) sum += each * each;
  return sum;
}

template <auto areEqual>
void checkSpread() {
  SCOPED_TRACE(std::source_location::current().function_name());
  const auto apart = [](double x) { return sumOfSquares<areEqual>(x, 3 * x - 2); };
  expectRefusal(apart, "a special case", 1);
  expectSlope(apart, 36, 2);
  expectSlope([](double x) { return sumOfSquares<areEqual>(x, x); }, 8, 1);
}

TEST(Spread, OfZeroFindsAllEqual) {
  checkSpread<[](const Numbers& x) {
    double least = x[0];
    double largest = x[0];
    for (const double each : x) {
      least = std::min(least, each);
      largest = std::max(largest, each);
    }
    return largest - least < 1e-12;
  }>();
  checkSpread<[](const Numbers& x) {
    return *std::max_element(x.begin(), x.end()) == *std::min_element(x.begin(), x.end());
  }>();
  checkSpread<[](const Numbers& x) { return std::fmax(x[0], x[3]) <= std::fmin(x[0], x[3]); }>();
}

[[gnu::noinline]] void solveQuadratic(double half, double product, std::array<double, 2>& roots) {
  const double discriminant = half * half - product;
  if (discriminant == 0) {
    roots = {half, half};
  } else {
    roots[0] = half - std::sqrt(discriminant);
    roots[1] = half + std::sqrt(discriminant);
  }
}

TEST(DoubleRoot, HasNoFiniteSlope) {
  const auto product = [](double x) {
    std::array<double, 2> roots{};
    solveQuadratic(1, x, roots);
    return roots[0] * roots[1];
  };
  expectRefusal(product, "patches a formula", 1);
  expectSlopeNear(product, 1, 0.5, 1e-15);
}

// Its two cases take a tie of r with 0 differently.
[[gnu::noinline]] double rootOfCubic(double q, double r) {
  if (r * r < q * q * q) return r > 0 ? std::cos(r) : std::exp(r);
  const double a = (r >= 0 ? -1 : 1) * std::cbrt(std::fabs(r) + std::sqrt(r * r - q * q * q));
  return a + q / a;
}

TEST(Cardano, HasTheSlopeOfItsOwnCase) {
  // y^3 + 3 y + 2 r = 0
  expectSlopeNear([](double r) { return rootOfCubic(-1, r); }, -2.0 / 3, 0, 1e-15);
}

// Odd and even terms differ, as in that of the incomplete gamma function.
double continuedFraction(double a) {
  double value = 1;
  double upper = 1e40;
  double lower = 1;
  for (int n = 2; n < 999; ++n) {
    const double term = n % 2 == 1 ? 0.5 * (n - 1) / 7 : (0.5 * n - a) / 7;
    lower = 1 / (1 + term * lower);
    upper = 1 + term / upper;
    value *= upper * lower;
    if (std::fabs(upper * lower - 1) < 3e-16) break;
  }
  return value;
}

TEST(ContinuedFraction, MayEndAtAFactorOfEitherKindOfTerm) {
  expectRefusal(continuedFraction, "a series that ends", 4);
  expectSlopeNear(continuedFraction,
                  (continuedFraction(4.3 + 1e-5) - continuedFraction(4.3 - 1e-5)) / 2e-5, 4.3,
                  1e-8);
}

[[gnu::noinline]] int confluent(double a, double b, double x, double& result) {
  if (a == b) {
    if (x > 700) return 1;
    result = std::exp(x);
    return 0;
  }
  if (a > b) return 2;
  result = 0;
  double term = 1;
  for (int k = 0; k < 30; term *= (a + k) / (b + k) * x / (k + 1), ++k) result += term;
  return 0;
}

TEST(Status, IsNoOrdering) {
  const auto f = [](double a) {
    double result = 0;
    return confluent(a, 2 + 0 * a, 0.5, result) == 0 ? result : 0;
  };
  expectRefusal(f, "a special case", 2);
}

double plainNormOf(const Numbers& v) {
  return std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0));
}

// Its scale keeps the squares from overflowing.
double scaledNormOf(const Numbers& v) {
  const double scale = std::ranges::max(v, {}, [](double each) { return std::fabs(each); });
  double sum = 0;
  for (const double each : v) sum += (each / scale) * (each / scale);
  return scale * std::sqrt(sum) * (scale < 0 ? -1 : 1);
}

// One step of Gram and Schmidt, which drops a column that depends on the first. It gives x back.
template <auto normOf>
double orthogonalisedAndRestored(double x) {
  const Numbers first(order, 1.0);
  Numbers second(order, 0.3);
  second[0] = 0.1 + 0.2 + x;
  for (double& each : second) each -= 0.3;
  if (normOf(second) <= 1e-14 * normOf(first)) std::ranges::fill(second, 0);
  return second[0];
}

TEST(Deflation, OfAColumnThatIsNegligibleBesideAnotherIsRefused) {
  const auto expectRefusalAtZero = [](auto f) {
    expectRefusal(f, "takes a number for zero", 0);
    expectSlope(f, 1, 0.5);
    expectSlope([&](double x) { return x + f(0 * x); }, 1, 0.5);
  };
  expectRefusalAtZero(orthogonalisedAndRestored<plainNormOf>);
  expectRefusalAtZero(orthogonalisedAndRestored<scaledNormOf>);
}

}  // namespace
