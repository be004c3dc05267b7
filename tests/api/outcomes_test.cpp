// Tests for equality of no known form. They are refused unless their outcome reaches no number.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

// The plain program cannot know these.
volatile int size = 4;
volatile double tolerance = 1e-12;

struct Reaction {
  double rate;
  double amount = 1;
  bool isOff = false;
  int order = 0;
  int warnings = 0;

  [[gnu::noinline]] void setUp() {
    isOff = rate == 0;
    if (rate == 0) ++warnings;
  }
  [[gnu::noinline]] void report() {
    if (rate != 0) return;
    std::printf("no reaction at a rate of %g\n", rate);
    isOff = true;
  }
  [[gnu::noinline]] void classify() { order = rate == 0 ? 3 : 7; }
  [[gnu::noinline]] void advance() {
    for (int k = 0; k < size; ++k) amount += rate;
  }
  [[gnu::noinline]] void advanceNamed(const std::string& name) {
    for (std::size_t k = 0; k < name.size(); ++k) amount += rate;
  }
};

template <class Steps>
void checkReaction(Steps steps, std::source_location test = std::source_location::current()) {
  const auto f = [&](double rate) {
    Reaction reaction{rate};
    steps(reaction);
    return reaction.amount;
  };
  expectRefusalAtZeroOnly(f, 4, test);
}

TEST(Outcomes, ASkippedCallMayReadTheNumberForItself) {
  checkReaction([](Reaction& each) {
    if (each.rate != 0) each.advance();
  });
  checkReaction([](Reaction& each) {
    if (std::abs(each.rate) > tolerance) each.advance();
  });
  checkReaction([](Reaction& each) {
    if (each.rate != 0) each.advanceNamed("soot");
  });
}

TEST(Outcomes, OneMayBeKeptForLater) {
  checkReaction([](Reaction& each) {
    each.setUp();
    if (!each.isOff) each.advance();
  });
  checkReaction([](Reaction& each) {
    each.classify();
    if (each.order == 7) each.advance();
  });
  checkReaction([](Reaction& each) {
    each.report();
    if (!each.isOff) each.advance();
  });
  checkReaction([](Reaction& each) {
    auto volatile step = each.rate == 0 ? &Reaction::classify : &Reaction::advance;
    (each.*step)();
  });
}

template <class Keeps>
void checkSum(Keeps keeps, std::source_location test = std::source_location::current()) {
  const auto f = [&](double x) {
    const Numbers terms(size, x);
    const auto isKept = keeps(terms);
    double sum = 1;
    for (int k = 0; k < size; ++k) {
      if (isKept(k)) sum += terms[k];
    }
    return sum;
  };
  expectRefusalAtZeroOnly(f, 4, test);
}

TEST(Outcomes, TheZerosMayBeMarkedListedOrCounted) {
  checkSum([](const Numbers& terms) {
    std::vector<bool> isZero(terms.size());
    for (int k = 0; k < size; ++k) isZero[k] = terms[k] == 0;
    return [isZero](int k) { return !isZero[k]; };
  });
  checkSum([](const Numbers& terms) {
    std::set<int> zeros;
    for (int k = 0; k < size; ++k) {
      if (terms[k] == 0) zeros.insert(k);
    }
    return [zeros](int k) { return !zeros.contains(k); };
  });
  checkSum([](const Numbers& terms) {
    const bool hasAny = std::count(terms.begin(), terms.end(), 0.0) < size;
    return [hasAny](int) { return hasAny; };
  });
}

[[gnu::noinline]] void halve(Numbers& x) { x[1] = x[0] / 2; }

TEST(Outcomes, ASkippedTermMayBeMadeFromTheNumberElsewhere) {
  const auto f = [](double x) {
    Numbers factors{x, 0};
    halve(factors);
    double sum = size;
    if (factors[0] != 0) sum += factors[1];
    return sum;
  };
  expectRefusalAtZeroOnly(f, 0.5);
  expectRefusalAtZeroOnly([](double x) { return static_cast<double>(x != 0) * x; }, 1);
}

[[gnu::noinline]] bool areSame(const Numbers& a, const Numbers& b) {
  return a[0] == b[0] && a[1] == b[1];
}

