// A number on the edge of two cells, of a table or a grid. Each function here is
// smooth, so its slope must be right or refused.
#include "cells.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

namespace {

double between(std::ptrdiff_t cell, double fraction) {
  return (1 - fraction) * kTable[cell] + fraction * kTable[cell + 1];
}

std::ptrdiff_t cellUpTo(double x) {
  return std::lower_bound(kKnots.begin(), kKnots.end(), x) - kKnots.begin() - 1;
}
std::ptrdiff_t cellFrom(double x) {
  return std::upper_bound(kKnots.begin(), kKnots.end(), x) - kKnots.begin() - 1;
}

TEST(Cells, ATestForTheKnotThatASearchFoundIsRefused) {
  expectRefusedOnEdge([](double x) {
    const auto k = cellUpTo(x) + 1;
    return kKnots[k] == x ? kTable[k]
                          : kTable[k - 1] + (kTable[k] - kTable[k - 1]) * (x - kKnots[k - 1]);
  });
  expectRefusedOnEdge([](double x) {
    const auto k = cellFrom(x);
    return x <= kKnots[k] ? kTable[k] : between(k, fractionIn(k, x));
  });
  expectRefusedOnEdge([](double x) {
    const auto k = cellFrom(x);
    const double fraction = fractionIn(k, x);
    return fraction < 1e-12 ? kTable[k] : between(k, fraction);
  });
  expectRefusedOnEdge([](double x) {
    int k = 0;
    while (kKnots[k + 1] < x) ++k;
    const double fraction = fractionIn(k, x);
    return fraction >= 1 ? kTable[k + 1] : between(k, fraction);
  });
}

TEST(Cells, SoIsARangeThatHoldsJustTheNumber) {
  expectRefusedOnEdge([](double x) {
    const auto [first, end] = std::equal_range(kKnots.begin(), kKnots.end(), x);
    return first != end ? kTable[first - kKnots.begin()] : 3 * x;
  });
  static const std::map<double, double> kKnown{{1, 3}, {2, 6}, {4, 12}};
  expectRefusedOnEdge([](double x) {
    const auto next = kKnown.lower_bound(x);
    return next != kKnown.end() && !(x < next->first) ? next->second : 3 * x;
  });
}

TEST(Cells, AndATestOfWhatRoundingLeaves) {
  const auto staggered = [](double x) {
    const int k = static_cast<int>(std::floor(x + 0.5));
    const double fraction = x + 0.5 - k;
    return fraction > 0 ? between(k, fraction) : kTable[k];
  };
  expectRefusal(staggered, "cannot differentiate a", 1.5);
  expectSlope(staggered, 3, 2);
  expectRefusedOnEdge([](double x) {
    const int k = static_cast<int>(x);
    return x > k ? between(k, x - k) : kTable[k];
  });
  expectRefusedOnEdge([](double x) {
    const double fraction = x - std::floor(x);
    const int k = static_cast<int>(std::floor(x));
    return fraction > 1e-9 ? between(k, fraction) : kTable[k];
  });
  expectRefusedOnEdge([](double x) {
    const double rest = std::fmod(x, unit);
    const double whole = kTable[static_cast<int>(x)];
    return rest > 0 ? whole + 3 * rest : whole;
  });
}

TEST(Cells, AClampedFractionStaysInItsCell) {
  expectRight([](double x) { return between(cellFrom(x), fractionIn(cellFrom(x), x)); });
  expectRight([](double x) {
    const auto k = cellFrom(x);
    return between(k, std::max(0.0, std::min(1.0, fractionIn(k, x))));
  });
  expectRight([](double x) {
    const auto k = cellUpTo(x);
    return between(k, std::max(0.0, std::min(1.0, fractionIn(k, x))));
  });
  expectRight([](double x) {
    const int k = static_cast<int>(x);
    return between(k, std::fmax(0.0, std::fmin(1.0, x - k)));
  });
}

[[gnu::noinline]] std::pair<std::ptrdiff_t, double> locate(double x) {
  return {cellFrom(x), fractionIn(cellFrom(x), x)};
}

[[gnu::noinline]] double partBelow(double level, double bottom) {
  return std::clamp(level - bottom, 0.0, 1.0);
}

TEST(Cells, ASmallFunctionMayFindTheCell) {
  expectRefusedOnEdge([](double x) {
    const auto [k, fraction] = locate(x);
    return fraction > 0 ? between(k, fraction) : kTable[k];
  });
}

TEST(Cells, OneClampOfALevelHasItsSlope) {
  expectRight(overCells([](double x, int k) { return 3 * partBelow(x, kKnots[k]); }));
  expectRight(
      overCells([](double x, int k) { return 3 * std::clamp(fractionIn(k, x), 0.0, 1.0); }));
  expectRight(overCells([](double x, int k) { return 3 * std::max(0.0, std::min(1.0, x - k)); }));
  expectRight(overCells(
      [](double x, int k) { return 3 * (std::clamp(x, kKnots[k], kKnots[k + 1]) - kKnots[k]); }));
  expectRight(overCells(
      [](double x, int k) { return 3 * std::max(0.0, std::min(kKnots[k + 1], x) - kKnots[k]); }));
  expectRight(overCells([](double x, int k) {
    return 3 - 3 * std::max(kKnots[k + 1] - std::max(x, kKnots[k]), 0.0);
  }));
  expectRight(overCells([](double x, int k) {
    const double part = x - kKnots[k];
    return 3 * (part < 0 ? 0 : (part > 1 ? 1 : part));
  }));
}

TEST(Cells, ThoseOfCellsThatWereFoundEarlierKeepTheirs) {
  expectRight([](double x) {
    const std::vector<int> found(cells, static_cast<int>(x));
    double sum = 0;
    for (const int k : found) sum += between(k, std::clamp(fractionIn(k, x), 0.0, 1.0)) / 4;
    return sum;
  });
}

TEST(Cells, AKnotOnlyGivesAKinkItsSlope) {
  expectRight([](double x) {
    const int k = static_cast<int>(std::floor(x - 1e-12));
    return between(k, std::max(0.0, std::min(1.0, x - k)));
  });
  expectRight([](double x) {
    const int k = std::min(static_cast<int>(x), cells - 3);
    return kTable[k] + 3 * (std::min(x, kKnots[k + 1]) - kKnots[k]) +
           3 * std::max(0.0, x - kKnots[cells - 2]);
  });
}

TEST(Cells, AKinkOfALevelFollowsItsBranch) {
  expectRight(overCells([](double x, int k) {
    return x > kKnots[k] ? 3 * (std::min(kKnots[k + 1], x) - kKnots[k]) : 0;
  }));
  expectRight(overCells([](double x, int k) {
    return x >= kKnots[k] ? 3 * (std::min(x, kKnots[k + 1]) - kKnots[k]) : 0;
  }));
}

TEST(Cells, ThatBranchMayTestTheKinksResult) {
  expectRight(overCells([](double x, int k) {
    const double part = std::min(kKnots[k + 1] - kKnots[k], x - kKnots[k]);
    return part > 0 ? part * (kTable[k + 1] - kTable[k]) : 0;
  }));
}

TEST(Cells, ThatBranchMayHaveAMargin) {
  const auto part = [](double x, int k) { return 3 * (std::min(kKnots[k + 1], x) - kKnots[k]); };
  expectRight(overCells([=](double x, int k) { return kKnots[k] + 1e-12 > x ? 0 : part(x, k); }));
  expectRight(overCells([=](double x, int k) { return kKnots[k] > x - 1e-12 ? 0 : part(x, k); }));
  expectRight(overCells([=](double x, int k) { return kKnots[k] >= x + 1e-12 ? 0 : part(x, k); }));
  for (const double margin : {0.0, 1e-12})
    expectRight(
        overCells([=](double x, int k) { return x - kKnots[k] < margin ? 0 : part(x, k); }));
}

TEST(Cells, BranchesOnALevelMustAgree) {
  expectRight(overCells([](double x, int k) {
    return kKnots[k + 1] < x ? 3 : (kKnots[k] < x ? 3 * (x - kKnots[k]) : 0);
  }));
  expectRefusedOnEdge(overCells([](double x, int k) {
    return kKnots[k + 1] <= x ? 3 : (kKnots[k] < x ? 3 * (x - kKnots[k]) : 0);
  }));
}

[[gnu::noinline]] double partWithin(double x, double bottom, double top) {
  return x <= bottom ? 0 : (x < top ? x - bottom : top - bottom);
}

TEST(Cells, TheCellsMayBeFewOrHaveAFunction) {
  expectRight([](double x) {
    double sum = 0;
    for (int k = 0; k < 4; ++k) sum += 3 * partWithin(x, kKnots[k], kKnots[k + 1]);
    return sum;
  });
  expectRight(overCells([](double x, int k) {
    const double width = unit;
    const double part = x - k * width;
    return part <= 1e-12 ? 0 : 3 * std::min(width, part);
  }));
}

TEST(Cells, TheEdgesMayBeComputed) {
  for (const double width : {0.25, 0.1}) {
    const auto overGrid = [=](auto share) {
      return [=](double x) {
        double sum = 0;
        double bottom = 0;
        for (int k = 0, count = 10 * cells; k < count; ++k, bottom += width)
          sum += 3 * share(x, k, bottom);
        return sum;
      };
    };
    expectRight(overGrid([=](double x, int k, double) {
      return std::fmax(0.0, std::min(x, (k + 1) * width) - k * width);
    }));
    expectRight(overGrid([=](double x, int, double bottom) {
      return std::max(0.0, std::min(bottom + width, x) - bottom);
    }));
  }
}

TEST(Cells, ACellsWidthIsNoMargin) {
  const auto sumOf = [](auto weigh) {
    return [=](double x) {
      const double width = unit;
      double sum = 0;
      double bottom = 0;
      for (int k = 0, count = cells; k < count; ++k, bottom += width)
        sum += weigh(x >= bottom + width ? width : (x > bottom ? x - bottom : 0));
      return sum;
    };
  };
  expectRight(sumOf([](double part) { return 3 * part; }));
  expectRightOrRefused(sumOf([](double part) { return part > 0 ? 3 * part : 0; }));
}

TEST(Cells, AKinkFollowsTheCountThatWasFound) {
  const auto sumOver = [](auto countOf, auto part) {
    return [=](double x) {
      double sum = 0;
      for (int k = 0, count = countOf(x); k < count; ++k) sum += 3 * part(x, k);
      return sum;
    };
  };
  const auto reached = [](double x) { return static_cast<int>(std::ceil(x)); };
  const auto begun = [](double x) { return static_cast<int>(x) + 1; };
  expectRight(
      sumOver(reached, [](double x, int k) { return std::min(kKnots[k + 1], x) - kKnots[k]; }));
  expectRight(
      sumOver(begun, [](double x, int k) { return std::min(x, kKnots[k + 1]) - kKnots[k]; }));
  expectRefusedOnEdge(
      sumOver(reached, [](double x, int k) { return x >= kKnots[k + 1] ? 1 : x - kKnots[k]; }));
}

TEST(Cells, TheLastEventIsAKnot) {
  const auto runWith = [](auto finish) {
    return [=](double end) {
      double time = 0;
      double distance = 0;
      for (int k = 0; k < cells && kKnots[k] <= end; ++k) {
        distance += 3 * (kKnots[k] - time);
        time = kKnots[k];
      }
      return finish(distance, time, end);
    };
  };
  expectRight(runWith(
      [](double sum, double time, double end) { return sum + 3 * std::max(0.0, end - time); }));
  expectRefusedOnEdge(runWith([](double sum, double time, double end) {
    return time < end ? sum + 3 * (end - time) : sum;
  }));
}

TEST(Cells, ATableMayDescend) {
  static const Numbers kFalling{4, 3, 2, 1, 0};
  expectRight([](double x) {
    int k = 0;
    while (kFalling[k + 1] > x) ++k;
    const double fraction = (x - kFalling[k]) / (kFalling[k + 1] - kFalling[k]);
    const double held = std::max(0.0, std::min(1.0, fraction));
    return 3 * (kFalling[k] + held * (kFalling[k + 1] - kFalling[k]));
  });
}

TEST(Cells, ATentMayFollowItsBranch) {
  expectRight([](double x) {
    const int k = static_cast<int>(std::round(x));
    const double weight = std::abs(x - k);
    return (1 - weight) * kTable[k] + weight * kTable[x > k ? k + 1 : k - 1];
  });
}

TEST(Cells, ATentsPeakAndASharedEdgeAreRefused) {
  expectRefusedOnEdge(overCells([](double x, int k) {
    return kTable[k + 1] * std::max(0.0, 1 - std::abs(x - kKnots[k + 1]));
  }));
  expectRefusedOnEdge([](double x) {
    const int k = static_cast<int>(x);
    return (1 - std::abs(x - k)) * kTable[k] + (1 - std::abs(x - (k + 1))) * kTable[k + 1];
  });
  expectRefusedOnEdge([](double x) {
    const Numbers edges{-unit, x};
    double length = 0;
    for (int k = 0, count = cells; k < count; ++k)
      length += std::max(0.0, std::min(kKnots[k + 1], edges[1]) - std::max(kKnots[k], edges[0]));
    return 3 * length;
  });
}

TEST(Cells, ASmoothKernelIsNoTent) {
  const auto f = overCells([](double x, int k) {
    const double q = std::abs(x - kKnots[k]);
    const double rest = 1 - q;
    return q < 1 ? kTable[k] * rest * rest * (1 + 2 * q) : 0;
  });
  expectSlope(f, 0, 2);
}

TEST(Cells, ABoxKeepsItsStatedChoice) {
  const auto f = [](double x) {
    const double low = unit;
    double sum = 0;
    for (const double each : Numbers(cells, x)) sum += std::clamp(each, low, 2 * low);
    return sum;
  };
  expectSlope(f, 4, 1);
  expectSlope(f, 4, 2);
}

TEST(Cells, ARestThatIsLeftOutIsRefused) {
  expectRefusedOnEdge([](double left) {
    double filled = 0;
    for (int k = 0; k < cells && left > 0; ++k) {
      const double room = kKnots[k + 1] - kKnots[k];
      if (left < room) return filled + 3 * left;
      filled += 3 * room;
      left -= room;
    }
    return filled;
  });
  expectRefusedOnEdge([](double left) {
    double distance = 0;
    for (; left >= 0.25; left -= 0.25) distance += 0.75;
    return left > 0 ? distance + 3 * left : distance;
  });
  expectRefusedOnEdge([](double end) {
    double time = 0;
    while (time + 0.1 <= end + 1e-12) time += 0.1;
    return end - time > 1e-12 ? 3 * time + 3 * (end - time) : 3 * time;
  });
}

}  // namespace
