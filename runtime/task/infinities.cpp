// A zero adjoint counts for nothing at a *steep* step, where the slope is infinite. That is right
// if the result does not use the step, or only times a fixed zero. It is wrong if a later step is
// *flat* at just that point, as a root's square is (transform/analyse/infinities.hpp).
//
// So a sweep that meets both is made again with the flat steps *tilted*: their slopes are a little
// off. A steep step that an adjoint then reaches was *hidden*. Its operand's slope may be hidden in
// turn, as that of `x * sqrt(x)` is under a cube root, so all that were met then count as
// shortcuts.
#include <absl/cleanup/cleanup.h>

#include "task/task.hpp"

namespace revenant::detail {

using Seeds = Losses::Seeds;

double revenant_seed_if_hidden(TaskState* task, const Site* site, double allowance) noexcept {
  Probe& probe = Task::of(task).root().probe;
  if (!probe.isAnyHidden || !probe.steep.contains(*site)) return 0;
  // It is judged by its allowance alone.
  return revenant_shortcut_seed(task, site, true, 0, allowance);
}

void revenant_meet_infinity(TaskState* task, const Site* site, Meetings met) noexcept {
  Losses& losses = *task->losses;
  Task& own = Task::of(task);
  if (losses.seeds == Seeds::Tilt) {
    Probe& probe = own.root().probe;
    own.attempt([&] { probe.steep.insert(*site); });
    if ((met & kMetSlope) != 0) probe.isAnyHidden = true;
    // Within the sweep, so that other ranks hear of it.
    if (probe.isAnyHidden) revenant_shortcut_seed(task, site, true, 0, 0);
  } else if (losses.seeds < Seeds::Tilt && (met & kMetZero) != 0) {
    if (losses.infinity.load(std::memory_order_relaxed) == nullptr) losses.infinity = site;
  }
}

bool Task::needsTilt() const {
  return ownLosses_.infinity.load(std::memory_order_relaxed) != nullptr;
}

void Task::sweepTilted() {
  // Of either plane.
  std::vector<double> unwanted(inputs_.count);
  const absl::Cleanup restore = [&, adjoints = std::exchange(inputAdjoints_, unwanted.data())] {
    inputAdjoints_ = adjoints;
    ownLosses_.seeds = Seeds::None;
    swept_ = false;
  };
  const auto countHidden = [&] { return probe.isAnyHidden ? probe.steep.all().size() : 0; };
  const std::size_t known = countHidden();
  ownLosses_.seeds = Seeds::Tilt;
  sweep();
  if (countHidden() == known) return;
  probe.isDone = false;
  for (const Site* site : probe.steep.all()) revenant_shortcut_seed(this, site, true, 0, 0);
}

}  // namespace revenant::detail
