// Tests that skip a term whose factor is exactly zero, and those that only look like them.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

constexpr const char* kCause = "skips a term";

// The plain program cannot know these.
volatile int size = 4;
volatile bool isOn = true;

// Solves a lower triangle of ones by columns, as the reference BLAS does.
double substitute(Numbers b) {
  for (int k = 0; k < size; ++k) {
    if (b[k] == 0) continue;
    for (int i = k + 1; i < size; ++i) b[i] -= b[k];
  }
  return b[0] + 2 * b[1] + 3 * b[2] + 4 * b[3];
}

// The determinant of the tridiagonal (-1, diagonal, -1), with `corner` at its bottom left.
double eliminate(double diagonal, double corner) {
  const int n = size;
  std::vector<Numbers> a(n, Numbers(n));
  for (int i = 0; i < n; ++i) {
    a[i][i] = diagonal;
    if (i > 0) a[i][i - 1] = a[i - 1][i] = -1;
  }
  a[n - 1][0] = corner;
  double determinant = 1;
  for (int k = 0; k < n; ++k) {
    determinant *= a[k][k];
    for (int i = k + 1; i < n; ++i) {
      const double factor = a[i][k] / a[k][k];
      if (factor != 0) {
        for (int j = k; j < n; ++j) a[i][j] -= factor * a[k][j];
      }
    }
  }
  return determinant;
}

[[gnu::noinline]] double addMultiple(double sum, double factor) { return sum + factor * size; }

double multiplyIf(bool isWanted, double x) { return x != 0 && isWanted ? x * size : 0; }

double sumOfNonzeros(const Numbers& dense) {
  Numbers kept;
  for (const double each : dense) {
    if (each != 0) kept.push_back(each);
  }
  double sum = 0;
  for (const double each : kept) sum += each;
  return sum;
}

TEST(SkippedTerms, AZeroWithASlopeIsRefused) {
  expectRefusal([](double x) { return substitute({x, 1, 2, 3}); }, kCause, 0);
  expectRefusal([](double x) { return eliminate(2, x); }, kCause, 0);
  expectRefusal([](double x) { return sumOfNonzeros({1, x, 2}); }, kCause, 0);
  expectRefusal([](double x) { return x == 0 ? 1 : 1 + x * size; }, kCause, 0);
  expectRefusal([](double x) { return std::abs(x) > 0 ? x * size : 0; }, kCause, 0);
  expectRefusal([](double x) { return multiplyIf(isOn, x); }, kCause, 0);
  expectRefusal(
      [](double x) {
        const auto y = static_cast<float>(x);
        return y != 0 ? y * 3 : 0;
      },
      kCause, 0);
  expectRefusal([](double x) { return x != 1 ? x * size : 4; }, kCause, 1);
  expectRefusal([](double x) { return x != 0 ? addMultiple(2, x) : 2; }, kCause, 0);
  // The two slopes sum to zero.
  expectRefusal([](double x) { return substitute({x, -x, 2, 3}); }, kCause, 0);
}

TEST(SkippedTerms, TheRefusalNamesTheTestThatDropsTheSlope) {
  const auto f = [](double x) {
    const double y = x - 1.5;
    const double dropped = y != 0 ? y * size : 0;
    return dropped + eliminate(x, 0);
  };
  expectRefusal(f, __LINE__ - 3, kCause);
}

TEST(SkippedTerms, AZeroThatStaysZeroIsHarmless) {
  // The determinant is d^4 - 3 d^2 + 1.
  const auto f = [](double d) { return eliminate(d, 0 * d); };
  EXPECT_NEAR(revenant::gradient(f, 3.0).gradient, 90, 1e-12);
  EXPECT_NEAR(revenant::tangent(f, 3.0, 1.0).slope, 90, 1e-12);
  const auto uniform = [](double x) {
    const Numbers u(static_cast<std::size_t>(100 * size), x);
    double sum = x;
    for (std::size_t k = 1; k < u.size(); ++k) {
      if (u[k] - u[k - 1] != 0) sum += 3 * (u[k] - u[k - 1]);
    }
    return sum;
  };
  expectSlope(uniform, 1);
  expectSlope([](double x) { return x + sumOfNonzeros({std::fmax(-x, 0.0), x}); }, 2);
}

