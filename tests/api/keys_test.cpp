// Tables and caches that find a number equal to their key, though it has another slope.
#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iomanip>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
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

[[gnu::noinline]] bool byBytesOfEach(const Numbers& a, const Numbers& b) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    // NOLINTNEXTLINE(*-memory-comparison, cert-*)
    if (std::memcmp(&a[k], &b[k], sizeof(double)) != 0) return false;
  }
  return true;
}

[[gnu::noinline]] std::uint64_t bitsAt(const double& x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof x);
  return bits;
}

bool byBits(const Numbers& a, const Numbers& b) { return bitsAt(a[2]) == bitsAt(b[2]); }

std::string bytesOf(const Numbers& x) {
  return {reinterpret_cast<const char*>(x.data()), x.size() * sizeof(double)};
}

bool byString(const Numbers& a, const Numbers& b) { return bytesOf(a) == bytesOf(b); }

TEST(Keys, SoIsOneThatComparesBytes) {
  checkCacheOfLastPoint<byBytesOfEach>();
  checkCacheOfLastPoint<byBits>();
  checkCacheOfLastPoint<byString>();
}

auto eigenOf(const Numbers& x) { return Eigen::VectorXd::Map(x.data(), size); }

bool byDistance(const Numbers& a, const Numbers& b) {
  return (eigenOf(a) - eigenOf(b)).norm() < 1e-12;
}
bool byApproximation(const Numbers& a, const Numbers& b) { return eigenOf(a).isApprox(eigenOf(b)); }
bool byDifference(const Numbers& a, const Numbers& b) { return (eigenOf(a) - eigenOf(b)).isZero(); }
bool byRanges(const Numbers& a, const Numbers& b) { return std::ranges::equal(a, b); }

bool byMismatch(const Numbers& a, const Numbers& b) {
  return std::mismatch(a.begin(), a.end(), b.begin()).first == a.end();
}

bool byTolerance(const Numbers& a, const Numbers& b) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    if (std::abs(a[k] - b[k]) > 1e-12) return false;
  }
  return true;
}

bool byFloats(const Numbers& a, const Numbers& b) {
  const std::vector<float> first(a.begin(), a.end());
  const std::vector<float> second(b.begin(), b.end());
  // NOLINTNEXTLINE(*-memory-comparison, cert-*)
  return std::memcmp(first.data(), second.data(), a.size() * sizeof(float)) == 0;
}

TEST(Keys, SoIsOneWithAToleranceOrAnotherAlgorithm) {
  checkCacheOfLastPoint<byDistance>();
  checkCacheOfLastPoint<byApproximation>();
  checkCacheOfLastPoint<byDifference>();
  checkCacheOfLastPoint<byRanges>();
  checkCacheOfLastPoint<byMismatch>();
  checkCacheOfLastPoint<byTolerance>();
  checkCacheOfLastPoint<byFloats>();
}

// It was filled for 3.
struct Square {
  Numbers last{3, 3};
  Numbers factors{2, 1};
  double known = 9;
  bool isValid = true;

  template <class AreEqual>
  [[nodiscard, gnu::noinline]] double by(double x, AreEqual areEqual) const {
    if (areEqual(x, last[0])) return known;
    return x * x;
  }
  [[nodiscard, gnu::noinline]] double ifValid(double x) const {
    if (x == last[0] && size > 0 && isValid) return known;
    return x * x;
  }
  [[nodiscard, gnu::noinline]] double withFactor(double x) const {
    if (x == last[0]) return known;
    return x * x * factors[1];
  }
};

TEST(Keys, ACacheOfOneNumberIsRefusedHoweverItCompares) {
  const Square square;
  const auto check = [](auto f, std::source_location test = std::source_location::current()) {
    expectRefusal(f, "cannot differentiate a", 3, test);
    expectSlope(f, 4, 2, test);
  };
  const auto by = [&](auto areEqual) {
    return [&square, areEqual](double x) { return square.by(x, areEqual); };
  };
  using Either = std::variant<int, double>;
  check([&](double x) { return square.ifValid(x); });
  check([&](double x) { return square.withFactor(x); });
  check(by([](double a, double b) { return a <= b && a >= b; }));
  check(by([](double a, double b) { return !std::islessgreater(a, b); }));
  check(by([](double a, double b) { return a / b == 1; }));
  check(by([](double a, double b) { return static_cast<float>(a) == static_cast<float>(b); }));
  check(by([](double a, double b) { return (a - b) * (a - b) < 1e-24; }));
  check(by([](double a, double b) { return Either(a) == Either(b); }));
  check(by([&](double a, double) {
    return std::binary_search(square.last.begin(), square.last.end(), a);
  }));
  check(by([](double a, double b) {
    return std::abs(std::bit_cast<std::int64_t>(a) - std::bit_cast<std::int64_t>(b)) <= 4;
  }));
}

std::size_t standardHashOf(double x) { return std::hash<double>()(x); }
std::size_t hashOfBytes(double x) { return std::hash<std::string>()(bytesOf({1, x})); }

std::size_t ownHashOf(double x) {
  std::size_t hash = 14695981039346656037U;
  for (const char each : bytesOf({1, x}))
    hash = (hash ^ static_cast<unsigned char>(each)) * 1099511628211U;
  return hash;
}

std::size_t combinedHashOf(double x) {
  std::size_t hash = 0;
  for (const double each : Numbers(size, x)) hash = 31 * hash + std::bit_cast<std::size_t>(each);
  return hash;
}

