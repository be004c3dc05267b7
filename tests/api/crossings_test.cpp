// A level set that passes through a node or a face. Each function is the area on its negative side,
// or three times its position.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "cells.hpp"

namespace {

[[gnu::noinline]] Numbers levelSetAt(double x) {
  Numbers distances = kKnots;
  for (double& each : distances) each -= x;
  return distances;
}

// `cover` gives the part of a cell from the level set at its two nodes.
template <class Cover>
auto areaBy(Cover cover) {
  return [=](double x) {
    const Numbers nodes = levelSetAt(x);
    double sum = 0;
    for (int k = 0, count = cells; k < count; ++k) sum += 3 * cover(nodes[k], nodes[k + 1]);
    return sum;
  };
}

double wholeOrNone(double a, double b) { return a + b < 0 ? 1 : 0; }

TEST(Crossings, OneThatAProductFindsIsRefusedOnANode) {
  expectRefusedOnEdge(
      areaBy([](double a, double b) { return a * b < 0 ? a / (a - b) : wholeOrNone(a, b); }));
  expectRefusedOnEdge(areaBy([](double a, double b) {
    return a * b > 0 ? wholeOrNone(a, b) : std::abs(a) / (std::abs(a) + std::abs(b));
  }));
  expectRefusedOnEdge(overCells([](double x, int k) {
    const bool isCut = (kKnots[k] - x) * (kKnots[k + 1] - x) < 0;
    return 3 * (isCut ? fractionIn(k, x) : wholeOrNone(kKnots[k] - x, kKnots[k + 1] - x));
  }));
}

TEST(Crossings, TestsOfTheNodesMustAgree) {
  expectRight(areaBy([](double a, double b) { return b < 0 ? 1 : (a < 0 ? a / (a - b) : 0); }));
  expectRight(areaBy([](double a, double b) { return b <= 0 ? 1 : (a <= 0 ? a / (a - b) : 0); }));
  expectRefusedOnEdge(
      areaBy([](double a, double b) { return b <= 0 ? 1 : (a < 0 ? a / (a - b) : 0); }));
  expectRefusedOnEdge(areaBy([](double a, double b) {
    return std::max(a, b) <= 0 ? 1 : (std::min(a, b) < 0 ? a / (a - b) : 0);
  }));
}

TEST(Crossings, AClampedOneHasItsSlopeOnce) {
  expectRight(areaBy([](double a, double b) { return std::clamp(a / (a - b), 0.0, 1.0); }));
  expectRight(areaBy([](double a, double b) {
    if (a >= 0) return 0.0;
    return b < 0 ? 1 : std::max(0.0, std::min(1.0, a / (a - b)));
  }));
}

TEST(Crossings, ASearchMayEndAtTheFirst) {
  expectRight([](double x) {
    const Numbers nodes = levelSetAt(x);
    int k = 0;
    while (nodes[k] * nodes[k + 1] > 0) ++k;
    return 3 * (kKnots[k] + nodes[k] / (nodes[k] - nodes[k + 1]));
  });
  expectRight([](double x) {
    const Numbers nodes = levelSetAt(x);
    for (int k = 0; k < cells; ++k) {
      const double a = nodes[k];
      const double b = nodes[k + 1];
      if ((a < 0) != (b < 0)) return 3 * (kKnots[k] + std::abs(a) / (std::abs(a) + std::abs(b)));
    }
    return 0.0;
  });
}

TEST(Crossings, ARampHasItsSlopeOnceOrIsRefused) {
  expectRight(areaBy([](double a, double b) { return std::clamp(0.5 - (a + b) / 2, 0.0, 1.0); }));
  expectRight(areaBy(
      [](double a, double b) { return std::max(0.0, std::min(1.0, 0.5 * (1 - (a + b) / unit))); }));
  expectRefusedOnEdge(areaBy([](double a, double b) {
    const double width = unit / 2;
    const double depth = -(a + b) / 2;
    return depth < -width ? 0 : (depth > width ? 1 : 0.5 * (1 + depth / width));
  }));
}

TEST(Crossings, ASmoothStepIsNoRamp) {
  const auto f = areaBy([](double a, double) {
    constexpr double kPi = std::numbers::pi;
    const double depth = -a;
    if (depth < -1) return 0.0;
    return depth > 1 ? 1 : 0.5 + depth / 2 + std::sin(kPi * depth) / (2 * kPi);
  });
  expectSlopeNear(f, 3, 2, 1e-14);
}

TEST(Crossings, NorIsALimiterOrABlendOfFluxesOne) {
  const auto limited = [](double a) {
    const double b = unit;
    return a * b > 0 ? (a * std::abs(b) + std::abs(a) * b) / (std::abs(a) + std::abs(b)) : 0;
  };
  expectSlope(limited, 0, 0);
  const auto flux = [](double speed) {
    const double slow = speed - 2;
    const double fast = speed + 2;
    if (slow >= 0) return 3 * speed;
    if (fast <= 0) return speed;
    return fast / (fast - slow) * 3 * speed - slow / (fast - slow) * speed;
  };
  expectSlope(flux, 3, 2);
}

}  // namespace
