// Central differences along one direction over a ladder of steps, and how far they can be trusted.
#pragma once

#include <span>
#include <vector>

#include "revenant/check.hpp"

namespace revenant::detail {

struct CheckedPoint {
  CheckedFunction& f;
  std::span<const double> x;
  double value;
  // What rounding alone does to one value of f.
  double noise;
};

struct Difference {
  double step;
  // Both are NaN where f failed.
  double left;
  double right;

  [[nodiscard]] double central() const { return (left + right) / 2; }
};

Difference differenceAlong(const CheckedPoint& point, std::span<const double> direction,
                           double step);

// What the differences say by themselves. The gradient has no part in choosing the step, or one of
// many noisy differences could be picked for happening to agree.
struct Estimate {
  std::vector<Difference> ladder;
  std::size_t best = 0;
  double uncertainty;
  // The slopes on the two sides stay apart as the step shrinks, or part further.
  bool kink = false, jump = false;
};

Estimate estimateSlope(const CheckedPoint& point, std::span<const double> direction,
                       std::span<const double> steps);

}  // namespace revenant::detail
