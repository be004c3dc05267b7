#include "task/step_sizes.hpp"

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
  StepSizes& steps = own.root().probe.steps;
  if (steps.sweep == StepSizes::Sweep::Fixed) return 0;
  if (!task->losses->isProbe()) {
    if (adjoint != 0 && steps.site.load(std::memory_order_relaxed) == nullptr)
      steps.site.store(site, std::memory_order_relaxed);
    return adjoint;
  }
  if (steps.sweep != StepSizes::Sweep::Probed || !std::isnormal(root)) return adjoint;
  // Other ranks hear of an allowance, and not of a count.
  task->losses->allow(std::sqrt(static_cast<double>(++task->losses->allowed)));
  // Of either sign, or many tame slopes would add up to a wild one.
  const double sign = own.probe.weights() % 2 == 0 ? 1 : -1;
  return adjoint + sign * own.probe.nextWeight() / root;
}

void revenant_tangent_step_size(TaskState* task, const Site* site, double root, double slope,
                                double /*number*/) noexcept {
  if (std::isnormal(root) &&
      std::abs(slope / root) > kWildestSlope * revenant_relative_direction(task))
    Task::of(task).refuse(*site);
}

bool StepSizes::areWild(double share, double input, double ofProbe) const {
  const double slope = std::max(kWildSlope, kWildSlopeTimesShare / share);
  return !(share <= kLargestShare) && exceeds(ofProbe, slope * unit / sizeOfInput(input));
}

void StepSizes::refuseIfSwamped(double input, double adjoint, double ofFixed,
                                double ofProbe) const {
  const double measure = std::max(std::abs(ofFixed), leastGradient(value) / sizeOfInput(input));
  if (adjoint != ofFixed && areWild(std::abs(adjoint - ofFixed) / measure, input, ofProbe))
    throw Error(site.load()->message);
}

void StepSizes::refuseIfSwamped(const void* input, Plane plane, double adjoint) {
  // Memory that has an adjoint is still there.
  if (const double ofProbe = adjointIn(probed, input, plane); ofProbe != 0)
    refuseIfSwamped(numberAt(input, 0, plane), adjoint, adjointIn(fixed, input, plane), ofProbe);
}

void Task::Prober::judgeSteps(Together together) {
  StepSizes& steps = probe_.steps;
  const auto keep = [&](CallerMemory& adjoints) {
    if (!task_.isRecorded_) return;
    adjoints.takeStorage(task_.heap.caller());
    task_.attachments.endSweepOfSteps(steps);
  };
  double share = 0;
  steps.value = output_ ? task_.outputValues_[*output_] : 0;
  steps.sweep = StepSizes::Sweep::Fixed;
  together([&] { share = changeOfGradient(); });
  keep(steps.fixed);
  // Ranks must sweep in step.
  if (share > kLargestShare || std::isnan(share) || task_.isRecorded_ || task_.partners) {
    losses_.onlyShortcut = steps.site;
    steps.sweep = StepSizes::Sweep::Probed;
    together([&] {
      sweep(Seeds::Probe, probed_);
      steps.unit = 2 * kLeastWeight * losses_.allowance;
      for (std::size_t k = 0; k < probed_.size(); ++k) {
        if (steps.areWild(share, inputAt(k), at(probed_, k)))
          throw Error(steps.site.load()->message);
      }
    });
    keep(steps.probed);
  }
  steps.sweep = StepSizes::Sweep::Usual;
}

void Task::judgeSteps(Together together) { Prober(*this).judgeSteps(together); }

}  // namespace revenant::detail
