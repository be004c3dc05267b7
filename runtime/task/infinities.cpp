// A zero adjoint counts for nothing at a *steep* step, where the slope is infinite. That is right
// if the result does not use the step, or only times a fixed zero. It is wrong if a later step is
// *flat* at just that point, as a root's square is (transform/analyse/infinities.hpp).
//
// So a sweep that meets both is made again with the flat steps *tilted*: their slopes are a little
// off. A steep step that an adjoint then reaches was *hidden*, and counts as a shortcut.
#include <absl/cleanup/cleanup.h>

#include "task/task.hpp"

namespace revenant::detail {

using Seeds = Losses::Seeds;

double revenant_meet_infinity(TaskState* task, const Site* site, double adjoint,
                              double amount) noexcept {
  // As for the slope of any other shortcut in doubles.
  constexpr double kTolerance = 1e-5;
  Losses& losses = *task->losses;
  Task& own = Task::of(task);
  SiteSet& hidden = own.root().probe.hidden;
  if (losses.isProbe()) {
    if (!hidden.contains(*site)) return amount;
    return amount + revenant_shortcut_seed(task, site, true, kTolerance, 0);
  }
  if (losses.seeds == Seeds::Tilt) {
    if (adjoint == 0) return 0;
    own.attempt([&] { hidden.insert(*site); });
    return revenant_shortcut_seed(task, site, true, kTolerance, 0);
  }
  if (adjoint != 0) return amount;
  if (losses.infinity.load(std::memory_order_relaxed) == nullptr) losses.infinity = site;
  return losses.seeds == Seeds::Poison ? site->poison : 0;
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
  const std::size_t known = probe.hidden.size();
  ownLosses_.seeds = Seeds::Tilt;
  sweep();
  // Another rank may have found one.
  if (probe.hidden.size() != known || partners) probe.isDone = false;
}

}  // namespace revenant::detail
