// revenant::check_gradient: picks the directions, judges each, and writes the report.
#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <limits>
#include <numeric>
#include <optional>
#include <random>
#include <sstream>

#include "check/differences.hpp"
#include "revenant/check.hpp"
#include "task/errors.hpp"

namespace revenant::detail {

namespace {

using Vector = std::vector<double>;

constexpr std::size_t kMostAxes = 6;
constexpr int kRandomDirections = 3;
// An error of this many uncertainties is not the differences' own.
constexpr double kMargin = 4;
constexpr std::array kDoubleSteps{1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8};
constexpr std::array kFloatSteps{1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4};

struct Direction {
  std::string name;
  Vector along;
};

// Each input moves in proportion to its size, so that units do not matter. One that is zero, or
// what rounding left of zero, has no size and takes the mean of the others.
Vector sizesOf(const Vector& x) {
  Vector sizes(x.size());
  std::ranges::transform(x, sizes.begin(), [](double number) { return std::abs(number); });
  const double mean = std::reduce(sizes.begin(), sizes.end()) / static_cast<double>(x.size());
  std::ranges::replace_if(
      sizes, [&](double size) { return size <= 1e-14 * mean; }, mean > 0 ? mean : 1);
  return sizes;
}

std::vector<Direction> directionsFor(const Vector& sizes) {
  std::vector<Direction> directions;
  for (std::size_t k = 0; sizes.size() <= kMostAxes && k < sizes.size(); ++k) {
    directions.push_back({"x[" + std::to_string(k) + "]", Vector(sizes.size())});
    directions.back().along[k] = sizes[k];
  }
  if (!directions.empty()) return directions;
  std::mt19937 random;
  std::uniform_real_distribution<double> weight(-0.5, 0.5);
  for (int k = 1; k <= kRandomDirections; ++k) {
    directions.push_back({"random " + std::to_string(k), sizes});
    for (double& part : directions.back().along) {
      const double drawn = weight(random);
      part *= drawn + std::copysign(0.5, drawn);  // Never near zero: every input is tested.
    }
  }
  return directions;
}

double relative(double error, double scale) { return error == 0 ? 0 : std::abs(error) / scale; }

// The larger, where NaN is the largest of all.
double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

class Checker {
 public:
  Checker(CheckedFunction& f, const Vector& x, Plane precision, double tolerance)
      : steps_(precision == Plane::Floats ? kFloatSteps : kDoubleSteps),
        tolerance_(tolerance != 0 ? tolerance : (precision == Plane::Floats ? 1e-3 : 1e-6)),
        sizes_(sizesOf(x)),
        gradient_(x.size()),
        point_{f, x, f.valueAndGradient(gradient_.data()), 0} {
    const double epsilon = precision == Plane::Floats ? std::numeric_limits<float>::epsilon()
                                                      : std::numeric_limits<double>::epsilon();
    point_.noise = epsilon * (std::abs(point_.value) + sizeOfSlope(x));
    table_ << std::scientific;
  }

  GradientCheck check() {
    if (isFinite() && isRepeatable()) {
      table_ << "  direction           slope   tangent  differences at a step of" << '\n'
             << std::setw(37) << "" << std::setprecision(0);
      for (const double step : steps_) table_ << std::setw(9) << step;
      table_ << '\n';
      for (const Direction& direction : directionsFor(sizes_)) check(direction);
    } else {
      result_.difference_error = result_.dot_product_error = NAN;
    }
    result_.passed = faults_.empty();
    std::ostringstream report;
    report << "Gradient check " << (result_.passed ? "passed" : "FAILED") << ": " << sizes_.size()
           << (sizes_.size() == 1 ? " input" : " inputs") << ", f = " << std::setprecision(12)
           << point_.value << ", relative errors against a tolerance of " << tolerance_ << '\n'
           << table_.str() << faults_;
    if (noTangent_) report << "The dot-product test was left out: " << *noTangent_ << '\n';
    result_.report = report.str();
    return result_;
  }

 private:
  template <class... Parts>
  void fault(const Parts&... parts) {
    std::ostringstream line;
    ((line << std::setprecision(9)) << ... << parts) << '\n';
    faults_ += line.str();
  }

  [[nodiscard]] double slopeAlong(const Vector& direction) const {
    return std::inner_product(direction.begin(), direction.end(), gradient_.begin(), 0.0);
  }

  // What the slope would be if its terms did not happen to cancel.
  [[nodiscard]] double sizeOfSlope(const Vector& direction) const {
    return std::inner_product(
        direction.begin(), direction.end(), gradient_.begin(), 0.0,
        [](double sum, double term) { return std::hypot(sum, term); }, std::multiplies());
  }

  bool isFinite() {
    const auto bad = std::ranges::find_if_not(gradient_, [](double d) { return std::isfinite(d); });
    if (!std::isfinite(point_.value)) {
      fault("f itself is not finite at x.");
    } else if (bad != gradient_.end()) {
      fault("The derivative for x[", bad - gradient_.begin(), "] is ", *bad,
            ". Link with --revenant-checked to find the line where it arises.");
    }
    return faults_.empty();
  }

  bool isRepeatable() {
    const double again = point_.f.value(point_.x.data());
    if (std::abs(again - point_.value) <= tolerance_ * (std::abs(again) + sizeOfSlope(sizes_))) {
      return true;
    }
    fault("A second call at x gives ", again,
          ", so differences mean nothing. Make f reset the state and the random numbers it uses.");
    return false;
  }

