#include "check/differences.hpp"

#include <cmath>
#include <exception>

namespace revenant::detail {

namespace {

double valueAt(const CheckedPoint& point, std::span<const double> direction, double step) {
  std::vector<double> moved(point.x.begin(), point.x.end());
  for (std::size_t k = 0; k < moved.size(); ++k) moved[k] += step * direction[k];
  try {
    return point.f.value(moved.data());
  } catch (const std::exception&) {
    return NAN;  // A long step may leave f's domain.
  }
}

double gap(const Difference& difference) { return std::abs(difference.right - difference.left); }

}  // namespace

Difference differenceAlong(const CheckedPoint& point, std::span<const double> direction,
                           double step) {
  return {step, (point.value - valueAt(point, direction, -step)) / step,
          (valueAt(point, direction, step) - point.value) / step};
}

Estimate estimateSlope(const CheckedPoint& point, std::span<const double> direction,
                       std::span<const double> steps) {
  Estimate estimate{.ladder = {}, .uncertainty = INFINITY};
  for (const double step : steps)
    estimate.ladder.push_back(differenceAlong(point, direction, step));
  for (std::size_t k = 0; k + 1 < steps.size(); ++k) {
    const Difference& wide = estimate.ladder[k];
    const Difference& narrow = estimate.ladder[k + 1];
    const double uncertainty =
        std::abs(wide.central() - narrow.central()) + point.noise / wide.step;
    if (uncertainty < estimate.uncertainty) {
      estimate.best = k;
      estimate.uncertainty = uncertainty;
      const bool areApart = gap(narrow) > 100 * point.noise / narrow.step;
      estimate.jump = areApart && gap(narrow) > 3 * gap(wide);
      estimate.kink = areApart && gap(narrow) > 0.7 * gap(wide) && !estimate.jump;
    }
  }
  return estimate;
}

}  // namespace revenant::detail
