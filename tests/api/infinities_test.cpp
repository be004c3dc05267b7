// An infinite slope and a zero adjoint: harmless where the step is unused, and not where a later
// one is flat.
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <random>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

constexpr const char* kCause = "an infinite slope that meets a slope of zero";

// The plain program cannot know this.
volatile int size = 8;

template <class F>
void expectRefusalOnlyAt(double x, F f, double beside = 0.5,
                         std::source_location test = std::source_location::current()) {
  expectRefusal(f, kCause, x, test);
  expectSlopeNear(f, (f(beside + 1e-5) - f(beside - 1e-5)) / 2e-5, beside, 1e-7, test);
}

[[gnu::noinline]] double rootOf(double x) { return std::sqrt(x); }
[[gnu::noinline]] double squareOf(double x) { return x * x; }

// The first is the root of x.
Numbers rootsFrom(double x) {
  Numbers roots(size);
  for (int k = 0; k < size; ++k) roots[k] = std::sqrt(x + k);
  return roots;
}

double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

TEST(Infinities, ACubeRootOfACubeOfZeroHasNoFiniteSlope) {
  const auto expectNoneAtZero = [](auto radius) {
    EXPECT_FALSE(std::isfinite(revenant::gradient(radius, 0.0).gradient));
    EXPECT_FALSE(std::isfinite(revenant::tangent(radius, 0.0, 1.0).slope));
    expectSlopeNear(radius, 2, 0.5, 1e-14);
    EXPECT_EQ(revenant::tangent(radius, 0.0, 0.0).slope, 0);
  };
  expectNoneAtZero([](double x) { return std::cbrt(8 * x * x * x); });
  expectNoneAtZero([](double x) {
    const Numbers volumes(size, std::pow(x, 3));
    return std::pow(std::accumulate(volumes.begin(), volumes.end(), 0.0), 1.0 / 3);
  });
}

TEST(Infinities, ARootOfZeroThatIsRaisedAgainIsRefused) {
  expectRefusalOnlyAt(0, [](double x) { return std::pow(std::cbrt(x), 3); });
  expectRefusalOnlyAt(0, [](double x) { return std::cos(std::sqrt(x)); });
  expectRefusalOnlyAt(0, [](double x) { return 1 + std::sqrt(x) * std::sqrt(4 * x); });
  expectRefusalOnlyAt(0, [](double x) { return std::sqrt(x) * std::tanh(std::sqrt(x)); });
  expectRefusalOnlyAt(0, [](double x) { return squareOf(std::sqrt(x) - (size - 8)); });
  expectRefusalOnlyAt(0, [](double x) { return std::pow(std::pow(x, 1.0 / size), size); });
  expectRefusalOnlyAt(0, [](double x) { return squareOf(std::sqrt(x) * std::sqrt(x + 2)); });
  expectRefusalOnlyAt(1, [](double x) { return std::cos(3 * std::acos(x)); });
  expectRefusal([](double x) { return double{std::cos(std::sqrt(static_cast<float>(x)))}; }, kCause,
                0);
}

TEST(Infinities, SoIsOneThatEigensLargeProductsRaise) {
  expectRefusalOnlyAt(0, [](double x) {
    Eigen::MatrixXd roots = Eigen::MatrixXd::Zero(size * size, size * size);
    roots(0, 0) = std::cbrt(x);
    return (roots * roots * roots).eval()(0, 0);
  });
}

TEST(Infinities, SoIsOneThatFirstPassesAKinkOrASquareThatIsNotZero) {
  expectRefusalOnlyAt(0, [](double x) { return squareOf(std::abs(std::sqrt(x))); });
  expectRefusalOnlyAt(0, [](double x) {
    const double grown = std::exp(std::sqrt(x));
    return std::cos(grown * grown - 1);
  });
  expectRefusalOnlyAt(0, [](double x) { return std::cos(std::pow(1 + std::sqrt(x), 3) - 1); });
}

TEST(Infinities, SoIsOneWhoseSlopesCancel) {
  expectRefusalOnlyAt(0, [](double x) { return (1 + std::sqrt(x)) * (1 - std::sqrt(x)); });
  expectRefusalOnlyAt(0, [](double x) {
    const double root = rootOf(x);
    return std::exp(root) + std::exp(-root);
  });
}