TEST(SkippedTerms, AFunctionIsJudgedAnewAtEachPoint) {
  const auto f = [](const Numbers& x) {
    return substitute({x[1] > 0 ? 0 : x[1] * (x[0] - 1), x[0], 2, 3});
  };
  // A constant zero, a computed one, and one with a slope, in every order.
  for (const double kind : {1.0, 0.0, -1.0, 0.0, 1.0, -1.0, 1.0, 1.0}) {
    const auto slope = [&] { return revenant::gradient(f, Numbers{1, kind}).gradient[0]; };
    if (kind < 0) {
      EXPECT_PRED2(mentions, errorOf(slope), kCause);
    } else {
      EXPECT_EQ(slope(), -1);
    }
  }
}

template <class Real>
Real root(Real a, Real x, int& shortcuts) {
  for (int k = 0; k < 10 * size; ++k) {
    const Real residual = x * x - a;
    if (residual == 0) return ++shortcuts, x;
    x -= residual / (2 * x);
  }
  return x;
}

TEST(SkippedTerms, AResidualThatHasConvergedToZeroIsHarmless) {
  int shortcuts = 0;
  const auto f = [&](auto a) { return root<decltype(a)>(a, 1, shortcuts); };
  for (int k = 1; k <= 500; ++k) {
    const double a = 1 + 0.137 * k;
    ASSERT_NEAR(revenant::gradient(f, a).gradient, 0.5 / std::sqrt(a), 1e-7);
    ASSERT_NEAR(revenant::tangent(f, a, 1.0).slope, 0.5 / std::sqrt(a), 1e-7);
    ASSERT_NEAR(revenant::gradient(f, static_cast<float>(a)).gradient, 0.5 / std::sqrt(a), 1e-3);
  }
  EXPECT_GT(shortcuts, 300);
  // A guess that is right already has not converged.
  expectRefusal(f, kCause, 1);
}

TEST(SkippedTerms, ARemainderThatIsOnlyRoundingIsHarmless) {
  const auto f = [](double a) {
    Numbers shares{a, 2, a * a};
    for (double& each : shares) each /= a + 2 + a * a;
    const double remainder = 1 - shares[0] - shares[1] - shares[2];
    if (remainder != 0) shares[0] += remainder * size;
    return shares[0];
  };
  for (int k = 1; k <= 200; ++k) {
    const double a = 0.137 * k;
    const double slope = (2 - a * a) / std::pow(a + 2 + a * a, 2);
    ASSERT_NEAR(revenant::gradient(f, a).gradient, slope, 1e-13);
    ASSERT_NEAR(revenant::tangent(f, a, 1.0).slope, slope, 1e-13);
  }
}

TEST(SkippedTerms, AnotherTestInLargerUnitsHidesNoSlope) {
  const auto f = [](double x) {
    return sumOfNonzeros({1e12 * (1 + x), 0 * x}) + substitute({x, 1, 2, 3});
  };
  expectRefusal(f, "in 'substitute'", 0);
}

TEST(SkippedTerms, OtherTestsForZeroKeepTheSlopeOfTheBranchTaken) {
  expectSlope([](double x) { return x == 0 ? 1 : std::sin(3 * x) / (3 * x); }, 0, 0);
  expectSlope([](double x) { return x == 0 ? 1 + x / 2 : std::expm1(x) / x; }, 0.5, 0);
  expectSlope([](double x) { return x == 0 ? 0 : x * std::log(x); }, 0, 0);
  expectSlope([](double x) { return x == 0 ? 0 : 3 * x * x; }, 0, 0);
  expectSlope([](double x) { return x == 0 ? 1 : x; }, 0, 0);
  expectSlope([](double x) { return x == 0 ? 2 * x : 2 * x + x * x * size; }, 2, 0);
  expectSlope([](double x) { return multiplyIf(!isOn, x); }, 0, 0);
}

volatile double tolerance = 1e-12;

double beyond(double least, double x) { return std::abs(x) > least ? x * size : 0; }

TEST(SkippedTerms, ATinyToleranceIsATestForZeroAndALargerOneIsADeadZone) {
  expectRefusal([](double x) { return beyond(1e-14, x); }, kCause, 0);
  expectRefusal([](double x) { return beyond(tolerance, x); }, kCause, 0);
  expectSlope([](double x) { return beyond(0.01, x); }, 0, 0);
  expectSlope([](double x) { return beyond(1e9 * tolerance, x); }, 0, 0);
}

// Solves a lower triangle of ones by rows, from the first entry that is not zero.
double substituteFromFirst(Numbers b) {
  int first = -1;
  for (int i = 0; i < size; ++i) {
    if (first >= 0) {
      for (int j = first; j < i; ++j) b[i] -= b[j];
    } else if (b[i] != 0) {
      first = i;
    }
  }
  return b[0] + 2 * b[1] + 3 * b[2] + 4 * b[3];
}

