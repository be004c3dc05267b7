// A level that is clamped to one cell after another. On an edge just one cell must have its slope,
// however the clamp is spelled and whichever cells the loop reaches.
#include <algorithm>
#include <cmath>
#include <vector>

#include "cells.hpp"

namespace {

// At a tie, these give the slope to both cells, to neither, and to the upper one.
struct Both {
  static double of(double x) { return std::clamp(x, 0.0, 1.0); }
};
struct Neither {
  static double of(double x) { return std::max(0.0, std::min(1.0, x)); }
};
struct Upper {
  static double of(double x) { return std::fmin(1.0, std::fmax(x, 0.0)); }
};

template <class>
class Clamps : public testing::Test {};
using Spellings = testing::Types<Both, Neither, Upper>;
TYPED_TEST_SUITE(Clamps, Spellings, );

template <class Clamp>
double partOf(int cell, double x) {
  return Clamp::of(fractionIn(cell, x)) * (kTable[cell + 1] - kTable[cell]);
}

template <class Clamp>
double sumOver(int first, int end, double x) {
  double sum = 0;
  for (int k = first; k < end; ++k) sum += partOf<Clamp>(k, x);
  return sum;
}

[[gnu::noinline]] void countCells(const Numbers& levels, bool takesEdge, std::vector<int>& counts) {
  for (const double level : levels)
    counts.push_back(static_cast<int>(takesEdge ? std::floor(level + 1) : std::ceil(level)));
}

TYPED_TEST(Clamps, TheCellsMayBeFew) {
  expectRight([](double x) {
    return 3 *
           (TypeParam::of(x) + TypeParam::of(x - 1) + TypeParam::of(x - 2) + TypeParam::of(x - 3));
  });
  expectRight([](double x) {
    double sum = 0;
    for (int k = 0; k < 4; ++k) sum += 3 * TypeParam::of(x - k);
    return sum;
  });
  expectRight([](double x) {
    double sum = 0;
    for (int k = 0; k < 4; ++k) sum += partOf<TypeParam>(k, x);
    return sum;
  });
  expectRight([](double x) {
    double sum = 0;
    for (int k = 0; k < 4 && k < x; ++k) sum += 3 * TypeParam::of(x - k);
    return sum;
  });
  expectRight([](double x) {
    double sum = 0;
    for (int k = 3; k >= 0; --k) {
      if (const double part = TypeParam::of(x - k); part > 0)
        sum += part * (kTable[k + 1] - kTable[k]);
    }
    return sum;
  });
}

TYPED_TEST(Clamps, ItMayEndAtTheLevel) {
  for (const double margin : {0.0, 1e-12}) {
    expectRight([=](double x) {
      double sum = 0;
      for (int k = 0; k < cells && x - kKnots[k] > margin; ++k) sum += partOf<TypeParam>(k, x);
      return sum;
    });
  }
  expectRight([](double x) { return sumOver<TypeParam>(0, static_cast<int>(std::ceil(x)), x); });
}

TYPED_TEST(Clamps, OrWhereOtherCodeHasCounted) {
  for (const bool takesEdge : {false, true}) {
    expectRight([=](double x) {
      // The first lies on the table's end.
      const Numbers levels{0 * x, x, x};
      std::vector<int> counts;
      countCells(levels, takesEdge, counts);
      double sum = 0;
      for (std::size_t i = 0; i < counts.size(); ++i)
        sum += sumOver<TypeParam>(0, counts[i], levels[i]);
      return sum / 2;
    });
  }
}

TEST(ClampsByBranches, AreClampsToo) {
  struct Nested {
    static double of(double x) { return x < 0 ? 0 : (x >= 1 ? 1 : x); }
  };
  expectRight([](double x) {
    std::vector<int> counts;
    countCells({x}, false, counts);
    return sumOver<Nested>(0, counts[0], x);
  });
}

TYPED_TEST(Clamps, OtherKinksMayContinueTheTable) {
  expectRight([](double x) {
    return sumOver<TypeParam>(0, cells - 2, x) + 3 * std::max(x - kKnots[cells - 2], 0.0);
  });
  expectRight([](double x) {
    return sumOver<TypeParam>(0, cells - 2, x) + 3 * std::max(0.0, x - kKnots[cells - 2]);
  });
  expectRight([](double x) {
    const double below = 3 * std::min(x, kKnots[cells - 3]);
    return below + sumOver<TypeParam>(cells - 3, cells, x);
  });
}

TYPED_TEST(Clamps, TheResultMayBeTested) {
  const auto weigh = [](double part, int k) { return part * (kTable[k + 1] - kTable[k]); };
  expectRight(overCells([=](double x, int k) {
    const double part = TypeParam::of(fractionIn(3 - k, x));
    return part > 1e-12 ? weigh(part, 3 - k) : 0;
  }));
  expectRight(overCells([=](double x, int k) {
    const double part = TypeParam::of(fractionIn(k, x));
    return part >= 1 ? 3 : weigh(part, k);
  }));
  expectRight([=](double x) {
    Numbers parts(cells);
    for (int k = cells - 1; k >= 0; --k) parts[k] = TypeParam::of(fractionIn(k, x));
    double sum = 0;
    for (int k = 0; k < cells; ++k) sum += parts[k] > 0 ? weigh(parts[k], k) : 0;
    return sum;
  });
  expectRefusedOnEdge(overCells([=](double x, int k) {
    const double part = TypeParam::of(fractionIn(k, x));
    return part >= 1 ? 3 : (part > 0 ? weigh(part, k) : 0);
  }));
}

// The mean over as many levels, with the cells in the outer loop.
template <class Share>
auto overLayers(Share share) {
  return [=](double x) {
    const int count = cells;
    const Numbers levels(count, x);
    double sum = 0;
    for (int k = 0; k < count; ++k) {
      for (int i = 0; i < count; ++i) sum += share(levels[i], k);
    }
    return sum / count;
  };
}

TYPED_TEST(Clamps, TheCellsMayBeTheOuterLoop) {
  expectRight(overLayers([](double x, int k) { return partOf<TypeParam>(k, x); }));
  expectRight(overLayers([](double x, int k) { return 3 - 3 * TypeParam::of(kKnots[k + 1] - x); }));
  expectRight(overLayers(
      [](double x, int k) { return 3 * (std::clamp(x, kKnots[k], kKnots[k + 1]) - kKnots[k]); }));
  expectRight(overLayers([](double x, int k) {
    const double part = TypeParam::of(x - kKnots[k]);
    return part > 0 ? part * (kTable[k + 1] - kTable[k]) : 0;
  }));
}

template <class Clamp>
[[gnu::noinline]] double sumOfLayer(const Numbers& levels, int cell) {
  double sum = 0;
  for (const double level : levels) sum += partOf<Clamp>(cell, level);
  return sum;
}

TYPED_TEST(Clamps, ALayerMayHaveAFunctionOfItsOwn) {
  expectRight([](double x) {
    const Numbers levels(cells, x);
    double sum = 0;
    for (int k = 0; k < 4; ++k) sum += sumOfLayer<TypeParam>(levels, k);
    return sum / 4;
  });
}

TYPED_TEST(Clamps, TheEdgesMayDifferByRounding) {
  const auto f = [](double x) {
    const double width = unit / 10;
    double sum = 0;
    for (int k = 0, count = 10 * cells; k < count; ++k)
      sum += 3 * width * TypeParam::of((x - k * width) / width);
    return sum;
  };
  for (int k = 1; k < 40; ++k) expectSlopeNear(f, 3, k / 10.0, 1e-14);
}

[[gnu::noinline]] void sortIntoBins(double x, std::vector<Numbers>& bins) {
  bins[static_cast<int>(x)].assign(2, x);
}

TYPED_TEST(Clamps, ANumberThatWasSortedIntoItsCellKeepsItsSlope) {
  expectRight([](double x) {
    std::vector<Numbers> bins(cells);
    sortIntoBins(x, bins);
    double sum = 0;
    for (int k = 0, count = cells; k < count; ++k) {
      for (const double each : bins[k]) sum += kTable[k] + partOf<TypeParam>(k, each);
    }
    return sum / 2;
  });
  expectRight([](double x) {
    const std::vector<const double*> found(cells, &kKnots[static_cast<int>(x)]);
    double sum = 0;
    for (const double* knot : found) sum += 3 * *knot + 3 * TypeParam::of(x - *knot);
    return sum / 4;
  });
}

}  // namespace
