#include "task/prober.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

namespace revenant::detail {

Task::Prober::Prober(Task& task)
    : task_(task),
      probed_(task.inputs_.count),
      reference_(task.inputs_.count),
      rounding_(task.inputs_.count),
      output_(std::exchange(task.seededOutput_, std::nullopt)),
      adjoints_(task.inputAdjoints_) {}

Task::Prober::~Prober() {
  task_.seededOutput_ = output_;
  task_.inputAdjoints_ = adjoints_;
  task_.swept_ = false;
  losses_.seeds = Seeds::None;
  losses_.onlyShortcut = nullptr;
  probe_.groupsSilent = false;
  probe_.steps.sweep = StepSizes::Sweep::Usual;
  probe_.cancellations.isShaken = false;
  probe_.scale = 1;
}

void Task::Prober::judgeInStep(Together together) {
  probe_.kept.clear();
  while ((probe_.site = losses_.shortcut) != nullptr) {
    losses_.onlyShortcut = probe_.site;
    together([&] {
      sweep(Seeds::Probe, probed_);
      keepIfRecorded();
    });
    together([&] {
      sweep(Seeds::Reference, reference_);
      keepIfRecorded();
      if (exceedsReference()) throw Error(probe_.site->message);
    });
  }
}

// A library may have dozens, and most are silent in every run. One probe then serves for those.
void Task::Prober::judgeEach() {
  probe_.site = losses_.shortcut;
  if (probe_.lastProbed == task_.twins_.reverse && probe_.silentCount > 1) {
    probe_.groupsSilent = true;
    sweep(Seeds::Probe, probed_);
    probe_.groupsSilent = isSilent();
  }
  if (probe_.groupsSilent) {
    probe_.site = losses_.shortcut;
  } else {
    probe_.lastProbed = task_.twins_.reverse;
    probe_.noisy.clear();
    probe_.silentCount = 0;
  }
  for (; probe_.site != nullptr; probe_.site = losses_.shortcut) judgeOne();
}

void Task::Prober::judgeOne() {
  losses_.onlyShortcut = probe_.site;
  std::ranges::fill(reference_, 0);
  std::ranges::fill(rounding_, 0);
  probe_.isRepeatable = true;
  sweep(Seeds::Probe, probed_);
  const std::minstd_rand drawn = probe_.weights;
  if (isSilent()) {
    ++probe_.silentCount;
    return;
  }
  probe_.noisy.insert(probe_.site);
  if (exceedsReference()) sweep(Seeds::Reference, reference_);
  for (const double scale : {std::numbers::sqrt2, std::numbers::egamma}) {
    if (exceedsReference() && probe_.isRepeatable) allowForRounding(scale, drawn);
  }
  const bool dropsSlope = exceedsReference();
  if (!dropsSlope && !isGradientRough()) return;
  // Wild steps make all slopes rough, and are the better cause to name.
  if (task_.needsStepsJudged()) judgeSteps([](absl::FunctionRef<void()> sweep) { sweep(); });
  if (dropsSlope) throw Error(probe_.site->message);
  throw Error(std::string(probe_.site->message) +
              "\n  note: that slope may be noise, but so is much of the gradient, as where a "
              "Jacobian is taken by finite differences");
}

// Noise that is large enough to hide a real slope shows in the gradient too. Once is enough.
bool Task::Prober::isGradientRough() {
  constexpr double kLargestRounding = 1e-4;
  if (std::exchange(knowsRoughness_, true)) return false;
  // That of floats is far larger.
  const double allowed = std::max(kLargestRounding, 10 * probe_.tolerance);
  probe_.scale = std::numbers::sqrt2;
  const double change = changeOfGradient();
  probe_.scale = 1;
  return !(change <= allowed);
}

double Task::Prober::changeOfGradient() {
  task_.seededOutput_ = output_;
  sweep(Seeds::None, reference_);
  task_.seededOutput_.reset();
  return lastChange(sizeOfInput);
}

double Task::Prober::lastChange(double (*sizeOf)(double input)) const {
  double largest = output_ ? leastGradient(task_.outputValues_[*output_]) : 0;
  double largestChange = 0;
  for (std::size_t k = 0; k < reference_.size(); ++k) {
    const double size = sizeOf(inputAt(k));
    const double again = at(reference_, k) / probe_.scale;
    largest = std::max(largest, size * std::abs(again));
    largestChange = std::max(largestChange,
                             size * std::abs(numberAt(adjoints_, k, task_.inputs_.plane) - again));
  }
  return largestChange != 0 ? largestChange / largest : 0;
}

// Terms that should cancel leave their rounding, and the others at the test may have no more than
// that. A slope grows with its seed, and rounding does not.
void Task::Prober::allowForRounding(double scale, const std::minstd_rand& drawn) {
  constexpr double kMargin = 1e3;
  std::vector<double> scaled(probed_.size());
  probe_.scale = scale;
  sweep(Seeds::Probe, scaled);
  probe_.scale = 1;
  if (probe_.weights != drawn) return;
  for (std::size_t k = 0; k < probed_.size(); ++k) {
    rounding_[k] =
        std::max(rounding_[k], kMargin * std::abs(at(scaled, k) / scale - at(probed_, k)));
  }
}

void Task::Prober::sweep(Seeds seeds, std::vector<double>& adjoints) {
  losses_.seeds = seeds;
  task_.inputAdjoints_ = adjoints.data();
  probe_.weights.seed();
  task_.sweep();
  probe_.allowance = 2 * kLeastWeight * losses_.allowance *
                     std::sqrt(std::max(static_cast<double>(losses_.allowed), 1.0));
}

void Task::Prober::keepIfRecorded() {
  if (!task_.isRecorded_) return;
  const bool isReference = losses_.seeds == Seeds::Reference;
  if (task_.planes.hasMisaligned() && !isReference) throw Error(probe_.site->message);
  Probe::Kept& kept = isReference ? probe_.kept.back() : probe_.kept.emplace_back();
  kept.site = probe_.site;
  kept.allowance = probe_.allowance;
  (isReference ? kept.reference : kept.adjoints).takeStorage(task_.heap.caller());
  task_.attachments.endProbe(probe_, isReference);
}

bool Task::Prober::isSilent() const {
  for (std::size_t k = 0; k < probed_.size(); ++k) {
    if (at(probed_, k) != 0) return false;
  }
  return true;
}

bool Task::Prober::exceedsReference() const {
  for (std::size_t k = 0; k < probed_.size(); ++k) {
    if (reaches(inputAt(k), at(probed_, k), std::abs(at(reference_, k)) + rounding_[k],
                probe_.allowance))
      return true;
  }
  return false;
}

// Ranks must sweep in step, and a recorded run does not know yet which inputs count.
void Task::runProbe(Together together) {
  Prober prober(*this);
  partners || isRecorded_ ? prober.judgeInStep(together) : together([&] { prober.judgeEach(); });
  // A later sweep may give one rank more to probe, and the others would not know.
  probe.isDone = !partners;
}

}  // namespace revenant::detail