  void check(const Direction& direction) {
    const double slope = slopeAlong(direction.along);
    const Estimate estimate = estimateSlope(point_, direction.along, steps_);
    const Difference& best = estimate.ladder[estimate.best];
    const double error = std::abs(best.central() - slope);
    double scale = std::max(sizeOfSlope(direction.along), std::abs(best.central()));
    // A slope that vanishes has no relative error. Then what f does nearby sets the scale.
    const bool explained = error <= kMargin * estimate.uncertainty;
    if (explained && scale * tolerance_ < kMargin * estimate.uncertainty) {
      const Difference& widest = estimate.ladder.front();
      scale = std::max(scale, sizeOfSlope(sizes_));
      if (widest.left * widest.right < 0) scale = std::max(scale, std::abs(widest.right));
    }

    table_ << "  " << std::left << std::setw(9) << direction.name << std::right << std::setw(16)
           << std::setprecision(8) << slope << std::setprecision(1);
    compareTangent(direction, slope, std::max(scale, sizeOfSlope(sizes_)));
    double least = INFINITY;
    for (const Difference& difference : estimate.ladder) {
      const double each = relative(difference.central() - slope, scale);
      table_ << std::setw(9) << each;
      least = std::fmin(least, each);
    }
    table_ << '\n';
    if (!explained) least = relative(error, scale);
    result_.difference_error = worse(result_.difference_error, least);
    if (!(least <= tolerance_)) explain(direction, estimate, explained);
  }

  void compareTangent(const Direction& direction, double slope, double scale) {
    try {
      const double tangent = point_.f.slope(direction.along.data());
      const double error = relative(tangent - slope, std::max(scale, std::abs(tangent)));
      table_ << std::setw(10) << error;
      result_.dot_product_error = worse(result_.dot_product_error, error);
      if (error <= tolerance_) return;
      fault(direction.name, ": the tangent gives ", tangent, " and the gradient ", slope,
            ". If f uses a rule, its adjoint is not the transpose of its tangent.");
    } catch (const Error& refusal) {
      table_ << std::setw(10) << "-";
      result_.dot_product_error = NAN;
      noTangent_ = refusal.what();
    }
  }

  void explain(const Direction& direction, const Estimate& estimate, bool byUncertainty) {
    const Difference& best = estimate.ladder[estimate.best];
    if (!std::isfinite(estimate.uncertainty)) {
      fault(direction.name, ": f throws or is not finite beside x. Check inside its domain.");
    } else if (byUncertainty) {
      fault(direction.name, ": the differences do not settle, so they neither confirm nor refute ",
            "the gradient. f is noisy or jumps near x: tighten its solvers, or check elsewhere.");
    } else if (estimate.jump) {
      fault(direction.name, ": f jumps at or near x, as a rounding does. The gradient is that of ",
            "one stair, and the differences are those of the staircase.");
    } else if (estimate.kink) {
      fault(direction.name, ": f has a kink at x, with slope ", best.left, " on one side and ",
            best.right, " on the other. Link with --revenant-checked to find its line.");
    } else {
      blameOneInput(direction, best.step);
    }
  }

  // Halves the direction until one input is left, keeping the half with the larger error.
  void blameOneInput(const Direction& direction, double step) {
    const auto only = [&](std::span<const std::size_t> inputs) {
      Vector part(sizes_.size());
      for (const std::size_t k : inputs) part[k] = direction.along[k];
      return part;
    };
    const auto errorOf = [&](const Vector& part) {
      return std::abs(differenceAlong(point_, part, step).central() - slopeAlong(part));
    };
    std::vector<std::size_t> moved;
    for (std::size_t k = 0; k < sizes_.size(); ++k) {
      if (direction.along[k] != 0) moved.push_back(k);
    }
    std::span<const std::size_t> suspects(moved);
    while (suspects.size() > 1) {
      const auto low = suspects.first(suspects.size() / 2);
      const auto high = suspects.subspan(low.size());
      suspects = errorOf(only(low)) >= errorOf(only(high)) ? low : high;
    }
    const std::size_t k = suspects.front();
    fault(direction.name, ": the gradient is wrong. For x[", k, "] it has ", gradient_[k],
          ", and differences give ",
          differenceAlong(point_, only(suspects), step).central() / direction.along[k],
          ". Look at rules, passive declarations, rounding and branches on equality.");
  }

  std::span<const double> steps_;
  double tolerance_;
  Vector sizes_;
  Vector gradient_;
  CheckedPoint point_;
  GradientCheck result_;
  std::ostringstream table_;
  std::string faults_;
  std::optional<std::string> noTangent_;
};

}  // namespace

GradientCheck checkGradient(CheckedFunction& f, const std::vector<double>& x, Plane precision,
                            double tolerance) {
  if (x.empty()) throw Misuse("check_gradient: x is empty, so there is nothing to check");
  if (std::isnan(tolerance) || tolerance < 0 || tolerance >= 1) {
    throw Misuse("check_gradient: the tolerance is relative, so it must lie between 0 and 1");
  }
  return Checker(f, x, precision, tolerance).check();
}

}  // namespace revenant::detail
