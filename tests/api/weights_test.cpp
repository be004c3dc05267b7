// A cell's weights, which are tested or clamped far from where the cell was found.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "cells.hpp"

namespace {

struct Position {
  int cell;
  double fraction;
};

// On a knot, the first has a fraction of 0 and the second one of 1.
Position byFloor(double x) { return {static_cast<int>(x), x - static_cast<int>(x)}; }
Position byCeiling(double x) { return {static_cast<int>(std::ceil(x)) - 1, x + 1 - std::ceil(x)}; }

[[gnu::noinline]] std::vector<Position> locateAll(const Numbers& points,
                                                  Position (*locate)(double)) {
  std::vector<Position> all(points.size());
  std::ranges::transform(points, all.begin(), locate);
  return all;
}

template <class Mix>
auto meanOf(Position (*locate)(double), Mix mix) {
  return [=](double x) {
    double sum = 0;
    for (const auto [cell, fraction] : locateAll(Numbers(cells, x), locate))
      sum += mix(cell, fraction);
    return sum / cells;
  };
}

template <class Mix>
void expectBothRefused(Mix mix, std::source_location test = std::source_location::current()) {
  for (const auto locate : {byFloor, byCeiling}) expectRefusedOnEdge(meanOf(locate, mix), test);
}

TEST(Weights, ASkippedOneIsRefused) {
  expectBothRefused([](int k, double f) {
    if (f <= 0) return kTable[k];
    return f >= 1 ? kTable[k + 1] : kTable[k] + f * (kTable[k + 1] - kTable[k]);
  });
  expectBothRefused([](int k, double f) {
    double sum = 0;
    if (1 - f > 1e-12) sum += (1 - f) * kTable[k];
    if (f > 1e-12) sum += f * kTable[k + 1];
    return sum;
  });
}

TEST(Weights, ItMayBeOneOfAnArrayOrAProduct) {
  expectBothRefused([](int k, double f) {
    const std::array weights{1 - f, f};
    double sum = 0;
    for (int j = 0, count = cells / 2; j < count; ++j) {
      if (weights[j] > 0) sum += weights[j] * kTable[k + j];
    }
    return sum;
  });
  expectBothRefused([](int k, double f) {
    const double across = unit / 4;
    double sum = 0;
    for (int corner = 0, count = cells; corner < count; ++corner) {
      const double weight = (corner % 2 != 0 ? f : 1 - f) * (corner < 2 ? across : 1 - across);
      if (weight > 0) sum += weight * kTable[k + (corner % 2)];
    }
    return sum;
  });
}

TEST(Weights, SoIsOneThatIsNotDeposited) {
  expectBothRefused([](int k, double f) {
    Numbers density(kTable.size());
    if (f < 1) density[k] += 1 - f;
    if (f > 0) density[k + 1] += f;
    return std::inner_product(density.begin(), density.end(), kTable.begin(), 0.0);
  });
}

TEST(Weights, AClampedOneHasItsSlope) {
  for (const auto locate : {byFloor, byCeiling}) {
    expectRight(meanOf(locate, [](int k, double f) {
      const double held = std::max(0.0, std::min(1.0, f));
      return (1 - held) * kTable[k] + held * kTable[k + 1];
    }));
  }
}

TEST(Weights, AProductWithAnEntryMayHaveAnySign) {
  const auto f = [](double x) {
    const Numbers speeds(kTable.size(), x);
    return meanOf(byFloor, [&](int k, double share) {
      const double flux = share * speeds[k + 1];
      return (1 - share) * speeds[k] + (flux > 0 ? flux * kTable[k] : flux * kTable[k + 1]);
    })(1.5 * unit);
  };
  expectSlope(f, 0.5 + (0.5 * 6), 0);
}

TEST(Weights, CellsThatAreTriedInTurnMayTestTheirs) {
  expectRight([](double x) {
    for (int k = 0; k < cells; ++k) {
      const double f = fractionIn(k, x);
      if (f > 0 && f <= 1) return (1 - f) * kTable[k] + f * kTable[k + 1];
    }
    return 0.0;
  });
}

}  // namespace
