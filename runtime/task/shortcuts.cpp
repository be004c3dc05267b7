// A shortcut skips work where a number is exactly zero, and so drops that number's derivative. That
// is harmless if the zero has no slope, as the product of an input and a constant 0 has none.
// Poison cannot tell, so a *probe* does: one more sweep, in which those zeros alone are seeded.
#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "task/task.hpp"

namespace revenant::detail {

namespace {

template <class Number>
bool areZeros(const void* first, std::size_t count) {
  const auto* numbers = static_cast<const Number*>(first);
  return std::all_of(numbers, numbers + count, [](Number each) { return each == 0; });
}

bool areZeros(const void* first, std::size_t count, Plane plane) {
  return plane == Plane::Doubles ? areZeros<double>(first, count) : areZeros<float>(first, count);
}

}  // namespace

double revenant_shortcut_seed(TaskState* task, const Site* site) noexcept {
  Losses& losses = *task->losses;
  const Site* known = losses.shortcut.load(std::memory_order_relaxed);
  while (addressOf(site) > addressOf(losses.onlyShortcut) &&
         (known == nullptr || addressOf(site) < addressOf(known)) &&
         !losses.shortcut.compare_exchange_weak(known, site, std::memory_order_relaxed)) {
  }
  if (!losses.isProbe || (losses.onlyShortcut != nullptr && losses.onlyShortcut != site)) return 0;
  // Random, so that the slopes of different zeros do not cancel; whole, so that one's own do.
  return static_cast<double>(1 + Task::of(task).probeWeights() % (1U << 16));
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