double sumByPattern(const Numbers& dense) {
  std::vector<int> pattern;
  for (int k = 0; k < size; ++k) {
    if (dense[k] != 0) pattern.push_back(k);
  }
  double sum = 0;
  for (const int k : pattern) sum += dense[k];
  return sum;
}

double trimmedPolynomial(Numbers coefficients) {
  std::size_t count = coefficients.size();
  while (count > 1 && coefficients[count - 1] == 0) --count;
  double sum = 0;
  while (count > 0) sum = sum * size + coefficients[--count];
  return sum;
}

TEST(SkippedTerms, SoIsAPatternThatIsTakenFromTheValues) {
  expectRefusal([](double x) { return substituteFromFirst({x, 0, 1, 2}); }, kCause, 0);
  expectRefusal([](double x) { return sumByPattern({1, x, 1, 2}); }, kCause, 0);
  expectRefusal(
      [](double x) {
        Numbers all(size, x);
        all[0] = 1;
        return trimmedPolynomial(all);
      },
      kCause, 0);
  expectSlope([](double x) { return sumByPattern({0, x, 0 * x, 2}); }, 1);
  const auto counted = [](double x) {
    int count = 0;
    for (const double each : Numbers(size, x)) count += each != 0 ? 1 : 0;
    return x + count * 0.0;
  };
  expectSlope(counted, 1, 0);
  const auto inverted = [](double x) {
    Numbers all(size, x);
    for (double& each : all) {
      if (each != 0) each = 1 / each;
    }
    return all[0];
  };
  expectSlope(inverted, 1, 0);
  const auto validated = [](double x) {
    Numbers all(size, x);
    all.back() = 1;
    if (std::ranges::all_of(all, [](double each) { return each == 0; })) throw std::exception();
    return all[0];
  };
  expectSlope(validated, 1, 0);
}

template <class Flags>
double sumByMask(const Numbers& numbers) {
  Flags isPresent(numbers.size());
  for (int k = 0; k < size; ++k) isPresent[k] = numbers[k] != 0;
  double sum = 0;
  for (int k = 0; k < size; ++k) {
    if (isPresent[k]) sum += 2 * numbers[k];
  }
  return sum;
}

struct Spring {
  [[gnu::noinline]] explicit Spring(double given) : cubic(given), isNonlinear(given != 0) {}
  [[nodiscard, gnu::noinline]] double force(double x) const {
    return isNonlinear ? x + cubic * x * x * x : x;
  }

  double cubic;
  bool isNonlinear;
};

TEST(Patterns, AFlagOrAFilterThatDropsAZeroWithASlopeIsRefused) {
  expectRefusal([](double x) { return sumByMask<std::vector<bool>>({1, x, 2, 3}); }, kCause, 0);
  expectRefusal([](double x) { return sumByMask<std::vector<char>>({1, x, 2, 3}); }, kCause, 0);
  expectRefusal([](double x) { return Spring(x).force(2); }, kCause, 0);
  const auto erased = [](double x) {
    Numbers numbers{x, 1, 2};
    std::erase(numbers, 0.0);
    return std::accumulate(numbers.begin(), numbers.end(), 0.0);
  };
  expectRefusal(erased, "special case", 0);
  const auto pruned = [](double x) {
    std::map<int, double> terms{{0, x}, {1, 2}};
    std::erase_if(terms, [](const auto& term) { return std::abs(term.second) < 1e-14; });
    return terms[0] + terms[1];
  };
  expectRefusal(pruned, kCause, 0);
  const auto unlessAllZero = [](double x) {
    const Numbers load(static_cast<std::size_t>(size), x);
    const auto isZero = [](double each) { return each == 0; };
    return std::all_of(load.begin(), load.end(), isZero) ? 0 : substitute(load);
  };
  expectRefusal(unlessAllZero, kCause, 0);
  const auto ifAnyIsNot = [](double x) {
    const Numbers load(static_cast<std::size_t>(size), x);
    for (const double each : load) {
      if (each != 0) return load[0] + load[1];
    }
    return 0.0;
  };
  expectRefusal(ifAnyIsNot, kCause, 0);
  const auto lastIsNot = [](double x) {
    Numbers load(static_cast<std::size_t>(2 * size), x);
    load.back() = 1;
    const auto isZero = [](double each) { return each == 0; };
    return std::all_of(load.begin(), load.end(), isZero) ? 0 : load[0];
  };
  expectSlope(lastIsNot, 1, 0);
  expectSlope([](double x) { return sumByMask<std::vector<bool>>({0, x, 0 * x, 3}); }, 2);
}

