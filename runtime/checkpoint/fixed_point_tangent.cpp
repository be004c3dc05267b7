// The tangent of a fixed point may lag behind its value, most of all where the guess was right
// already. So the iteration goes on until the slopes have settled too.
#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "checkpoint/fixed_point.hpp"

namespace revenant::detail {

namespace {

// One element's slope, from one iteration to the next.
struct Slope {
  double value = 0;
  double change = 0;
  double changeBefore = 0;
  double peak = 0;
  std::size_t turns = 0;
  // Not if it stirs only after the largest have settled, as the far end of a decaying tail does.
  bool counts = false;

  void moveTo(double next) {
    changeBefore = std::exchange(change, next - value);
    value = next;
    peak = std::max(peak, std::abs(next));
    if (change != 0 && std::signbit(change) != std::signbit(changeBefore)) ++turns;
  }

  // Whether it has further to go than the tolerance, in its own units and at its present rate. One
  // that keeps turning is rounding noise, or else is no further from its limit than its last step.
  [[nodiscard]] bool drifts(double tolerance, double rounding, std::size_t repetition) const {
    if (!(std::abs(change) > rounding * std::abs(value)) || turns > 8 + repetition / 16)
      return false;
    return std::abs(change) > tolerance * peak * (1 - std::min(1.0, change / changeBefore)) ||
           changeBefore == 0;
  }
};

class Slopes {
 public:
  Slopes(Task& task, const FixedPointArguments& x)
      : task_(task),
        x_(x),
        rounding_(4 * (x.plane == Plane::Doubles ? std::numeric_limits<double>::epsilon()
                                                 : std::numeric_limits<float>::epsilon())),
        slopes_(x.count) {}

  // True if one is NaN for the first time. It then stays as it is.
  bool read() {
    if (x_.count == 0) return false;
    const std::byte* storage = task_.heap.rebase(task_.heap.lookup(addressOf(x_.first)), x_.plane);
    return x_.plane == Plane::Doubles ? readFrom(reinterpret_cast<const double*>(storage))
                                      : readFrom(reinterpret_cast<const float*>(storage));
  }

  // Until the value converges, a slope may wander, and what it has been says only how large it is.
  void startAfresh() {
    for (Slope& each : slopes_) each = {.peak = std::isfinite(each.peak) ? each.peak : 0};
    read();
    for (Slope& each : slopes_) each.change = 0;
  }

  bool haveMoved(std::size_t repetition) {
    const bool hasNewNaN = read();
    double largest = 0;
    double change = 0;
    double drift = 0;
    for (Slope& each : slopes_) {
      each.counts |= haveJumped_ && each.value != 0;
      largest = std::max(largest, std::abs(each.value));
      change = std::max(change, std::abs(each.change));
      if (each.counts && each.drifts(x_.tolerance, rounding_, repetition))
        drift = std::max(drift, std::abs(each.change));
    }
    if (std::isinf(largest)) refuseDivergence();
    haveJumped_ = hasNewNaN || change > x_.tolerance * largest;
    if (repetition < x_.mostIterations) return haveJumped_ || drift != 0;
    // Rounding alone can push a slope along for ever, where the limit is not unique.
    if (haveJumped_ || drift > rounding_ * largest) refuseDivergence();
    return false;
  }

 private:
  template <class Number>
  bool readFrom(const Number* tangents) {
    bool hasNewNaN = false;
    for (std::size_t k = 0; k < x_.count; ++k) {
      if (std::isnan(slopes_[k].value)) continue;
      slopes_[k].moveTo(tangents[k]);
      hasNewNaN |= std::isnan(tangents[k]);
    }
    return hasNewNaN;
  }

  Task& task_;
  FixedPointArguments x_;
  double rounding_;
  std::vector<Slope> slopes_;
  bool haveJumped_ = true;
};

}  // namespace

void tangentFixedPoint(TaskState* state, void* arguments, const StepTwins* step, void* closure) {
  Task& task = Task::of(state);
  const auto iterating = whileIterating(task);
  std::optional<Slopes> slopes;
  task.attempt([&] { slopes.emplace(task, *static_cast<FixedPointArguments*>(arguments)); });
  const absl::Cleanup freeUnwatched = [&] { task.attempt([&] { slopes.reset(); }); };
  const auto look = [&](auto action, auto... given) {
    return task.attempt([&] { return std::invoke(action, slopes.value(), given...); });
  };
  for (std::size_t k = 0; step->forward(closure, k, state); ++k) {
    if (std::has_single_bit(k + 1)) look(&Slopes::read);  // Enough to learn their sizes.
  }
  look(&Slopes::startAfresh);
  std::size_t repetition = 0;
  do {
    step->forward(closure, kConverged, state);
  } while (look(&Slopes::haveMoved, repetition++));
}

}  // namespace revenant::detail