TEST(Outcomes, OneCountsOnlyWhereItsWholeConditionHolds) {
  expectRefusalAtZeroOnly([](double x) { return areSame({x, 1}, {0, 1}) ? 0 : x; }, 1);
  expectSlope([](double x) { return areSame({x, 1}, {0, 2}) ? 0 : x; }, 1, 0);
}

struct Log {
  std::vector<std::string> lines;
  [[gnu::noinline]] void warn(const std::string& text) { lines.push_back("warning: " + text); }
};

TEST(Outcomes, AMessageATallyOrACheckIsNone) {
  Log log;
  std::ostringstream stream;
  int zeros = 0;
  const auto f = [&](double x) {
    const Numbers terms(size, x);
    double sum = 0;
    for (const double each : terms) {
      if (each == 0) log.warn("a zero");
      if (each != static_cast<double>(size - 4)) throw std::domain_error("not at rest");
      sum += each;
    }
    if (sum == 0) stream << "nothing in " << size << " terms\n";
    if (sum - x == 0) ++zeros;
    EXPECT_EQ(sum, 0.0);
    return sum;
  };
  expectSlope(f, 4, 0);
  EXPECT_EQ(log.lines.size(), 8);
  EXPECT_EQ(zeros, 2);
}

using Event = std::pair<double, int>;

[[gnu::noinline]] bool isEarlier(const Event& a, const Event& b) {
  if (a.first != b.first) return a.first < b.first;
  return a.second < b.second;
}

int compare(const void* first, const void* second) {
  const double a = static_cast<const Event*>(first)->first;
  const double b = static_cast<const Event*>(second)->first;
  if (a == b) return 0;
  return a < b ? -1 : 1;
}

TEST(Outcomes, BreakingATieIsNone) {
  const auto check = [](auto sort) {
    const auto f = [&](double x) {
      std::vector<Event> events;
      for (int k = size; k > 0; --k) events.emplace_back(k * x, k);
      sort(events);
      double sum = 0;
      for (const Event& each : events) sum += each.first;
      return sum;
    };
    expectSlope(f, 10, 0);
  };
  using Events = std::vector<Event>;
  check([](Events& events) { std::ranges::sort(events); });
  check([](Events& events) { std::ranges::sort(events, isEarlier); });
  check([](Events& events) { std::qsort(events.data(), events.size(), sizeof(Event), compare); });
  check([](Events& events) {
    std::ranges::sort(events, [](const Event& a, const Event& b) {
      return a.first < b.first || (a.first == b.first && a.second < b.second);
    });
  });
}

[[gnu::noinline]] void swapRows(std::vector<Numbers>& a, int i, int j) { a[i].swap(a[j]); }

TEST(Outcomes, AnExchangeOfRowsAtAZeroPivotIsNone) {
  const auto determinant = [](double corner) {
    std::vector<Numbers> a{{corner, 1, 2}, {3, 1, 1}, {1, 1, 5}};
    double product = 1;
    for (int k = 0; k < size - 1; ++k) {
      if (a[k][k] == 0) {
        int pivot = k + 1;
        while (pivot < size - 1 && a[pivot][k] == 0) ++pivot;
        swapRows(a, k, pivot);
        product = -product;
      }
      product *= a[k][k];
      for (int i = k + 1; i < 3; ++i) {
        const double factor = a[i][k] / a[k][k];
        for (int j = k; j < 3; ++j) a[i][j] -= factor * a[k][j];
      }
    }
    return product;
  };
  expectSlopeNear(determinant, 4, 0, 1e-14);
}

[[gnu::noinline]] double logOfSum(const Numbers& logs) {
  double sum = 0;
  for (const double each : logs) sum += std::exp(each);
  return std::log(sum);
}

TEST(Outcomes, ANumberThatStandsForInfinityStaysThat) {
  const auto f = [](double x) {
    constexpr double kNever = -std::numeric_limits<double>::infinity();
    const Numbers logs{std::log(size - 4.0) + x, 2 * x};
    return logs[0] == kNever ? logs[1] : logOfSum(logs);
  };
  expectSlope(f, 2);
}

}  // namespace