TEST(Patterns, AFlagForABoundaryIsRefusedIfTheInputsMoveANodeOffIt) {
  const auto weigh = [](double x, auto fixed) {
    const Numbers nodes{x, 1, 2, 3};
    std::vector<char> isOnWall(nodes.size());
    for (int k = 0; k < size; ++k) isOnWall[k] = static_cast<char>(fixed(nodes[k]) == 0);
    double sum = 0;
    for (int k = 0; k < size; ++k) sum += (isOnWall[k] != 0 ? 5 : 1) * nodes[k];
    return sum;
  };
  expectRefusal([&](double x) { return weigh(x, [](double node) { return node; }); },
                "a special case", 0);
  expectSlope(
      [&](double x) { return weigh(x, [](double node) { return revenant::stop_gradient(node); }); },
      5, 0);
}

[[gnu::noinline]] double saturate(double x) { return std::tanh(x); }

constexpr const char* kPatchCause = "patches a formula";

// The parabola through (0, 1), (1, 3) and (2, 2), in barycentric form.
double interpolate(double x) {
  const Numbers values{1, 3, 2};
  const Numbers weights{0.5, -1, 0.5};
  double sum = 0;
  double total = 0;
  for (int k = 0; k + 1 < size; ++k) {
    if (x == k) return values[k];
    sum += weights[k] / (x - k) * values[k];
    total += weights[k] / (x - k);
  }
  return sum / total;
}

double annuity(double rate) {
  if (rate == 0) return size;
  double growth = 1;
  for (int k = 0; k < size; ++k) growth *= 1 + rate;
  return (growth - 1) / rate;
}

TEST(Patches, OneWhoseFormulaLoopsAndDividesByTheDifferenceIsRefused) {
  expectRefusal(interpolate, kPatchCause, 1);
  expectRefusal(annuity, kPatchCause, 0);
  expectSlopeNear(interpolate, 2, 0.5, 1e-13);
  expectSlope([](double x) { return x * annuity(0 * x); }, 4);
}

template <class Real>
Real bernoulli(Real x) {
  if (x > 50) return 0;
  if (x == 0) return 1;
  return x < -50 ? -x : x / std::expm1(x);
}

double logarithmicMean(double a, double b) { return a == b ? a : (a - b) / std::log(a / b); }

// By Rodrigues' formula, to first order in the cosine.
[[gnu::noinline]] void rotate(const double* axis, const double* point, double* turned) {
  const double angle = std::sqrt(axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2]);
  if (angle == 0) {
    turned[0] = point[0];
    turned[1] = point[1];
    return;
  }
  turned[0] = point[0] * std::cos(angle) - axis[2] * point[1] * std::sin(angle) / angle;
  turned[1] = point[1] * std::cos(angle) + axis[2] * point[0] * std::sin(angle) / angle;
}

double rotated(double x) {
  const Numbers axis{0, 0 * x, x};
  const Numbers point{1, 1.0 * size};
  Numbers turned(2);
  rotate(axis.data(), point.data(), turned.data());
  return turned[0];
}

double sumOfFluxes(const Numbers& drops) {
  Numbers fluxes(drops.size());
  const Numbers areas(drops.size(), size);
  for (std::size_t k = 0; k < drops.size(); ++k) {
    if (drops[k] != 0) fluxes[k] += areas[k] * std::tanh(drops[k]);
  }
  return fluxes[0] + fluxes[1];
}

TEST(Patches, OneThatDropsTheFormulasSlopeIsRefused) {
  expectRefusal([](double x) { return bernoulli(x); }, kPatchCause, 0);
  expectRefusal([](double x) { return bernoulli(static_cast<float>(x)); }, kPatchCause, 0);
  expectRefusal([](double x) { return logarithmicMean(x, 300); }, kPatchCause, 300);
  expectRefusal([](double x) { return x - 2 == 0 ? 4 : (x * x - 4) / (x - 2); }, kPatchCause, 2);
  expectRefusal([](double x) { return x == 0 ? 0 : 2 / (1 / x + 1.0 / size); }, kPatchCause, 0);
  expectRefusal([](double x) { return x == 0 ? 0.5 : (std::exp(x) - 1 - x) / (x * x); },
                kPatchCause, 0);
  expectRefusal([](double x) { return x == 0 ? 1e7 : std::expm1(1e7 * x) / x; }, kPatchCause, 0);
  expectRefusal([](double x) { return sumOfFluxes({x, 1}); }, kPatchCause, 0);
  expectRefusal(rotated, kPatchCause, 0);
  expectRefusal([](double x) { return x == 0 ? 0 : saturate(x); }, kPatchCause, 0);
  expectRefusal([](double x) { return std::abs(x) < 1e-8 ? 1 : std::expm1(x) / x; }, kPatchCause,
                1e-17);
}

