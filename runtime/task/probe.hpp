// What a task keeps of the sweeps that judge a run's shortcuts (task/shortcuts.cpp).
#pragma once

#include <atomic>
#include <random>

#include "alloc/caller_memory.hpp"
#include "revenant/detail/abi.hpp"
#include "task/idle_loops.hpp"
#include "task/site_set.hpp"

namespace revenant::detail {

struct Probe {
  bool isDone = false;
  // The shortcut that is named when an input is refused.
  const Site* site = nullptr;
  std::minstd_rand weights;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in each run.
  // What the probe of a recorded run, and its reference, left in the caller's memory.
  CallerMemory adjoints, reference;
  // The function for which poison last failed to spare a probe. It outlasts the run.
  decltype(Twins::reverse) lastUnspared = nullptr;
  // What the last probe may give to an input of size 1, besides its reference.
  double allowance = 0;
  // A tangent's, or negative until that is needed.
  std::atomic<double> relativeDirection = -1;
  // Those of the root task count.
  IdleLoops idleLoops;
  // So do its steep steps that tilted sweeps have met (task/infinities.cpp).
  SiteSet steep;
  std::atomic<bool> isAnyHidden = false;
  // A loop that is known to have moved, which spares the lock.
  const Site* lastMoved = nullptr;

  [[nodiscard]] bool reaches(double input, double probed, double noise) const;
  void refuseIfReached(const void* input, Plane plane);

  void endRun() noexcept {
    isDone = false;
    relativeDirection.store(-1, std::memory_order_relaxed);
    idleLoops.clear();
    steep.clear();
    isAnyHidden.store(false, std::memory_order_relaxed);
    lastMoved = nullptr;
    adjoints.reset();
    reference.reset();
  }
};

}  // namespace revenant::detail