struct Model {
  double mean, deviation;
};
[[gnu::noinline]] void fit(Model& model, double x) { model = {2 * x + 1, std::sqrt(x)}; }
[[gnu::noinline]] double costOf(const Model& model) {
  return model.mean + model.deviation * model.deviation;
}

TEST(Infinities, TheRootMayPassThroughCallsAndMemory) {
  expectRefusalOnlyAt(0, [](double x) { return squareOf(rootOf(x)); });
  expectRefusalOnlyAt(0, [](double x) { return dot(rootsFrom(x), rootsFrom(2 * x)); });
  expectRefusalOnlyAt(0, [](double x) { return rootsFrom(x)[size - 8] * std::sqrt(2 * x); });
  expectRefusalOnlyAt(0, [](double x) {
    Model model{};
    fit(model, x);
    return costOf(model);
  });
}

double logOfSum(const Numbers& logarithms) {
  const double largest = *std::ranges::max_element(logarithms);
  double sum = 0;
  for (const double each : logarithms) sum += std::exp(each - largest);
  return largest + std::log(sum);
}

TEST(Infinities, SoIsAProbabilityOfZeroThatIsKeptAsALogarithm) {
  const auto mixture = [](auto weightOf) {
    return [=](double x) {
      Numbers logarithms(size);
      for (int k = 0; k < size; ++k) logarithms[k] = std::log(weightOf(x, k));
      return logOfSum(logarithms);
    };
  };
  expectRefusalOnlyAt(0, mixture([](double x, int k) { return x + k; }));
  expectSlopeNear(mixture([](double x, int k) { return x * k; }), 0.5, 2, 1e-14);
}

TEST(Infinities, SoIsAQuotientThatComesBackFromInfinity) {
  expectRefusalOnlyAt(0, [](double x) { return 1 / (1 + 2 / x); });
  expectRefusalOnlyAt(0, [](double x) { return std::atan(1 / x); });
  expectRefusalOnlyAt(0, [](double x) {
    Numbers resistances(size);
    for (int k = 0; k < size; ++k) resistances[k] = (1 + x) / (x + k);
    return resistances[1] / std::accumulate(resistances.begin(), resistances.end(), 0.0);
  });
}

TEST(Infinities, SoAreTheAngleOfTheOriginAndAComplexRootOfZero) {
  using Complex = std::complex<double>;
  expectRefusalOnlyAt(0, [](double x) {
    const Complex z(x, 2 * x);
    return std::polar(std::abs(z), std::arg(z)).real();
  });
  expectRefusalOnlyAt(0, [](double x) {
    const Complex root = std::sqrt(Complex(x, 2 * x));
    return (root * root).real();
  });
}

TEST(Infinities, OneThatIsUnusedOrHasNoWeightIsHarmless) {
  expectSlope([](double x) { return squareOf(rootsFrom(x)[4]); }, 1, 0);
  expectSlope(
      [](double x) {
        const double cosine = std::cos(rootOf(x));
        return x > 0 ? cosine : 3 * x;
      },
      3, 0);
  expectSlope([](double x) { return std::exp(x + (size - 8) * rootOf(x)); }, 1, 0);
}

TEST(Infinities, SoIsOneThatVanishesFasterThanItsOperand) {
  expectSlope([](double x) { return std::exp(x + x * std::sqrt(x)); }, 1, 0);
  expectSlope([](double x) { return x + x * x * std::cbrt(x); }, 1, 0);
  expectSlope([](double x) { return x + squareOf(std::sqrt(x * x + 4 * x * x)); }, 1, 0);
  const auto cubed = [](double x) {
    const double root = std::sqrt(x);
    return x + size * root * root * root;
  };
  EXPECT_EQ(revenant::gradient(cubed, 0.0).gradient, 1);
  EXPECT_EQ(revenant::gradient([](double x) { return x + std::exp(-1 / x); }, 0.0).gradient, 1);
}

TEST(Infinities, SoIsOneWhoseOperandHasOnlyTheSlopeOfRoundingOrUnderflow) {
  const auto bent = [](double x) { return x + squareOf(std::acos(1 + 1e-17 * x)); };
  EXPECT_EQ(revenant::gradient(bent, 1.0).gradient, 1);
  expectSlope([](double x) { return x + squareOf(rootOf(1e-300 * (x - 1))); }, 1, 1);
  expectRefusal([](double x) { return 1e30 * squareOf(rootOf(1e-30 * x)); }, kCause, 0);
}

TEST(Infinities, OneThatNothingHidesIsStillTheSlope) {
  expectSlope([](double x) { return std::exp(std::sqrt(x)); }, INFINITY, 0);
}

