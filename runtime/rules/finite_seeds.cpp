#include "rules/finite_seeds.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "alloc/poison.hpp"

namespace revenant::detail {

namespace {

// The derivatives of some of a call's operands, as one sequence.
class Derivatives {
 public:
  Derivatives(std::span<const revenant_array> views, std::span<const Layout> layouts,
              OperandFlags flag)
      : views_(views), layouts_(layouts), flag_(flag) {}

  // With a reference to each `double` or `float`.
  template <class Action>
  void forEach(Action action) const {
    for (std::size_t k = 0; k < views_.size(); ++k) {
      if (!layouts_[k].is(flag_)) continue;
      if (layouts_[k].is(kNarrow)) {
        std::for_each_n(views_[k].derivativesf, views_[k].count, std::ref(action));
      } else {
        std::for_each_n(views_[k].derivatives, views_[k].count, std::ref(action));
      }
    }
  }

  [[nodiscard]] std::vector<double> copy() const {
    std::vector<double> all;
    forEach([&](double each) { all.push_back(each); });
    return all;
  }

  // Each becomes `next(its place in the sequence, its value)`.
  template <class Next>
  void replace(Next next) const {
    std::size_t place = 0;
    forEach([&]<class Number>(Number& each) { each = static_cast<Number>(next(place++, each)); });
  }

 private:
  std::span<const revenant_array> views_;
  std::span<const Layout> layouts_;
  OperandFlags flag_;
};

// Random ones do not cancel.
class Weights {
 public:
  double next() { return std::uniform_real_distribution(1.0, 2.0)(random_); }

 private:
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in each run.
};

// Poison says more than another NaN, and that more than infinity. Zero if all are finite.
double worstOf(const Derivatives& seeds) {
  double worst = 0;
  seeds.forEach([&](double each) {
    if (std::isfinite(each) || namesSite(worst)) return;
    if (std::isnan(each) || worst == 0) worst = std::isnan(each) ? each : std::abs(each);
  });
  return worst;
}

}  // namespace

void callWithFiniteSeeds(revenant_array_function* function, std::span<const revenant_array> views,
                         std::span<const Layout> layouts, OperandFlags seeded, const void* data,
                         bool isAnySteep) {
  const Derivatives seeds(views, layouts, seeded);
  // The library's own rules let NaNs through.
  const bool isOurs =
      std::ranges::any_of(layouts, [](auto& each) { return each.is(kAccumulated); });
  const double worst = isOurs ? 0 : worstOf(seeds);
  if (worst == 0) return function(views.data(), data);

  // The rule is linear, so a first call finds what those seeds reach.
  const Derivatives results(views, layouts, (kRead | kWritten) & ~seeded);
  const std::vector<double> given = seeds.copy();
  Weights weights;
  seeds.replace([&](std::size_t, double each) {
    return std::isfinite(each) ? 0 : std::copysign(weights.next(), each);
  });
  function(views.data(), data);
  const std::vector<double> reached = results.copy();

  seeds.replace([&](std::size_t k, double) { return std::isfinite(given[k]) ? given[k] : 0; });
  results.replace([](std::size_t, double) { return 0; });
  function(views.data(), data);
  const bool mayBeHidden = isAnySteep && !namesSite(worst);
  results.replace([&](std::size_t k, double each) {
    return reached[k] != 0 ? std::copysign(worst, reached[k]) : (mayBeHidden ? NAN : each);
  });
}

bool hasSteepTangent(const revenant_operand& operand, const std::byte* packedTangents) {
  const Layout layout(operand);
  const auto has = [&]<class Number>(const Number* tangents) {
    for (std::size_t k = 0; k < layout.count(); ++k) {
      if (std::isfinite(tangents[k])) continue;
      const auto* run =
          static_cast<const std::byte*>(operand.first) + layout.offsetOf(k / layout.length);
      if (!std::isnan(reinterpret_cast<const Number*>(run)[k % layout.length])) return true;
    }
    return false;
  };
  return layout.is(kNarrow) ? has(reinterpret_cast<const float*>(packedTangents))
                            : has(reinterpret_cast<const double*>(packedTangents));
}

void tiltAdjoints(std::span<const revenant_array> views, std::span<const Layout> layouts) {
  Weights weights;
  Derivatives(views, layouts, kRead | kActive).replace([&](std::size_t, double each) {
    return each + kTilt * weights.next() * (each + kTiltOfZero);
  });
}

}  // namespace revenant::detail
