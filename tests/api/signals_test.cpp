// A handler that a timer calls in the middle of a run passes no derivative on.
#include <gtest/gtest.h>
#include <sys/time.h>

#include <atomic>
#include <csignal>
#include <revenant/revenant.hpp>

#include "errors.hpp"

namespace {

std::atomic<double> given = 0;
std::atomic<double> squared = 0;
std::atomic<int> ticks = 0;

void count(int /*signal*/) { ++ticks; }

void square(int /*signal*/, siginfo_t* /*cause*/, void* /*context*/) {
  squared = given * given;
  ++ticks;
}

double afterTwoTicks(double x) {
  given = x;
  for (const int start = ticks; ticks < start + 2;) {
  }
  return squared + 3 * x;
}

class Signals : public testing::Test {
 protected:
  static void tickEvery(suseconds_t microseconds) {
    const itimerval timer{{0, microseconds}, {0, microseconds}};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }
  void TearDown() override { tickEvery(0); }
};

TEST_F(Signals, AHandlerThatComputesANumberIsRefused) {
  struct sigaction action{};
  action.sa_sigaction = square;
  action.sa_flags = SA_SIGINFO;
  ASSERT_EQ(sigaction(SIGALRM, &action, nullptr), 0);
  tickEvery(1000);
  expectRefusal(afterTwoTicks, "a signal's handler");
  tickEvery(0);
  expectSlope([](double x) { return x * x; }, 3);
}

TEST_F(Signals, AHandlerMayCount) {
  std::signal(SIGALRM, count);
  tickEvery(1000);
  expectSlope(afterTwoTicks, 3);
}

}  // namespace
