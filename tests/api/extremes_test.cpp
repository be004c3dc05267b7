// Smooth functions of the least and the largest of numbers that are equal, as loops find them.
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

struct Ends {
  double least, largest;
};

Ends byOneLoop(const Numbers& x) {
  Ends ends{x[0], x[0]};
  for (const double each : x) ends = {std::min(ends.least, each), std::max(ends.largest, each)};
  return ends;
}

Ends fromInfinity(const Numbers& x) {
  Ends ends{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
  for (const double each : x) ends = {std::fmin(ends.least, each), std::fmax(ends.largest, each)};
  return ends;
}

Ends byBranches(const Numbers& x) {
  Ends ends{x[0], x[0]};
  for (std::size_t k = 1; k < x.size(); ++k) {
    if (x[k] < ends.least) {
      ends.least = x[k];
    } else if (x[k] > ends.largest) {
      ends.largest = x[k];
    }
  }
  return ends;
}

Ends byIndices(const Numbers& x) {
  std::size_t least = 0;
  std::size_t largest = 0;
  for (std::size_t k = 1; k < x.size(); ++k) {
    if (x[k] < x[least]) least = k;
    if (x[k] > x[largest]) largest = k;
  }
  return {x[least], x[largest]};
}

Ends byIterators(const Numbers& x) {
  return {*std::ranges::min_element(x), *std::ranges::max_element(x)};
}

[[gnu::noinline]] double leastOf(const Numbers& x) { return std::ranges::min(x); }
[[gnu::noinline]] double largestOf(const Numbers& x) { return std::ranges::max(x); }
Ends byCalls(const Numbers& x) { return {leastOf(x), largestOf(x)}; }

// The logarithm of the sum of the exponentials, for up to three numbers.
template <auto endsOf>
double logOfSum(const Numbers& x) {
  const auto [least, largest] = endsOf(x);
  double rest = x.size() > 1 ? std::exp(least - largest) : 0;
  if (x.size() > 2) rest += std::exp(x[0] + x[1] + x[2] - least - 2 * largest);
  return largest + std::log1p(rest);
}

// Rows of different lengths share one loop, which the shortest may skip.
template <auto endsOf>
double sumOverRows(const Numbers& x) {
  double sum = 0;
  auto next = x.begin();
  for (long length = 2; next != x.end(); next += length, length = (length + 1) % 3 + 1)
    sum += logOfSum<endsOf>({next, next + length});
  return sum;
}

template <auto endsOf>
void expectSoftMaximum() {
  std::mt19937 random(7);
  for (int trial = 0; trial < 40; ++trial) {
    Numbers x(6);
    for (double& each : x) each = static_cast<double>(random() % 2);
    SCOPED_TRACE(testing::PrintToString(x));
    const Numbers gradient = revenant::gradient(sumOverRows<endsOf>, x).gradient;
    for (const auto& [first, last] : {std::pair{0, 2}, {2, 3}, {3, 6}}) {
      double total = 0;
      for (int k = first; k < last; ++k) total += std::exp(x[k]);
      for (int k = first; k < last; ++k) {
        Numbers direction(x.size());
        direction[k] = 1;
        const double share = std::exp(x[k]) / total;
        EXPECT_NEAR(gradient[k], share, 1e-14);
        EXPECT_NEAR(revenant::tangent(sumOverRows<endsOf>, x, direction).slope, share, 1e-14);
      }
    }
  }
}

TEST(Extremes, AgreeInOneLoop) { expectSoftMaximum<byOneLoop>(); }
TEST(Extremes, MayStartFromInfinity) { expectSoftMaximum<fromInfinity>(); }
TEST(Extremes, MayBeKeptByBranches) { expectSoftMaximum<byBranches>(); }
TEST(Extremes, MayBeKnownByTheirIndices) { expectSoftMaximum<byIndices>(); }
TEST(Extremes, MayBeKnownByIterators) { expectSoftMaximum<byIterators>(); }
TEST(Extremes, MayBeFoundByTwoFunctions) { expectSoftMaximum<byCalls>(); }

// The sum leaves out the very number that the shift is.
double logOfSumAround(const Numbers& x, Numbers::const_iterator place, double shift) {
  double rest = 0;
  for (auto each = x.begin(); each != x.end(); ++each) {
    if (each != place) rest += std::exp(*each - shift);
  }
  return shift + std::log1p(rest);
}

TEST(Extremes, KeepToAPlaceThatIsUsedAgain) {
  const auto f = [](const Numbers& x) {
    const double least = *std::ranges::min_element(x);
    const auto largest = std::ranges::max_element(x);
    return logOfSumAround(x, largest, *largest) + least * least;
  };
  EXPECT_EQ(revenant::gradient(f, Numbers{0, 0}).gradient, (Numbers{0.5, 0.5}));
}

TEST(Extremes, KeepToThePlaceThatAnotherLoopFinds) {
  const auto f = [](const Numbers& x) {
    const auto [least, largest] = byOneLoop(x);
    return logOfSumAround(x, std::ranges::max_element(x), largest) + least * least;
  };
  EXPECT_EQ(revenant::gradient(f, Numbers{0, 0}).gradient, (Numbers{0.5, 0.5}));
}

TEST(Extremes, KeepTheSlopeThatTheirLoopHasUsed) {
  const auto f = [](const Numbers& x) {
    Ends ends{x[0], x[0]};
    double sum = 0;
    for (const double each : x) {
      const double largest = std::max(ends.largest, each);
      sum = sum * std::exp(ends.largest - largest) + std::exp(each - largest);
      ends = {std::min(ends.least, each), largest};
    }
    return ends.largest + std::log(sum) + ends.least * ends.least;
  };
  EXPECT_EQ(revenant::gradient(f, Numbers{0, 0}).gradient, (Numbers{0.5, 0.5}));
}

TEST(Extremes, KeepTheSlopeOfANumberFromElsewhere) {
  const auto overTwoHalves = [](const Numbers& x) {
    const std::size_t half = x.size() / 2;
    Ends ends{x[0], x[0]};
    for (std::size_t k = 1; k < half; ++k) {
      ends = {std::min(ends.least, x[k]), std::max(ends.largest, x[k])};
      ends.largest = std::max(ends.largest, x[half + k]);
    }
    return ends.largest + ends.least * ends.least;
  };
  EXPECT_EQ(revenant::gradient(overTwoHalves, Numbers{0, 0, 0, 5}).gradient, (Numbers{0, 0, 0, 1}));
  const auto unlessLast = [](const Numbers& x) {
    const double least = *std::min_element(x.begin(), x.end() - 1);
    const auto largest = std::max_element(x.begin(), x.end() - 1);
    return *(x.size() > 2 ? x.end() - 1 : largest) + least * least;
  };
  const auto unlessMoved = [](const Numbers& x) {
    const double least = *std::min_element(x.begin(), x.end() - 1);
    auto largest = std::max_element(x.begin(), x.end() - 1);
    if (x.size() > 2) largest = x.begin() + static_cast<long>(std::sqrt(x.size() + 1));
    return *largest + least * least;
  };
  EXPECT_EQ(revenant::gradient(unlessMoved, Numbers{0, 0, 0}).gradient, (Numbers{0, 0, 1}));
  EXPECT_EQ(revenant::gradient(unlessLast, Numbers{0, 0, 0}).gradient, (Numbers{0, 0, 1}));
}

TEST(Extremes, KeepTheSlopeOfANumberThatHasReplacedThem) {
  const auto f = [](Numbers x) {
    const double factor = x.back();
    x.pop_back();
    const auto least = std::ranges::min_element(x);
    const auto largest = std::ranges::max_element(x);
    for (double& each : x) each *= factor;
    return *least + *largest;
  };
  EXPECT_EQ(revenant::gradient(f, Numbers{3, 3, 1}).gradient.back(), 6);
}

volatile std::size_t lastSeen = 0;

TEST(Extremes, LeaveAloneWhatTheirIndexReadsElsewhere) {
  const auto f = [](const Numbers& x) {
    const Numbers y(x.rbegin(), x.rend());
    std::size_t largest = 0;
    double least = x[0];
    double partner = 0;
    for (std::size_t k = 1; k < x.size() / 2; ++k) {
      least = std::min(least, x[k]);
      if (x[k] > x[largest]) largest = k;
      partner = y[largest];
      lastSeen = k;
    }
    return partner + least * least;
  };
  EXPECT_EQ(revenant::gradient(f, Numbers{0, 0, 3, 4}).gradient, (Numbers{0, 0, 0, 1}));
}

volatile std::size_t period = 2;

// At most places, the extremes stay as they are, or else start again.
template <bool restarts>
double sumOfOverruledEnds(const Numbers& x) {
  const std::size_t every = period;
  double least = x[0];
  double largest = x[0];
  for (std::size_t k = 1; k < x.size(); ++k) {
    const double next = x[k];
    const double less = std::fmin(least, next);
    const double more = std::fmax(largest, next);
    if constexpr (restarts) least = largest = next;
    least = k % every != 0 ? least : less;
    largest = k % every != 0 ? largest : more;
  }
  return least + largest;
}

TEST(Extremes, TakeNoSlopeFromANumberThatIsLeftOut) {
  EXPECT_EQ(revenant::gradient(sumOfOverruledEnds<false>, Numbers{0, 0}).gradient, (Numbers{2, 0}));
  EXPECT_EQ(revenant::gradient(sumOfOverruledEnds<true>, Numbers{0, 0}).gradient, (Numbers{0, 2}));
}

[[gnu::noinline]] double largestPlusHinge(const Numbers& x, double t) {
  return std::ranges::max(x) + std::max(t, 1.0);
}

TEST(Extremes, DoNotHideAKinkOfTheirFunction) {
  const auto f = [](const Numbers& x) { return largestPlusHinge(x, x[0]) + std::min(x[0], 1.0); };
  EXPECT_EQ(revenant::gradient(f, Numbers{1, 5}).gradient, (Numbers{1, 1}));
}

}  // namespace