// A few random steps, each of which takes one or two of the latest numbers.
double randomFormula(unsigned seed, double x) {
  std::minstd_rand random(seed);
  Numbers made{1, x};
  for (int step = 0; step < 5; ++step) {
    const double a = made.back();
    const double b = made[random() % made.size()];
    switch (random() % 10) {
      case 0:
        made.push_back(std::sqrt(a));
        break;
      case 1:
        made.push_back(std::cbrt(a));
        break;
      case 2:
        made.push_back(std::log(a));
        break;
      case 3:
        made.push_back(std::exp(a));
        break;
      case 4:
        made.push_back(std::cos(a));
        break;
      case 5:
        made.push_back(a + b);
        break;
      case 6:
        made.push_back(b - a);
        break;
      case 7:
        made.push_back(b / a);
        break;
      default:
        made.push_back(a * b);
    }
  }
  return made.back();
}

TEST(Infinities, AFiniteSlopeAtZeroIsTheLimitOfThoseNearIt) {
  int compared = 0;
  for (unsigned seed = 1; seed <= 20'000; ++seed) {
    const auto f = [&](double x) { return randomFormula(seed * 7919, x); };
    const auto slopeNear = [&](double x) { return (f(2 * x) - f(x)) / x; };
    const double near = slopeNear(1e-7);
    const bool hasLimit =
        std::abs(slopeNear(1e-9) - near) < 1e-3 && std::abs(f(1e-9) - f(0)) < 1e-6;
    const bool isKink = std::abs(slopeNear(-1e-7) - near) > 1e-2;
    double slope = NAN;
    errorOf([&] { slope = revenant::gradient(f, 0.0).gradient; });
    if (!hasLimit || isKink || !std::isfinite(slope)) continue;
    ++compared;
    EXPECT_NEAR(slope, near, 0.02) << seed;
  }
  EXPECT_GT(compared, 2000);
}

TEST(Infinities, EachRowOfAJacobianIsJudgedForItself) {
  for (const bool isRaised : {false, true}) {
    const auto f = [&](const Numbers& x) {
      const Numbers roots = rootsFrom(x[0]);
      return Numbers{3 * x[0], squareOf(roots[4]), squareOf(roots[isRaised ? 0 : 1])};
    };
    const Numbers x{0};
    if (isRaised) {
      EXPECT_PRED2(mentions, errorOf([&] { revenant::jacobian(f, x); }), kCause);
      EXPECT_PRED2(mentions, errorOf([&] { revenant::jacobian(f, x, revenant::Parallel{}); }),
                   kCause);
    } else {
      const std::vector<Numbers> rows{{3}, {1}, {1}};
      EXPECT_EQ(revenant::jacobian(f, x).rows, rows);
      EXPECT_EQ(revenant::jacobian(f, x, revenant::Parallel{}).rows, rows);
    }
  }
}

TEST(Infinities, ARecordedRunRefusesTheInputsAndTheSeedsThatAreAffected) {
  Numbers variances{0, 4};
  Numbers squares(2);
  auto run = revenant::record([&] {
    for (int k = 0; k < 2; ++k) squares[k] = squareOf(rootOf(variances[k]));
  });
  run.seed(&squares[1], 1.0);
  run.backward();
  EXPECT_EQ(run.adjoint(variances.data()), 0);
  EXPECT_EQ(run.adjoint(&variances[1]), 1);
  run.seed(squares.data(), 1.0);
  run.backward();
  EXPECT_PRED2(mentions, errorOf([&] { (void)run.adjoint(variances.data()); }), kCause);
  EXPECT_EQ(run.adjoint(&variances[1]), 1);
}

TEST(Infinities, TheyAreFoundInParallelAndCheckpointedLoops) {
  expectRefusalOnlyAt(0, [](double x) {
    Numbers roots(size);
    revenant::parallel_for(
        0, roots.size(), [&](std::size_t k) { roots[k] = std::sqrt(x + static_cast<double>(k)); });
    return dot(roots, roots);
  });
  expectRefusalOnlyAt(0, [](double x) {
    double root = 1;
    double sum = 0;
    revenant::checkpointed_for(size, revenant::Snapshots{2}, [&](std::size_t step) {
      sum += root * root;
      root = std::sqrt(x + static_cast<double>(step));
    });
    return sum;
  });
}

}  // namespace
