// What a task keeps of the sweeps that judge a run's shortcuts (task/prober.hpp).
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <atomic>
#include <cmath>
#include <random>
#include <vector>

#include "alloc/caller_memory.hpp"
#include "revenant/detail/abi.hpp"
#include "task/cancellations.hpp"
#include "task/idle_loops.hpp"
#include "task/site_set.hpp"
#include "task/step_sizes.hpp"

namespace revenant::detail {

inline constexpr unsigned kLeastWeight = 1U << 15;

inline double numberAt(const void* first, std::size_t index, Plane plane) {
  return plane == Plane::Doubles ? static_cast<const double*>(first)[index]
                                 : static_cast<const float*>(first)[index];
}

inline double sizeOfInput(double input) { return input != 0 ? std::abs(input) : 1; }

// At an optimum the gradient is no measure of anything, and this stands for it.
inline double leastGradient(double value) { return 1e-3 * std::abs(value); }

inline double adjointIn(CallerMemory& kept, const void* input, Plane plane) {
  const std::uintptr_t address = addressOf(input);
  return kept.hasStorage(address, plane) ? numberAt(kept.storage(address, plane), 0, plane) : 0;
}

inline bool reaches(double input, double probed, double noise, double allowance) {
  return exceeds(probed, std::abs(noise) + allowance / sizeOfInput(input));
}

struct Probe {
  std::atomic<bool> isDone = false;
  // The shortcut that is named when an input is refused.
  const Site* site = nullptr;
  std::minstd_rand weights;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in each run.
  // What they are multiplied by, and the seed of a gradient.
  double scale = 1;
  // That of the shortcut which was last seeded.
  std::atomic<double> tolerance = 0;
  // No other task has drawn any, so the next probe can have the same.
  std::atomic<bool> isRepeatable = true;
  // In the last run of this function, a shortcut was *noisy* if its probe reached an input, and
  // otherwise *silent*. These outlast the run.
  decltype(Twins::reverse) lastProbed = nullptr;
  absl::flat_hash_set<const Site*> noisy;
  std::size_t silentCount = 0;
  // One probe is of all but the noisy ones.
  bool groupsSilent = false;
  // What each probe of a recorded run, and its reference, left in the caller's memory.
  struct Kept {
    const Site* site;
    double allowance;
    CallerMemory adjoints, reference;
  };
  std::vector<Kept> kept;
  // The function for which poison last failed to spare a probe. It outlasts the run.
  decltype(Twins::reverse) lastUnspared = nullptr;
  // What the last probe may give to an input of size 1, besides its reference.
  double allowance = 0;
  // A tangent's, or negative until that is needed.
  std::atomic<double> relativeDirection = -1;
  // A tangent's, for which `testedSlopes` has no room.
  absl::flat_hash_map<const Site*, TaskState::TestedSlope> displacedSlopes;
  // Those of the root task count.
  IdleLoops idleLoops;
  // So do its steep steps that tilted sweeps have met (task/infinities.cpp).
  SiteSet steep;
  std::atomic<bool> isAnyHidden = false;
  // A loop that is known to have moved, which spares the lock.
  const Site* lastMoved = nullptr;

  StepSizes steps;
  Cancellations cancellations;

  // Random, so that the slopes of different zeros do not cancel; whole, so that one's own do.
  double nextWeight() { return static_cast<double>(kLeastWeight + weights() % kLeastWeight); }
  void refuseIfReached(const void* input, Plane plane);

  void endRun() noexcept {
    isDone.store(false, std::memory_order_relaxed);
    relativeDirection.store(-1, std::memory_order_relaxed);
    idleLoops.clear();
    steep.clear();
    isAnyHidden.store(false, std::memory_order_relaxed);
    lastMoved = nullptr;
    steps.endRun();
    cancellations.endRun();
    kept.clear();
  }
};

}  // namespace revenant::detail
