#include "task/cancellations.hpp"

#include <algorithm>
#include <cmath>

#include "revenant/detail/step_abi.hpp"
#include "task/prober.hpp"

namespace revenant::detail {

namespace {

// Of the gradient; and of a quotient, for a tangent's relative change of 1 in an input.
constexpr double kLargestShare = 1e-3;
constexpr double kLargestShareOfQuotient = 1e-2;

}  // namespace

double revenant_shake(TaskState* task, const Site* site, double error, double adjoint) noexcept {
  Cancellations& met = Task::of(task).root().probe.cancellations;
  if (met.isShaken) return adjoint + error * adjoint;
  if (task->losses->seeds < Losses::Seeds::Tilt &&
      met.site.load(std::memory_order_relaxed) == nullptr)
    met.site.store(site, std::memory_order_relaxed);
  return adjoint;
}

void revenant_judge_cancellation(TaskState* task, const Site* site, double error, double slope,
                                 double number) noexcept {
  // Another factor has made it zero, and that one's slope loses nothing.
  if (number == 0 && error < 1) return;
  if (error * std::abs(slope) >
      kLargestShareOfQuotient * std::abs(number) * revenant_relative_direction(task))
    Task::of(task).refuse(*site);
}

// The gap from a point to itself has no slope, so its adjoint can be dropped before it rounds the
// point's own away. That is a shortcut, in case the points are two.
double revenant_drop_if_huge(TaskState* task, const Site* site, double adjoint,
                             bool isFloat) noexcept {
  Task& own = Task::of(task);
  Probe& probe = own.root().probe;
  const Outputs results = own.root().outputs();
  const double result = results.count != 0 ? std::abs(results.values[0]) : 0;
  // At an optimum the result is no measure of anything.
  const double huge = isFloat ? 1e3 * std::max(result, 1.0) : std::max(1e10 * result, 1e6);
  const bool isHuge = std::abs(adjoint) > huge;
  if (!probe.cancellations.dropped.contains(*site)) {
    if (!isHuge || task->losses->seeds >= Losses::Seeds::Tilt) return adjoint;
    own.attempt([&] { probe.cancellations.dropped.insert(*site); });
    probe.isDone = false;
  }
  // A small one is kept, or the gradient's last digits would depend on the order of threads.
  const double kept = isHuge || task->losses->isProbe() ? 0 : adjoint;
  return kept + revenant_shortcut_seed(task, site, true, 0, 0);
}

void Cancellations::refuseIfShaky(double input, double adjoint, double ofShaken) const {
  const double measure =
      std::max(std::abs(adjoint), leastGradient(value) / std::max(sizeOfInput(input), 1.0));
  if (std::abs(ofShaken - adjoint) > kLargestShare * measure) throw Error(site.load()->message);
}

void Cancellations::refuseIfShaky(const void* input, Plane plane, double adjoint) {
  // Memory that has an adjoint is still there.
  if (const double ofShaken = adjointIn(shaken, input, plane); ofShaken != 0)
    refuseIfShaky(numberAt(input, 0, plane), adjoint, ofShaken);
}

void Task::Prober::judgeCancellations(Together together) {
  Cancellations& met = probe_.cancellations;
  met.value = output_ ? task_.outputValues_[*output_] : 0;
  met.isShaken = true;
  together([&] {
    // No relative change in a tiny input would show.
    if (changeOfGradient() > kLargestShare ||
        lastChange([](double) { return 1.0; }) > kLargestShare)
      throw Error(met.site.load()->message);
  });
  if (task_.isRecorded_) {
    met.shaken.takeStorage(task_.heap.caller());
    task_.attachments.endShakenSweep();
  }
  met.isShaken = false;
}

void Task::judgeCancellations(Together together) { Prober(*this).judgeCancellations(together); }

}  // namespace revenant::detail
