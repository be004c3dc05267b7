// A thread that was running before the run passes no derivative on, whatever form the number has.
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <iostream>
#include <revenant/revenant.hpp>
#include <string>
#include <thread>

#include "errors.hpp"

namespace {

// It does its one job each time that it is asked to.
template <class Job>
class Worker {
 public:
  explicit Worker(Job job) : job_(job) {}
  ~Worker() {
    stops_ = true;
    thread_.join();
  }
  void run() {
    for (isAsked_ = true; isAsked_;) std::this_thread::yield();
  }

 private:
  Job job_;
  std::atomic<bool> isAsked_ = false, stops_ = false;
  std::thread thread_{[this] {
    for (; !stops_; std::this_thread::yield()) {
      if (!isAsked_) continue;
      job_();
      isAsked_ = false;
    }
  }};
};

TEST(OtherThreads, MayUseANumbersBits) {
  double given = 0;
  std::uint64_t bits = 0;
  Worker doubles([&] { bits = std::bit_cast<std::uint64_t>(2 * given); });
  expectRefusal([&](double x) { return given = x, doubles.run(), std::bit_cast<double>(bits); },
                "another thread");
  double copied = 0;
  Worker copies([&] {
    for (std::size_t k = 0; k < sizeof given; ++k)
      reinterpret_cast<char*>(&copied)[k] = reinterpret_cast<const char*>(&given)[k];
  });
  expectRefusal([&](double x) { return given = x, copies.run(), copied; }, "another thread");
}

TEST(OtherThreads, MayUseText) {
  double number = 0;
  std::string text;
  Worker prints([&] { text = std::to_string(2 * number); });
  const auto parsesItsText = [&](double given) {
    return number = given, prints.run(), std::stod(text);
  };
  expectRefusal(parsesItsText, "output by another thread");
  expectSlope([&](double x) { return x * parsesItsText(4); }, 8);
  Worker parses([&] { number = 2 * std::stod(text); });
  expectRefusal([&](double x) { return text = std::to_string(x), parses.run(), number; },
                "another thread");
}

TEST(OtherThreads, MayReadAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  double doubled = 0;
  Worker reads([&] {
    double number = 0;
    if (read(ends[0], &number, sizeof number) > 0) doubled = 2 * number;
  });
  const auto f = [&](double x) {
    if (write(ends[1], &x, sizeof x) > 0) reads.run();
    return doubled;
  };
  expectRefusal(f, "another thread");
  for (const int end : ends) close(end);
}

TEST(OtherThreads, MayShowProgressWhileTheRunParses) {
  double residual = 0;
  std::string setting = "2";
  Worker shows([&] { std::cout << "residual " << residual << setting << '\n'; });
  expectSlope([&](double x) { return residual = x, shows.run(), residual * std::stod(setting); },
              2);
}

TEST(OtherThreads, MayBeJoinedByTheRun) {
  double number = 0;
  std::atomic<bool> isAsked = false;
  std::thread worker([&] {
    while (!isAsked) std::this_thread::yield();
    number *= 2;
  });
  const auto f = [&](double x) { return number = x, isAsked = true, worker.join(), number; };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, 1.5); }), "another thread");
}

}  // namespace
