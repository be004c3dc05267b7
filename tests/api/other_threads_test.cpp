// A thread that was running before the run passes no derivative on, whatever form the number has.
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <functional>
#include <iostream>
#include <mutex>
#include <revenant/revenant.hpp>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Vector = std::vector<double>;

// Started before any run, and never woken.
class PollingWorker {
 public:
  ~PollingWorker() {
    stops_ = true;
    thread_.join();
  }
  void run(const std::function<void()>& job) {
    job_ = &job;
    while (job_ != nullptr) std::this_thread::yield();
  }

 private:
  std::atomic<const std::function<void()>*> job_ = nullptr;
  std::atomic<bool> stops_ = false;
  std::thread thread_{[this] {
    for (; !stops_; std::this_thread::yield()) {
      if (job_ == nullptr) continue;
      (*job_)();
      job_ = nullptr;
    }
  }};
};

TEST(OtherThreads, MayPoll) {
  PollingWorker worker;
  const auto computes = [&](double x) {
    double square = 0;
    worker.run([&] { square = x * x; });
    return square + x;
  };
  expectRefusal(computes, __LINE__ - 3, "another thread");
  const auto overwrites = [&](double x) {
    Vector values = {x, 4};
    worker.run([&] { values[0] = 1; });
    return values[0] + x;
  };
  expectRefusal(overwrites, __LINE__ - 3, "another thread");
}

[[gnu::target_clones("avx2", "default")]] void squareInPlace(double& number) { number *= number; }

TEST(OtherThreads, MayCallAVersionedFunction) {
  PollingWorker worker;
  expectRefusal([&](double x) { return worker.run([&] { squareInPlace(x); }), x; },
                "another thread");
}

TEST(OtherThreads, MayLoadConstantsOrShowProgress) {
  PollingWorker worker;
  const auto loads = [&](double x) {
    Vector values = {x, 4};
    worker.run([&] { values[1] *= 2; });
    return values[0] * values[1];
  };
  expectSlope(loads, 8);
  double shown = 0;
  const auto monitors = [&](double x) {
    const Vector values = {x, 4};
    worker.run([&] { shown = values[0]; });
    return values[0] * values[1];
  };
  expectSlope(monitors, 4);
  EXPECT_EQ(shown, 1.5);
}

TEST(OtherThreads, MayPollUnderALock) {
  std::mutex mutex;
  enum class Stage : std::uint8_t { Idle, Asked, Stopped } stage = Stage::Idle;
  double number = 0;
  std::thread worker([&] {
    for (;; std::this_thread::yield()) {
      const std::scoped_lock lock(mutex);
      if (stage == Stage::Stopped) return;
      if (std::exchange(stage, Stage::Idle) == Stage::Asked) number *= 2;
    }
  });
  const auto f = [&](double x) {
    std::unique_lock lock(mutex);
    number = x;
    for (stage = Stage::Asked; stage == Stage::Asked; lock.lock()) {
      lock.unlock();
      std::this_thread::yield();
    }
    return number;
  };
  expectRefusal(f, __LINE__ - 12, "another thread");
  mutex.lock();
  stage = Stage::Stopped;
  mutex.unlock();
  worker.join();
}

TEST(OtherThreads, MayUseANumbersBits) {
  PollingWorker worker;
  double given = 0;
  std::uint64_t bits = 0;
  const auto doubles = [&] { bits = std::bit_cast<std::uint64_t>(2 * given); };
  expectRefusal(
      [&](double x) { return given = x, worker.run(doubles), std::bit_cast<double>(bits); },
      "another thread");
  double copied = 0;
  const auto copies = [&] {
    for (std::size_t k = 0; k < sizeof given; ++k)
      reinterpret_cast<char*>(&copied)[k] = reinterpret_cast<const char*>(&given)[k];
  };
  expectRefusal([&](double x) { return given = x, worker.run(copies), copied; }, "another thread");
}

TEST(OtherThreads, MayUseText) {
  PollingWorker worker;
  double number = 0;
  std::string text;
  const auto prints = [&] { text = std::to_string(2 * number); };
  const auto parsesItsText = [&](double given) {
    return number = given, worker.run(prints), std::stod(text);
  };
  expectRefusal(parsesItsText, "output by another thread");
  expectSlope([&](double x) { return x * parsesItsText(4); }, 8);
  const auto parses = [&] { number = 2 * std::stod(text); };
  expectRefusal([&](double x) { return text = std::to_string(x), worker.run(parses), number; },
                "another thread");
}

TEST(OtherThreads, MayReadAPipe) {
  PollingWorker worker;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  double doubled = 0;
  const auto reads = [&] {
    double number = 0;
    if (read(ends[0], &number, sizeof number) > 0) doubled = 2 * number;
  };
  const auto f = [&](double x) {
    if (write(ends[1], &x, sizeof x) > 0) worker.run(reads);
    return doubled;
  };
  expectRefusal(f, "another thread");
  for (const int end : ends) close(end);
}

TEST(OtherThreads, MayShowProgressWhileTheRunParses) {
  PollingWorker worker;
  double residual = 0;
  std::string setting = "2";
  const auto shows = [&] { std::cout << "residual " << residual << setting << '\n'; };
  expectSlope(
      [&](double x) { return residual = x, worker.run(shows), residual * std::stod(setting); }, 2);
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
