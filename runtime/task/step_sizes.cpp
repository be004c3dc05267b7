// An adaptive integrator's steps change with the inputs. That should move its result by about a
// tolerance. But each step depends on the last, and where stability or an unconverged solve limits
// them, their slopes grow without bound. The exact derivative is then that of the solver's noise.
//
// So one more sweep holds the steps fixed. If that gives another gradient, a probe tells wild steps
// from a loose tolerance. A tangent cannot know what a step will do to the result, and has a limit.
#include <algorithm>
#include <cmath>

#include "revenant/detail/step_abi.hpp"
#include "task/prober.hpp"

namespace revenant::detail {

namespace {

// Of the gradient.
constexpr double kLargestShare = 1e-3;
// Relative slopes of a root: their mean size in a gradient, and the largest in a tangent.
// The first must be larger, the smaller their share is.
constexpr double kWildSlope = 10;
constexpr double kWildSlopeTimesShare = 0.3;
constexpr double kWildestSlope = 1e7;

}  // namespace

double revenant_reverse_step_size(TaskState* task, const Site* site, double root,
                                  double adjoint) noexcept {
  Task& own = Task::of(task);
  Probe& probe = own.root().probe;
  if (probe.fixesSteps) return 0;
  if (!task->losses->isProbe()) {
    if (adjoint != 0 && probe.stepSize.load(std::memory_order_relaxed) == nullptr)
      probe.stepSize.store(site, std::memory_order_relaxed);
    return adjoint;
  }
  if (probe.wildSlope == 0 || !std::isnormal(root)) return adjoint;
  ++task->losses->allowed;
  task->losses->allow(probe.wildSlope);
  // Of either sign, or many tame slopes would add up to a wild one.
  const double sign = own.probe.weights() % 2 == 0 ? 1 : -1;
  return adjoint + sign * own.probe.nextWeight() / root;
}

void revenant_tangent_step_size(TaskState* task, const Site* site, double root,
                                double slope) noexcept {
  if (std::isnormal(root) &&
      std::abs(slope / root) > kWildestSlope * revenant_relative_direction(task))
    Task::of(task).refuse(*site);
}

void Task::Prober::judgeSteps(const Site& site) {
  probe_.fixesSteps = true;
  const double share = changeOfGradient();
  probe_.fixesSteps = false;
  if (share <= kLargestShare) return;
  losses_.onlyShortcut = &site;
  probe_.wildSlope = std::max(kWildSlope, kWildSlopeTimesShare / share);
  sweep(Seeds::Probe, probed_);
  std::ranges::fill(reference_, 0);
  std::ranges::fill(rounding_, 0);
  if (exceedsReference()) throw Error(site.message);
}

void Task::judgeSteps() { Prober(*this).judgeSteps(*probe.stepSize); }

}  // namespace revenant::detail
