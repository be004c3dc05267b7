// Roundings that keep so many digits that they are meant to have a slope.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

constexpr const char* kCause = "a fine rounding";

[[gnu::noinline]] double toDecimals(double x, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return std::round(x * scale) / scale;
}

[[gnu::noinline]] double toGrid(double x, double width) {
  return width * std::nearbyint(x / width);
}

TEST(FineRoundings, AreRefusedInEachForm) {
  expectRefusal([](double x) { return std::floor(x * 1e6 + 0.5) * 1e-6; }, kCause);
  expectRefusal([](double x) { return toDecimals(x, 9); }, kCause);
  expectRefusal([](double x) { return toGrid(x, 1e-9); }, kCause);
  expectRefusal([](double x) { return std::ldexp(std::rint(std::ldexp(x, 30)), -30); }, kCause);
  expectRefusal([](double x) { return ((x * 1e9 + 0x1.8p52) - 0x1.8p52) * 1e-9; }, kCause);
}

TEST(FineRoundings, AreRefusedAtZeroIfThatHasASlope) {
  expectRefusal([](double x) { return toGrid(x, 1e-9); }, kCause, 0);
  expectSlope([](double x) { return x + toGrid(0 * x, 1e-9); }, 1);
}

[[gnu::noinline]] void addForce(std::vector<std::int64_t>& forces, int atom, double force) {
  forces[atom] += static_cast<std::int64_t>(force * 0x1p32);
}

TEST(FineRoundings, AreRefusedInFixedPoint) {
  const auto energy = [](double x) {
    std::vector<std::int64_t> forces(3);
    for (int pair = 0; pair < 9; ++pair) addForce(forces, pair % 3, std::sin(pair * x));
    double sum = 0;
    for (const std::int64_t force : forces) sum += std::pow(static_cast<double>(force) / 0x1p32, 2);
    return sum;
  };
  expectRefusal(energy, kCause);
}

TEST(FineRoundings, AreRefusedInTicksOfAClock) {
  using Seconds = std::chrono::duration<double>;
  const auto arrival = [](double x) {
    const auto sent = std::chrono::duration_cast<std::chrono::nanoseconds>(Seconds(x));
    return Seconds(sent + std::chrono::milliseconds(5)).count();
  };
  expectRefusal(arrival, kCause);
}

TEST(FineRoundings, AreRefusedAsKeys) {
  const auto remembered = [](double a) {
    std::map<long long, double> known;
    double sum = 0;
    for (const double x : {a, 3 * a - 3}) {
      const auto found = known.find(std::llround(x * 1e9));
      sum += found != known.end() ? found->second : known[std::llround(x * 1e9)] = x * x;
    }
    return sum;
  };
  expectRefusal(remembered, kCause);
}

TEST(FineRoundings, HaveBothWaysOut) {
  using revenant::stop_gradient;
  expectSlope([](double x) { return x * toDecimals(stop_gradient(x), 9); }, 1.5);
  expectSlope([](double x) { return toDecimals(stop_gradient(x), 9) + (x - stop_gradient(x)); }, 1);
}

TEST(CoarseRoundings, AreFlat) {
  expectSlope([](double x) { return x * toDecimals(x, 2); }, 1.5);
  expectSlope([](double x) { return x * std::floor(x * 3e-9 / 1e-9); }, 4);
}

TEST(Roundings, MayFindACellOfAFineTable) {
  std::vector<double> table(1 << 21);
  for (std::size_t k = 0; k < table.size(); ++k) table[k] = 3 * static_cast<double>(k) / 0x1p20;
  const auto interpolate = [&](double x) {
    const auto cell = static_cast<std::size_t>(x * 0x1p20);
    const double weight = x * 0x1p20 - static_cast<double>(cell);
    return (1 - weight) * table[cell] + weight * table[cell + 1];
  };
  expectSlopeNear(interpolate, 3, 1.3, 1e-9);
}

TEST(Roundings, MayLeaveARemainder) {
  expectSlope([](double x) { return x - 2.7 * std::floor(x / 2.7); }, 1, 1e7);
}

TEST(Roundings, MayCountSteps) {
  const auto grow = [](double time) {
    const int steps = static_cast<int>(std::ceil(time / 3e-6));
    double y = 1;
    for (int k = 0; k < steps; ++k) y += time / steps * y;
    return y;
  };
  expectSlopeNear(grow, std::numbers::e, 1, 1e-4);
}

TEST(Roundings, MayOnlyPutNumbersInOrder) {
  const auto sorted = [](double x) {
    std::vector<std::pair<std::uint64_t, double>> points;
    for (const double place : {x / 2, x / 8, x / 4}) {
      const auto cell = static_cast<std::uint64_t>(place * (1 << 21));
      points.emplace_back(cell | cell << 32, place);
    }
    std::ranges::sort(points);
    return points.front().second;
  };
  expectSlope(sorted, 0.125);
}

// The compiler fuses the product with the first sum.
TEST(Roundings, ByALargeNumberReduceAnArgument) {
  const auto exponential = [](double x) {
    const double whole = (x * std::numbers::log2e + 0x1.8p52) - 0x1.8p52;
    return std::ldexp(std::exp(x - whole * std::numbers::ln2), static_cast<int>(whole));
  };
  expectSlopeNear(exponential, std::exp(2.2), 2.2, 1e-13);
}

// By a table of 128ths, which has no slope.
template <class Round>
void checkReduction(Round toPart, std::source_location test = std::source_location::current()) {
  const auto exponential = [&](double x) {
    const double part = toPart(x);
    return std::exp(static_cast<int>(part * 128) / 128.0) * std::exp(x - part);
  };
  expectSlopeNear(exponential, std::exp(2.2), 2.2, 1e-13, test);
}

double shift = 0x1.8p52;

TEST(Roundings, ByALargeNumberHaveOtherForms) {
  shift = 0x1.8p45;
  checkReduction([](double x) { return (x + 0x1.8p45) - 0x1.8p45; });
  checkReduction([](double x) { return (x + shift) - shift; });
  checkReduction([](double x) {
    const double magic = std::copysign(0x1p52, x);
    return ((x * 128 + magic) - magic) / 128;
  });
  checkReduction([](double x) {
    const volatile double sum = x * 128 + 0x1.8p52;
    return (sum - 0x1.8p52) / 128;
  });
}

TEST(Shifts, OfUnitsAreNoRoundings) {
  shift = 273.15;
  expectSlope([](double x) { return (x + shift) - shift; }, 1);
  expectSlope([](double x) { return (x + 1e12) - 1e12; }, 1);
}

}  // namespace
