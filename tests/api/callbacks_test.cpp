// Streams' buffers, and the functions that the C and C++ libraries' compiled code calls back.
#include <gtest/gtest.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <functional>
#include <locale>
#include <memory_resource>
#include <mutex>
#include <revenant/revenant.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "errors.hpp"
#include "number_bytes.hpp"

namespace {

struct View : std::streambuf {
  explicit View(double& number) { setg(bytesOf(number), bytesOf(number), bytesOf(number) + 8); }
};

double readFrom(std::istream&& stream) {
  double number = 0;
  stream.read(bytesOf(number), sizeof number);
  return number;
}

TEST(Callbacks, BytesThatReachAStream) {
  const std::string copies = "copies the bytes";
  expectRefusal([](double x) { return readFrom(std::istringstream(std::string(bytesOf(x), 8))); },
                copies);
  const auto views = [](double x) {
    View view(x);
    return readFrom(std::istream(&view));
  };
  expectRefusal(views, copies);
  const auto lends = [](double x) {
    std::stringstream stream;
    stream.rdbuf()->pubsetbuf(bytesOf(x), sizeof x);
    return readFrom(std::move(stream));
  };
  expectRefusal(lends, copies);
  const auto inserts = [](double x) {
    std::stringstream stream;
    stream << std::string_view(bytesOf(x), sizeof x);
    return readFrom(std::move(stream));
  };
  expectRefusal(inserts, copies);
  const auto putsEach = [](double x) {
    std::stringstream stream;
    for (std::size_t k = 0; k < sizeof x; ++k) stream.put(bytesOf(x)[k]);
    return readFrom(std::move(stream));
  };
  expectRefusal(putsEach, copies);
}

// Each character that it is given costs `price`.
struct Meter : std::streambuf {
  explicit Meter(double each) : price(each) {}
  int overflow(int character) override { return total += price, character; }
  double price, total = 0;
};

struct Budget : std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t) override {
    return left /= 2, operator new(bytes);
  }
  void do_deallocate(void* block, std::size_t, std::size_t) override { operator delete(block); }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
  double left = 0;
};

struct Doubler {
  ~Doubler() { *number *= 2; }
  double* number;
};

TEST(Callbacks, NumbersThatItsCallbacksWrite) {
  const std::string callsBack = "the C++ library calls back";
  const auto metering = [](bool usesTotal) {
    return [=](double x) {
      Meter meter(x);
      std::ostream(&meter) << "text";
      return usesTotal ? meter.total : 2 * meter.price;
    };
  };
  expectRefusal(metering(true), callsBack);
  expectSlope(metering(false), 2);
  const auto allocates = [](double x) {
    Budget budget;
    budget.left = x;
    std::pmr::monotonic_buffer_resource arena(&budget);
    const std::pmr::vector<int> counts(4, &arena);
    return budget.left;
  };
  expectRefusal(allocates, callsBack);
  const auto throws = [](double x) {
    try {
      throw Doubler{&x};
    } catch (const Doubler&) {  // NOLINT(bugprone-empty-catch): leaving it runs the destructor.
    }
    return x;
  };
  expectRefusal(throws, callsBack);
}

double tally = 0;

struct Counting : std::numpunct<char> {
  [[nodiscard]] char do_decimal_point() const override { return tally *= 2, '.'; }
};

TEST(Callbacks, OfFacetsEventsAndCookies) {
  const auto after = [](auto action) {
    return [=](double x) { return tally = x, action(), tally; };
  };
  const auto formats = [] {
    std::ostringstream text;
    text.imbue(std::locale(std::locale::classic(), new Counting));
    text << 0.5;
  };
  expectRefusal(after(formats), "calls back");
  const auto ends = [] {
    std::ostringstream().register_callback([](std::ios::event, std::ios_base&, int) { tally *= 2; },
                                           0);
  };
  expectRefusal(after(ends), "calls back");
  const auto writes = [](void*, const char*, std::size_t bytes) -> ssize_t {
    return tally *= 2, static_cast<ssize_t>(bytes);
  };
  std::FILE* file = fopencookie(nullptr, "w", {nullptr, writes, nullptr, nullptr});
  expectRefusal(after([=] { std::fputs("text", file), std::fflush(file); }), "calls back");
  std::fclose(file);
}

// It takes its gradients outside any run.
class Differentiating : public std::streambuf {
 public:
  double slope = 0;

 protected:
  int overflow(int letter) override {
    slope = revenant::gradient([](double x) { return x * x; }, 1.0 * letter).gradient;
    return letter;
  }
};