TEST(Patches, OneWhoseNumbersStayEqualIsHarmless) {
  expectSlope([](double x) { return x * bernoulli(0 * x); }, 1);
  expectSlope([](double x) { return logarithmicMean(2 * x, x + x * size / 4); }, 2);
  expectSlope([](double x) { return x * rotated(0 * x); }, 1);
}

TEST(Patches, SoAreKinksJumpsAndPatchesWithTheRightSlope) {
  expectSlope([](double x) { return x == 0 ? 1 + x / 2 : (std::exp(x) - 1) / x; }, 0.5, 0);
  expectSlope([](double x) { return x == 0 ? 0.5 : (1 - std::cos(x)) / (x * x); }, 0, 0);
  expectSlope([](double x) { return x == 0 ? 0 : x * x * x / (x * x + 1e-6); }, 0, 0);
  expectSlope([](double x) { return x == 0 ? 0 : std::sqrt(std::sin(x * x)); }, 0, 0);
  expectSlope([](double x) { return x == 0 ? 0 : x / std::abs(x); }, 0, 0);
  expectSlope([](double x) { return x == 3 ? (x + 3) / 2 : (x - 3) / std::log(x / 3); }, 0.5, 3);
  const auto narrow = [](double x) {
    const auto y = static_cast<float>(x);
    return y == 0 ? 1 + y / 2 : (std::exp(y) - 1) / y;
  };
  expectSlope(narrow, 0.5, 0);
}

TEST(Patches, TryingOneLeavesErrnoAlone) {
  const auto f = [](double x) {
    errno = 0;
    const double entropy = x == 0 ? 0 : x * std::log(x);
    return entropy + x * (1 + errno);
  };
  expectSlope(f, 1, 0);
}

// As CVODE compares its step with the one that its matrix was made for.
TEST(SkippedTerms, TheRoundingOfSlopesThatCancelIsNoSlope) {
  for (const double point : {0.3, 0.7, 1.1, 1.5, 1.9, 2.3}) {
    const auto slopeWith = [&](double drift) {
      const auto f = [&](double x) {
        const Numbers kept(100UL * size, std::exp(x));
        double sum = x;
        for (const double each : kept) {
          const Numbers ratios(size, std::exp(x + drift * (x - point)) / each);
          if (ratios[2] != 1) sum *= ratios[2];
        }
        return sum;
      };
      return revenant::gradient(f, point).gradient;
    };
    EXPECT_EQ(slopeWith(0), 1);
    EXPECT_PRED2(mentions, errorOf([&] { slopeWith(1e-9); }), kCause);
  }
}

// After the first run, one probe serves for all that had no slope.
TEST(SkippedTerms, ALaterRunOfOneFunctionIsCheckedToo) {
  std::array<double, 3> slopes{};
  const auto f = [&](double x) {
    const Numbers factors{slopes[0] * (x - 1), slopes[1] * (x - 1), slopes[2] * (x - 1)};
    double sum = x;
    if (factors[0] != 0) sum += factors[0] * std::exp(x);
    if (factors[1] != 0) sum += factors[1] * std::sin(x);
    if (factors[2] != 0) sum += factors[2] * std::cos(x);
    return sum;
  };
  for (double& slope : slopes) {
    for (int run = 0; run < 3; ++run) EXPECT_EQ(revenant::gradient(f, 1.0).gradient, 1);
    slope = 1;
    EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, 1.0); }), kCause);
    slope = 0;
  }
}

TEST(SkippedTerms, EveryRowOfAJacobianIsChecked) {
  for (const double slope : {0.0, 1.0}) {
    const auto f = [&](const Numbers& x) {
      return Numbers{x[0], substitute({slope * (x[0] - 1), x[0], 2, 3})};
    };
    if (slope == 0) {
      EXPECT_EQ(revenant::jacobian(f, Numbers{1}).rows[1][0], -1);
      EXPECT_EQ(revenant::jacobian(f, Numbers{1}, revenant::Parallel{}).rows[1][0], -1);
      continue;
    }
    EXPECT_PRED2(mentions, errorOf([&] { revenant::jacobian(f, Numbers{1}); }), kCause);
    EXPECT_PRED2(mentions,
                 errorOf([&] { revenant::jacobian(f, Numbers{1}, revenant::Parallel{}); }), kCause);
  }
}

}  // namespace
