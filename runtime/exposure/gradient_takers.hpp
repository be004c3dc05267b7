// Functions that can take a gradient. A library holds pointers to them, as a test framework does,
// but seldom calls one back during a run, since gradients do not nest. So a search skips them for
// as long as no thread but the run's has entered one.
#pragma once

#include <pthread.h>

#include <atomic>

namespace revenant::detail {

class GradientTakers {
 public:
  static void enter() {
    const pthread_t self = pthread_self();
    pthread_t before = entered_.load();
    if (before == self || before == kSeveral) return;
    if (before != kNone || !entered_.compare_exchange_strong(before, self)) entered_ = kSeveral;
  }

  static bool haveRunOnlyOn(pthread_t thread) {
    const pthread_t entered = entered_.load();
    return entered == kNone || entered == thread;
  }

 private:
  // glibc's pthread_t is an address.
  static constexpr pthread_t kNone = 0, kSeveral = 1;
  static inline constinit std::atomic<pthread_t> entered_ = kNone;
};

}  // namespace revenant::detail
