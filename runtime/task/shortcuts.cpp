// A shortcut skips work where a number is exactly zero, and so drops that number's derivative. That
// is harmless if the zero has no slope, as the product of an input and a constant 0 has none.
// Poison cannot tell, so a *probe* does: one more sweep, in which those zeros alone are seeded.
#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <cmath>

#include "task/task.hpp"

namespace revenant::detail {

namespace {

template <class Test>
bool anyOf(const void* first, std::size_t count, Plane plane, Test test) {
  const auto among = [&](const auto* numbers) { return std::any_of(numbers, numbers + count, test); };
  return plane == Plane::Doubles ? among(static_cast<const double*>(first))
                                 : among(static_cast<const float*>(first));
}

bool areZeros(const void* first, std::size_t count, Plane plane) {
  return !anyOf(first, count, plane, [](double each) { return each != 0; });
}

}  // namespace

double revenant_shortcut_seed(TaskState* task, const Site* site) noexcept {
  Losses& losses = *task->losses;
  const Site* known = losses.shortcut.load(std::memory_order_relaxed);
  while (addressOf(site) > addressOf(losses.onlyShortcut) &&
         (known == nullptr || addressOf(site) < addressOf(known)) &&
         !losses.shortcut.compare_exchange_weak(known, site, std::memory_order_relaxed)) {
  }
  if (losses.poisonsShortcuts) return site->poison;
  if (!losses.isProbe || (losses.onlyShortcut != nullptr && losses.onlyShortcut != site)) return 0;
  // Random, so that the slopes of different zeros do not cancel; whole, so that one's own do.
  return static_cast<double>(1 + Task::of(task).probeWeights() % (1U << 16));
}

// Most zeros are stored constants, which stop poison, and then no probe is needed. That cannot be
// known of a recorded run's inputs or of other ranks', and is not tried twice on one function.
void Task::sweepSparingProbe() {
  if (isProbed_ || mode_ == Mode::Record || partners || parent_ != nullptr ||
      twins_.reverse == lastProbed_)
    return sweep();
  {
    ownLosses_.poisonsShortcuts = true;
    const absl::Cleanup stop = [&] { ownLosses_.poisonsShortcuts = false; };
    sweep();
  }
  if (!needsProbe()) return;
  isProbed_ = !anyOf(inputAdjoints_, inputs_.count, inputs_.plane,
                     [](double each) { return std::isnan(each); });
  if (isProbed_) return;
  lastProbed_ = twins_.reverse;
  sweep();
}

bool Task::needsProbe() const {
  return !isProbed_ && ownLosses_.shortcut.load(std::memory_order_relaxed) != nullptr;
}

void Task::probe() {
  const Site& met = *ownLosses_.shortcut.load(std::memory_order_relaxed);
  // Of either plane.
  std::vector<double> reached(inputs_.count);
  const absl::Cleanup restore = [&, output = std::exchange(seededOutput_, std::nullopt),
                                 adjoints = std::exchange(inputAdjoints_, reached.data())] {
    seededOutput_ = output;
    inputAdjoints_ = adjoints;
    ownLosses_.isProbe = false;
    ownLosses_.onlyShortcut = nullptr;
    swept_ = false;
  };
  const auto reachesInputs = [&] {
    probeWeights.seed();
    sweep();
    return !areZeros(reached.data(), inputs_.count, inputs_.plane) ||
           (mode_ == Mode::Record && planes.hasMisaligned());
  };
  ownLosses_.isProbe = true;
  probedShortcut = &met;
  if (!reachesInputs()) {
    if (mode_ == Mode::Record) probed_.takeStorage(heap.caller());
    return;
  }
  // Now each by itself, to name the line; but other ranks would have to sweep too.
  for (const Site* site = &met; site != nullptr && !partners; site = ownLosses_.shortcut) {
    ownLosses_.onlyShortcut = site;
    if (reachesInputs()) throw Error(site->message);
  }
  throw Error(met.message);
}

void Task::refuseIfProbeReached(std::uintptr_t address, Plane plane) {
  if (probed_.hasStorage(address, plane) && !areZeros(probed_.storage(address, plane), 1, plane))
    throw Error(probedShortcut->message);
}

}  // namespace revenant::detail
