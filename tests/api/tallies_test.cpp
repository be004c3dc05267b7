// Counts of a test for equality that decide something. They have a program of their own, since a
// reference that is tested may lead to any tally.
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

// The plain program cannot know this.
volatile int size = 4;

struct Mixture {
  Numbers rates;
  int inert = 0;

  [[gnu::noinline]] void count() {
    for (const double each : rates) {
      if (each == 0) ++inert;
    }
  }
  [[nodiscard, gnu::noinline]] double yield() const {
    double sum = 1;
    if (inert == size) return sum;
    for (const double each : rates) sum += each;
    return sum;
  }
};

int zerosSeen = 0;
[[gnu::noinline]] void noteIfZero(double x) {
  if (x == 0) ++zerosSeen;
}

TEST(Tallies, ACountThatAnotherFunctionTestsIsNoTally) {
  const auto ofMember = [](double x) {
    Mixture mixture{Numbers(size, x)};
    mixture.count();
    return mixture.yield();
  };
  expectRefusalAtZeroOnly(ofMember, 4);
  const auto ofGlobal = [](double x) {
    zerosSeen = 0;
    noteIfZero(x);
    return zerosSeen > 0 ? 1 : 1 + 4 * x;
  };
  expectRefusalAtZeroOnly(ofGlobal, 4);
}

[[gnu::noinline]] void countIfZero(double x, int& count) {
  if (x == 0) ++count;
}

[[gnu::noinline]] bool isPositive(const int& count) { return count > 0; }

[[gnu::noinline]] void countSigns(const Numbers& numbers, std::vector<int>& counts) {
  for (const double each : numbers) {
    if (each == 0) ++counts[1];
  }
}

TEST(Tallies, NorIsOneInAnArrayOrBehindAReferenceOrInAFormula) {
  const auto inArray = [](double x) {
    std::vector<int> counts(size);
    countSigns(Numbers(size, x), counts);
    return counts[1] > 0 ? 1 : 1 + 4 * x;
  };
  expectRefusalAtZeroOnly(inArray, 4);
  const auto byReference = [](double x) {
    Mixture mixture;
    countIfZero(x, mixture.inert);
    return isPositive(mixture.inert) ? 1 : 1 + 4 * x;
  };
  expectRefusalAtZeroOnly(byReference, 4);
  const auto inFormula = [](double x) {
    Mixture mixture{Numbers(size, x)};
    mixture.count();
    return (size - mixture.inert) * x;
  };
  expectRefusalAtZeroOnly(inFormula, 4);
}

struct Vessel {
  double volume = 0;
  Mixture mixture;

  [[gnu::noinline]] void count(double x) {
    if (x == 0) ++mixture.inert;
  }
};

TEST(Tallies, AMemberIsTheSameThroughAnOuterObject) {
  const auto f = [](double x) {
    Vessel vessel{1, {Numbers(size, x)}};
    for (int k = size; k > 0; --k) vessel.count(x);
    return vessel.mixture.yield();
  };
  expectRefusalAtZeroOnly(f, 4);
}

struct Statistics {
  int calls = 0, zeros = 0;

  [[gnu::noinline]] void note(double x) {
    ++calls;
    if (x == 0) ++zeros;
  }
};

TEST(Tallies, AMemberIsOneUnlessItsAddressIsPassedOn) {
  Statistics statistics;
  expectSlope([&](double x) { return statistics.note(x), 3 * x; }, 3, 0);
  EXPECT_EQ(+statistics.zeros, 2);
}

TEST(Tallies, OneThatALambdaCapturesAndReadsIsNone) {
  int zeros = 0;
  const auto f = [&](double x) {
    zeros = 0;
    for (const double each : Numbers(size, x)) {
      if (each == 0) ++zeros;
    }
    return zeros > 0 ? 1 : 1 + 4 * x;
  };
  expectRefusalAtZeroOnly(f, 4);
  const auto lending = [&](double x) {
    zeros = 0;
    for (const double each : Numbers(size, x)) {
      if (each == 0) ++zeros;
    }
    return isPositive(zeros) ? 1 : 1 + 4 * x;
  };
  expectRefusalAtZeroOnly(lending, 4);
}

template <class Action>
[[gnu::noinline]] auto call(const Action& action) {
  return action();
}

TEST(Tallies, NorIsOneThatALambdaCountsForItsOwnerOrForAnother) {
  const auto forOwner = [](double x) {
    int zeros = 0;
    call([&] { zeros += x == 0 ? 1 : 0; });
    return zeros > 0 ? 1 : 1 + 4 * x;
  };
  expectRefusalAtZeroOnly(forOwner, 4);
  int zeros = 0;
  const auto isAny = [&] { return zeros > 0; };
  const auto forAnother = [&](double x) {
    zeros = 0;
    for (const double each : Numbers(size, x)) {
      if (each == 0) ++zeros;
    }
    return call(isAny) ? 1 : 1 + 4 * x;
  };
  expectRefusalAtZeroOnly(forAnother, 4);
}

}  // namespace