TEST(Callbacks, MayTakeAGradient) {
  Differentiating buffer;
  std::ostream(&buffer).put(7);
  EXPECT_EQ(buffer.slope, 14);
}

TEST(Callbacks, ASignalsHandler) {
  const auto before = std::signal(SIGUSR1, [](int) { tally *= 2; });
  expectRefusal([](double x) { return tally = x, std::raise(SIGUSR1), tally; }, "'raise'");
  std::signal(SIGUSR1, before);
}

struct Copier {
  struct Pair {
    double first, second;
  };
  ~Copier() { *to = *from; }
  Pair *to, *from;
};

TEST(Callbacks, NumbersThatACallbackCopiesAsABlock) {
  const auto throws = [](double x) {
    std::vector<Copier::Pair> pairs{{0, 0}, {x, x}};
    try {
      throw Copier{pairs.data(), &pairs[1]};
    } catch (const Copier&) {  // NOLINT(bugprone-empty-catch): leaving it runs the destructor.
    }
    return pairs[0].second;
  };
  expectRefusal(throws, "the C++ library calls back");
}

// It leaves its work to a function that it is given.
struct Relay : std::streambuf {
  explicit Relay(std::function<void(char*)> action) : work(std::move(action)) {}
  int overflow(int character) override { return work(buffer.data()), character; }
  int underflow() override {
    work(buffer.data());
    setg(buffer.data(), buffer.data(), buffer.data() + buffer.size());
    return static_cast<unsigned char>(buffer.front());
  }
  std::function<void(char*)> work;
  std::array<char, sizeof(double)> buffer{};
};

TEST(Callbacks, NumbersThatACallbackWritesThroughAPointer) {
  const auto doubling = [](bool usesIt) {
    return [=](double x) {
      double number = x;
      Relay relay([&](char*) { number *= 2; });
      std::ostream(&relay) << "c";
      return usesIt ? number : x;
    };
  };
  expectRefusal(doubling(true), "the C++ library calls back");
  expectSlope(doubling(false), 1);
}

struct LateView : std::streambuf {
  explicit LateView(double& number) : first(bytesOf(number)) {}
  int underflow() override {
    return setg(first, first, first + 8), static_cast<unsigned char>(*first);
  }
  char* first;
};

TEST(Callbacks, BytesThatACallbackMoves) {
  const std::string copies = "a copy of bytes by a function that the C++ library calls back";
  const auto reading = [](bool isActive, bool isWhole, std::size_t steps) {
    return [=](double x) {
      std::vector<double> numbers{4, x};
      const char* from = bytesOf(numbers[isActive ? 1 : 0]);
      Relay relay([=](char* to) {
        if (isWhole) std::memcpy(to, from, sizeof x);
        for (std::size_t k = 0; !isWhole && k < sizeof x; ++k) to[k] = from[k];
      });
      std::istream stream(&relay);
      double read = x;
      const auto step = [&](std::size_t) { stream.read(bytesOf(read), sizeof read); };
      if (steps == 0) step(0);
      revenant::checkpointed_for(steps, revenant::Snapshots{1}, step);
      return read * numbers[1];
    };
  };
  for (const bool isWhole : {false, true}) {
    for (const std::size_t steps : {0, 3}) {
      expectRefusal(reading(true, isWhole, steps), copies);
      expectSlope(reading(false, isWhole, steps), 4);
    }
  }
  const auto thenThrows = [](double x) {
    double copy = 0;
    Relay relay([&](char*) {
      std::memcpy(&copy, &x, sizeof x);
      throw std::runtime_error("full");
    });
    std::ostream stream(&relay);
    stream.exceptions(std::ios::badbit);
    try {
      stream.put('c');
    } catch (const std::runtime_error&) {
      return copy;
    }
    return x;
  };
  expectRefusal(thenThrows, copies);
  const auto lends = [](double x) {
    LateView view(x);
    return readFrom(std::istream(&view));
  };
  expectRefusal(lends, copies);
}

TEST(Callbacks, CallOnceInCheckpointedSteps) {
  const auto squaresOnce = [](double x) {
    std::once_flag once;
    revenant::checkpointed_for(5, revenant::Snapshots{2}, [&](std::size_t step) {
      if (step > 0) std::call_once(once, [&] { x *= x; });
      x *= 2;
    });
    return x;
  };
  expectSlope(squaresOnce, 64 * 2 * 1.5);
}

}  // namespace
