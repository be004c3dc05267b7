// Tables and caches that find a number equal to their key, though it has another slope.
#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

constexpr const char* kCause = "a key that is found";

// The plain program cannot know this.
volatile int size = 4;

template <class Map>
double sumOfRemembered(double a, double b) {
  Map known;
  double sum = 0;
  for (const double x : {a, b, a}) {
    const auto found = known.find(x);
    sum += found != known.end() ? found->second : known[x] = x * x;
  }
  return sum;
}

TEST(Keys, OneMayBeFoundOnlyForANumberWithItsSlope) {
  for (auto* sum : {sumOfRemembered<std::map<double, double>>,
                    sumOfRemembered<std::unordered_map<double, double>>}) {
    const auto f = [&](double x) { return sum(x, 3 * x - 2); };
    expectRefusal(f, kCause, 1);
    expectSlope(f, 32, 2);
  }
}

struct Point {
  double x, y;
  auto operator<=>(const Point&) const = default;
};

struct HashOfPoint {
  std::size_t operator()(const Point& point) const { return std::hash<double>()(point.y); }
};

struct OrderOfPoints {
  [[gnu::noinline]] bool operator()(const Point& a, const Point& b) const {
    return a.x != b.x ? a.x < b.x : a.y < b.y;
  }
};

template <class Map, class MakeKey>
void checkKeyOfParts(MakeKey keyOf) {
  SCOPED_TRACE(std::source_location::current().function_name());
  const auto f = [&](double a) {
    Map known;
    double sum = 0;
    for (const double x : {a, 3 * a - 2, a}) {
      const auto key = keyOf(x);
      if (known.find(key) == known.end()) known[key] = x * x;
      sum += known.at(key);
    }
    return sum;
  };
  expectRefusal(f, kCause, 1);
  expectSlope(f, 32, 2);
}

TEST(Keys, OneMayHaveSeveralPartsOrBeBits) {
  const auto pointOf = [](double x) { return Point{static_cast<double>(size), x}; };
  checkKeyOfParts<std::map<Point, double>>(pointOf);
  checkKeyOfParts<std::map<Point, double, OrderOfPoints>>(pointOf);
  checkKeyOfParts<std::unordered_map<Point, double, HashOfPoint>>(pointOf);
  checkKeyOfParts<std::map<std::pair<double, int>, double>>(
      [](double x) { return std::pair{x, +size}; });
  checkKeyOfParts<std::map<Numbers, double>>([](double x) { return Numbers{1, x, 2}; });
  checkKeyOfParts<std::map<std::uint64_t, double>>(
      [](double x) { return std::bit_cast<std::uint64_t>(x); });
}

TEST(Keys, APartMayBeEqualWithoutTheRest) {
  const auto f = [](double a) {
    std::map<std::pair<double, int>, double> events;
    for (int k = size; k > 0; --k) events[{a * k, k}] = a;
    double sum = 0;
    for (int k = size; k > 0; --k) sum += events.at({a * k, k});
    return sum;
  };
  expectSlope(f, 4, 0);
}

TEST(Keys, AKnotThatIsFoundHasNoSlope) {
  const auto twice = [](double x) {
    const Numbers knots{0, 1, static_cast<double>(size)};
    const auto found = std::find(knots.begin(), knots.end(), x);
    return found != knots.end() ? 2 * *found : 2 * x;
  };
  expectRefusal(twice, kCause, 1);
  expectSlope(twice, 2);
}

bool byOperator(const Numbers& a, const Numbers& b) { return a == b; }

bool byBytes(const Numbers& a, const Numbers& b) {
  return std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) ==
         0;  // NOLINT(*-memory-comparison, cert-*)
}

bool byLoop(const Numbers& a, const Numbers& b) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    if (a[k] != b[k]) return false;
  }
  return true;
}

bool byEigen(const Numbers& a, const Numbers& b) {
  return Eigen::VectorXd::Map(a.data(), size) == Eigen::VectorXd::Map(b.data(), size);
}

// As an optimiser's objective does, which is asked for its value and then for its gradient.
template <bool (*areEqual)(const Numbers&, const Numbers&)>
void checkCacheOfLastPoint() {
  SCOPED_TRACE(std::source_location::current().function_name());
  Numbers last(size);
  double known = 0;
  const auto f = [&](double a) {
    Numbers x(size, 1);
    x[2] = a;
    if (!areEqual(x, last)) known = x[1] * x[2] * x[2];
    last = x;
    return known;
  };
  f(3);
  expectRefusal(f, kCause, 3);
  const auto anew = [&](double a) {
    last.assign(size, 0);
    return f(a) + f(a);
  };
  expectSlope(anew, 12, 3);
}

TEST(Keys, ACacheOfTheLastPointIsRefusedIfItIsFromBeforeTheRun) {
  checkCacheOfLastPoint<byOperator>();
  checkCacheOfLastPoint<byBytes>();
  checkCacheOfLastPoint<byLoop>();
  checkCacheOfLastPoint<byEigen>();
}

}  // namespace
