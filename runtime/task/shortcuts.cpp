// A shortcut skips work where a number is exactly zero, and so drops that number's derivative. That
// is harmless if the zero has no slope, as the product of an input and a constant 0 has none.
// Poison cannot tell, so a *probe* does: one more sweep, in which those zeros alone are seeded.
//
// A residual that has converged to zero is left with a slope of noise. So a probe that reaches an
// input is compared with a *reference*, which faintly seeds every number that met the same test.
// An iteration's measure also has an *allowance*: a slope for a relative change of 1 in an input.
//
// Of many solves for one number, a few end early by chance, as where that number turns round in
// time. They have a negative allowance, and each solve that has taken steps adds as much to it.
#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <cmath>

#include "alloc/poison.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

using Seeds = Losses::Seeds;

template <class Test>
bool anyInput(const Inputs& inputs, Test test) {
  for (std::size_t k = 0; k < inputs.count; ++k) {
    if (test(k)) return true;
  }
  return false;
}

}  // namespace

double revenant_shortcut_seed(TaskState* task, const Site* site, bool isTaken, double tolerance,
                              double allowance) noexcept {
  Losses& losses = *task->losses;
  Probe& probe = Task::of(task).root().probe;
  const bool isInGroup = probe.groupsSilent && !probe.noisy.contains(site);
  const Site* known = losses.shortcut.load(std::memory_order_relaxed);
  const std::uint32_t number = numberOf(site);
  // One that stands for another rank's gives way to this rank's own.
  while (isTaken && !isInGroup && number > numberOf(losses.onlyShortcut) &&
         (known == nullptr || (known != site && number <= numberOf(known))) &&
         !losses.shortcut.compare_exchange_weak(known, site, std::memory_order_relaxed)) {
  }
  if (losses.seeds == Seeds::Poison) return site->poison;
  const bool isSeeded = losses.onlyShortcut != nullptr ? numberOf(losses.onlyShortcut) == number
                                                       : isInGroup || !probe.groupsSilent;
  if (!losses.isProbe() || !isSeeded) return 0;
  if (probe.tolerance.load(std::memory_order_relaxed) != tolerance) probe.tolerance = tolerance;
  if (allowance != 0 && isTaken) ++losses.allowed;
  losses.allow(std::abs(allowance));
  std::uint64_t solves = 0;
  if (allowance < 0) {
    auto& counted = losses.solves[slotOf(site)];
    solves = isTaken ? counted.load() : ++counted;
  }
  if (!isTaken && losses.seeds == Seeds::Probe) return 0;
  if (&Task::of(task).probe != &probe) probe.isRepeatable.store(false, std::memory_order_relaxed);
  const double weight = Task::of(task).probe.nextWeight() / static_cast<double>(solves + 1);
  return losses.seeds == Seeds::Reference ? tolerance * weight : probe.scale * weight;
}

void revenant_fetch_tested_slope(TaskState* task, const Site* site) noexcept {
  TaskState::TestedSlope& slot = task->testedSlopes[slotOf(site)];
  const TaskState::TestedSlope other = std::exchange(slot, {site, 0, 0});
  if (other.site == nullptr) return;
  Task& own = Task::of(task);
  own.attempt([&] {
    own.probe.displacedSlopes[other.site] = other;
    slot = own.probe.displacedSlopes.try_emplace(site, slot).first->second;
  });
}

void Task::forgetTestedSlopes() {
  testedSlopes = {};
  probe.displacedSlopes.clear();
}

void revenant_note_loop(TaskState* task, const Site* site, bool moves) noexcept {
  Task& own = Task::of(task);
  if (own.probe.lastMoved == site) return;
  own.attempt([&] {
    if (own.root().probe.idleLoops.note(*site, moves)) own.probe.lastMoved = site;
  });
}

double revenant_relative_direction(TaskState* task) noexcept {
  return std::max(Task::of(task).root().relativeDirection(), task->losses->allowance.load());
}

double Task::relativeDirection() {
  double largest = probe.relativeDirection.load(std::memory_order_relaxed);
  if (largest >= 0) return largest;
  largest = 0;
  for (std::size_t k = 0; k < inputs_.count; ++k) {
    largest = std::max(largest, std::abs(numberAt(inputs_.direction, k, inputs_.plane)) /
                                    sizeOfInput(numberAt(inputs_.values, k, inputs_.plane)));
  }
  probe.relativeDirection.store(largest, std::memory_order_relaxed);
  return largest;
}

// Most zeros are stored constants, which stop poison, and then no probe is needed. That cannot be
// known of a recorded run's inputs or of other ranks', and is not tried twice on one function.
void Task::sweepSparingProbe() {
  if (probe.isDone || isRecorded_ || partners || parent_ != nullptr ||
      twins_.reverse == probe.lastUnspared)
    return sweep();
  {
    ownLosses_.seeds = Seeds::Poison;
    const absl::Cleanup stop = [&] { ownLosses_.seeds = Seeds::None; };
    sweep();
  }
  if (!needsProbe() && !needsTilt()) return;
  const bool isReached = anyInput(inputs_, [&](std::size_t k) {
    return std::isnan(numberAt(inputAdjoints_, k, inputs_.plane));
  });
  if (!isReached) {
    probe.isDone = needsProbe();
    ownLosses_.infinity = nullptr;
    return;
  }
  probe.lastUnspared = twins_.reverse;
  sweep();
}

bool Task::needsProbe() const {
  return !probe.isDone && ownLosses_.shortcut.load(std::memory_order_relaxed) != nullptr;
}

void Probe::refuseIfReached(const void* input, Plane plane) {
  for (Kept& each : kept) {
    const double probed = adjointIn(each.adjoints, input, plane);
    // Memory that has an adjoint is still there.
    if (probed != 0 && reaches(numberAt(input, 0, plane), probed,
                               adjointIn(each.reference, input, plane), each.allowance))
      throw Error(each.site->message);
  }
}

}  // namespace revenant::detail