std::string textOf(double x) { return "x=" + std::to_string(x); }

std::string streamed(double x) {
  std::ostringstream text;
  text << std::setprecision(17) << x << ',' << size;
  return text.str();
}

template <auto keyOf>
void checkCachesFromBeforeTheRun(const char* cause) {
  SCOPED_TRACE(std::source_location::current().function_name());
  using Key = decltype(keyOf(0));
  const auto check = [&](auto square) {
    square(3);
    expectRefusal(square, cause, 3);
    expectSlope([&](double x) { return x * square(revenant::stop_gradient(x)); }, 9, 3);
  };
  const auto checkMap = [&](auto known) {
    check([&](double x) { return known.try_emplace(keyOf(x), x * x).first->second; });
  };
  checkMap(std::map<Key, double>());
  checkMap(std::unordered_map<Key, double>());
  Key last{};
  double known = 0;
  check([&](double x) {
    const Key key = keyOf(x);
    if (key != last) known = x * x;
    last = key;
    return known;
  });
}

TEST(Keys, AHashOrTheTextOfANumberMayNotStandForIt) {
  checkCachesFromBeforeTheRun<standardHashOf>("a hash that is used as a key");
  checkCachesFromBeforeTheRun<hashOfBytes>("a hash that is used as a key");
  checkCachesFromBeforeTheRun<ownHashOf>("a hash that is used as a key");
  checkCachesFromBeforeTheRun<combinedHashOf>("a hash that is used as a key");
  checkCachesFromBeforeTheRun<textOf>("text that is found as a key");
  checkCachesFromBeforeTheRun<streamed>("text that is found as a key");
}

template <auto HashOf>
void checkHashThatIsKept() {
  struct Cache {
    std::size_t last = HashOf(1.0), wanted = 0;

    [[gnu::noinline]] void want(double x) { wanted = HashOf(x); }
    [[nodiscard, gnu::noinline]] bool has() const { return wanted == last; }
  } cache;
  expectRefusal([&](double x) { return cache.want(x), cache.has() ? 3 : 3 * x; },
                "a hash that is used as a key", 1);
}

TEST(Keys, NorMayOneThatIsStoredBeforeItIsCompared) {
  checkHashThatIsKept<standardHashOf>();
  checkHashThatIsKept<ownHashOf>();
}

TEST(Keys, AHashMayComeBeforeTheNumber) {
  struct Entry {
    std::size_t hash;
    double key, square;
  };
  const auto f = [](double a) {
    std::vector<Entry> table(size);
    double sum = 0;
    for (const double x : {a, 3 * a - 2, a}) {
      const std::size_t hash = std::hash<double>()(x);
      Entry& entry = table[hash % table.size()];
      if (entry.hash != hash || entry.key != x) entry = {hash, x, x * x};
      sum += entry.square;
    }
    return sum;
  };
  expectSlope(f, 32, 2);
  expectRefusal(f, "cannot differentiate", 1);
}

TEST(Keys, ANameThatEndsInADigitIsNoNumber) {
  std::map<std::string, double> settings{{"x1", 2}, {"dt_1", 1}};
  std::string log;
  const auto f = [&](double x) {
    log = textOf(x);
    return x * settings.at("x1") * settings.at("dt_1");
  };
  expectSlope(f, 2, 1);
}

using Parts = std::pair<double, double>;

template <auto areEquivalent>
double sumOfLastRemembered(double a) {
  Parts last;
  double kept = 0;
  double sum = 0;
  for (int k = 0; k < size; ++k) {
    const Parts key{1, k == 0 ? a : 3 * a - 2};
    if (k == 0 || !areEquivalent(key, last)) {
      last = key;
      kept = key.second * key.second;
    }
    sum += kept;
  }
  return sum;
}

TEST(Keys, OfPartsAreFoundByTwoOrderings) {
  constexpr auto byOperator = [](const Parts& a, const Parts& b) { return !(a < b) && !(b < a); };
  constexpr auto byComparator = [](const Parts& a, const Parts& b) {
    const std::less<> comesFirst;
    return !comesFirst(a, b) && !comesFirst(b, a);
  };
  for (auto* f : {sumOfLastRemembered<+byOperator>, sumOfLastRemembered<+byComparator>}) {
    expectRefusal(f, kCause, 1);
    expectSlope(f, 76, 2);
  }
}

TEST(Keys, OfPartsAreFoundAfterALowerBound) {
  const auto f = [](double a) {
    std::map<Parts, double> known;
    double sum = 0;
    for (const double x : {a, 3 * a - 2, a}) {
      const Parts key{1, x};
      auto place = known.lower_bound(key);
      if (place == known.end() || key < place->first) place = known.emplace_hint(place, key, x * x);
      sum += place->second;
    }
    return sum;
  };
  expectRefusal(f, kCause, 1);
  expectSlope(f, 32, 2);
}

TEST(Keys, AreNoTiesThatASortBreaks) {
  const auto f = [](double a) {
    using Entry = std::pair<Point, int>;
    std::vector<Entry> entries{{{1, a}, 1}, {{1, 3 * a - 2}, 0}};
    std::sort(entries.begin(), entries.end(), [](const Entry& one, const Entry& other) {
      if (one.first < other.first) return true;
      if (other.first < one.first) return false;
      return one.second < other.second;
    });
    return entries[0].first.y + entries[1].first.y;
  };
  expectSlope(f, 4, 1);
}

}  // namespace
