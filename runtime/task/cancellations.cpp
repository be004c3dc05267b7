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
  if (error * std::abs(slope) >
      kLargestShareOfQuotient * std::abs(number) * revenant_relative_direction(task))
    Task::of(task).refuse(*site);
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
