// Tests for equality that are written as orderings, or as a norm of a few numbers.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <valarray>
#include <vector>

#include "errors.hpp"

namespace {

// The plain program cannot know these.
volatile double last = 1;
volatile double tolerance = 1e-12;

constexpr const char* kCause = "cannot differentiate a";

// `isSame` finds what was kept for the number 1.
template <class Test>
void expectRefusedHit(Test isSame, std::source_location test = std::source_location::current()) {
  static volatile const double kept = std::sin(1.0);
  const auto f = [=](double x) { return isSame(x, +last) ? +kept : std::sin(x); };
  expectRefusal(f, kCause, 1, test);
  for (const double x : {1 - 1e-9, 1 + 1e-9}) expectSlope(f, std::cos(x), x, test);
  expectSlope([&](double x) { return x + f(1 + 0 * x); }, 1, 0.5, test);
}

TEST(Bands, TwoOrderingsMayFindAKey) {
  expectRefusedHit([](double x, double y) { return x > y - 1e-12 && x < y + 1e-12; });
  expectRefusedHit([](double x, double y) { return x < y + 1e-12 && y < x + 1e-12; });
  expectRefusedHit([](double x, double y) { return x - y < 1e-12 && y - x < 1e-12; });
  expectRefusedHit([](double x, double y) { return x >= y && x < y + 1e-12; });
  expectRefusedHit([](double x, double y) { return x > y * (1 - 1e-12) && x < y * (1 + 1e-12); });
  expectRefusedHit(
      [](double x, double y) { return x > std::nextafter(y, 0.0) && x < std::nextafter(y, 9.0); });
  expectRefusedHit([](double x, double y) {
    const double margin = tolerance;
    return x >= y - margin && x <= y + margin;
  });
}

[[gnu::noinline]] int signOf(double x) { return x > 1e-12 ? 1 : (x < -1e-12 ? -1 : 0); }

TEST(Bands, OrPatchAFormula) {
  expectRefusal([](double x) { return x >= -1e-12 && x < 1e-12 ? 1 : std::expm1(x) / x; }, kCause,
                0);
  expectRefusal([](double x) { return signOf(x) == 0 ? 1 : std::expm1(x) / x; }, kCause, 0);
  const auto nearOne = [](double x) {
    return x > 1 - 1e-9 && x < 1 + 1e-9 ? 1 : std::log(x) / (x - 1);
  };
  expectRefusal(nearOne, kCause, 1);
  expectSlopeNear(nearOne, 0.5 - std::log(2), 2, 1e-15);
  const auto threeWays = [](double x) {
    return x > 1e-12 ? std::sin(x) : (x < -1e-12 ? std::tan(x) : 0);
  };
  expectRefusal(threeWays, kCause, 0);
}

TEST(Bands, OneThatHasTheSlopeOrIsWidePasses) {
  expectSlope([](double x) { return x >= -1e-12 && x < 1e-12 ? 1 : std::sin(x) / x; }, 0, 0);
  expectSlope([](double x) { return x >= -1e-12 && x < 1e-12 ? 1 + x / 2 : std::expm1(x) / x; },
              0.5, 0);
  expectSlope([](double x) { return x >= -0.5 && x < 0.5 ? 1 : std::expm1(x) / x; }, 0, 0);
  const auto deadZone = [](double x) {
    const double margin = last;
    return x > -margin && x < margin ? 0 : 3 * x;
  };
  expectSlope(deadZone, 0, 0);
}

TEST(Bands, ASortThatMeetsATieHasNone) {
  const auto f = [](double x) {
    std::vector<double> all{x, last, 3, 2 - x};
    std::ranges::sort(all, [](double a, double b) { return (a < b ? -1 : (a > b ? 1 : 0)) < 0; });
    return x + all[0] + all[1] + all[2];
  };
  expectSlope(f, 1, 1);
}

TEST(Bands, NorHasALongOneThatBreaksTies) {
  const auto f = [](double x) {
    std::vector<std::pair<double, int>> all(static_cast<std::size_t>(40 * last));
    for (int k = 0; std::cmp_less(k, all.size()); ++k) all[k] = {k * x, k};
    std::ranges::sort(all, [](const auto& a, const auto& b) {
      return a.first < b.first || (a.first == b.first && a.second < b.second);
    });
    double sum = 0;
    for (const auto& each : all) sum += each.first;
    return sum;
  };
  expectSlope(f, 780, 0);
}

TEST(Bands, ANormOfAFewNumbersMayFindAKey) {
  expectRefusedHit([](double x, double y) { return std::abs(x - y) == 0; });
  expectRefusedHit(
      [](double x, double y) { return std::abs(x - y) + std::abs(x * x - y) < 1e-14; });
  expectRefusedHit(
      [](double x, double y) { return std::max(std::abs(x - y), std::abs(x * x - y)) < 1e-14; });
  expectRefusedHit([](double x, double y) {
    return (std::valarray<double>(x, 5) == std::valarray<double>(y, 5)).min();
  });
  expectRefusedHit([](double x, double) {
    static std::array<volatile double, 6> key{1, 1, 1, 1, 1, 1};
    const std::array<double, 6> wanted{x, 1, x * x, 1, 2 - x, 1};
    double distance = 0;
    for (std::size_t k = 0; k < key.size(); ++k) distance += std::abs(wanted[k] - key[k]);
    return distance < 1e-12;
  });
}

TEST(Bands, AWeightedNormOrAnInfiniteQuotientMayPatchAFormula) {
  const auto rotation = [](double x) {
    const double angle = std::sqrt(x * x + 4 * x * x);
    return angle > 0 ? 1 + std::sin(angle) * x / angle : 1;
  };
  expectRefusal(rotation, kCause, 0);
  const auto byInverse = [](double x) {
    const double inverse = 1 / x;
    return std::isinf(inverse) ? 1 : std::expm1(x) * inverse;
  };
  expectRefusal(byInverse, kCause, 0);
  expectSlopeNear(byInverse, 1, 1, 1e-15);
}

[[gnu::noinline]] double sineByTerms(double x) {
  const std::vector<double> terms(static_cast<std::size_t>(4 * last), x);
  double sum = 0;
  for (const double each : terms) sum += std::sin(each) / 4;
  return sum;
}

TEST(Bands, AKeyMayDifferByItsRounding) {
  const auto f = [](double x) {
    return std::abs(x - last * 0.1 * 3) > 1e-12 ? sineByTerms(x) : std::sin(0.3);
  };
  expectRefusal(f, kCause, 0.3);
}

}  // namespace
