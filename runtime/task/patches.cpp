// A *patch* gives a formula its limit where it would divide zero by zero. Whether it gives the
// slope too is found by trying both sides nearby. Rounding swamps the difference if they are too
// near, and the units are not known, so the nearest distance that shows a clear power law decides.
#include <absl/cleanup/cleanup.h>
#include <xmmintrin.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cerrno>
#include <cfenv>
#include <cmath>
#include <numbers>

#include "revenant/detail/patch_abi.hpp"

namespace revenant::detail {

namespace {

// No powers of two, for which rounding is too regular.
constexpr std::array kDistances{1.3e-10, 1.1e-8, 9.3e-7, 5.9e-5, 3.7e-3, 0.031, 0.11};
constexpr std::array kMultiples{1.0, -1.0, 2.0, -2.0};

enum class Verdict : std::uint8_t { Unclear, Linear, Other };

bool isNear(double a, double b, double share = 0.2) {
  return std::abs(a - b) <= share * std::abs(b);
}

Verdict judge(const std::array<double, kMultiples.size()>& gaps, double noise) {
  const auto [right, left, farRight, farLeft] = gaps;
  // The formula is defined on one side only. It may leave the point as a line does, or as a root.
  if (std::isnan(right) != std::isnan(left)) {
    const double gap = std::isnan(left) ? right : left;
    const double growth = (std::isnan(left) ? farRight : farLeft) / gap;
    if (!(std::abs(gap) > noise) || growth < 1.2) return Verdict::Unclear;
    const bool isSteep = isNear(growth, 2, 0.01) || isNear(growth, std::numbers::sqrt2, 0.05);
    return isSteep ? Verdict::Linear : Verdict::Other;
  }
  if (!(std::abs(right) > noise)) return Verdict::Unclear;
  const double growth = farRight / right;
  // A formula that has cancelled to its rounding looks like a jump or a pole.
  if (!isNear(farLeft / left, growth) || growth < 1.2) return Verdict::Unclear;
  return isNear(growth, 2) && isNear(-left, right) ? Verdict::Linear : Verdict::Other;
}

using Results = std::array<PatchedResult, kMostPatchedResults>;

// Those whose sides are as far apart at the point as near it. One that marks missing data is met
// again and again, and this spares it the whole trial.
std::bitset<kMostPatchedResults> findJumps(const Results& there, const Results& near,
                                           std::size_t results) {
  std::bitset<kMostPatchedResults> jumps;
  for (std::size_t k = 0; k < results; ++k) {
    const double gap = there[k].general - there[k].special;
    jumps[k] = std::abs(near[k].general - near[k].special - gap) < 1e-3 * std::abs(gap) &&
               std::abs(gap) > 1e-3 * std::abs(there[k].special);
  }
  return jumps;
}

// A formula that has no value at the point can still be tried near it.
bool differs(const PatchedResult& result) {
  return std::isfinite(result.general) &&
         std::abs(result.general - result.special) > 1e-6 * std::abs(result.special);
}

}  // namespace

bool revenant_call_sides_part(PatchSides sides, const void* inputs, std::size_t results,
                              double scale, double rounding, bool jumpsCount) noexcept {
  // Saving the whole environment would take longer than the trial. Traps are off in a run.
  const absl::Cleanup restore = [error = errno, status = _mm_getcsr(),
                                 flags = std::fetestexcept(FE_ALL_EXCEPT)] {
    _mm_setcsr(status);
    if (const int ofX87 = std::fetestexcept(FE_ALL_EXCEPT) & ~flags) std::feclearexcept(ofX87);
    errno = error;
  };
  const double unit = scale != 0 ? scale : 1;
  Results there;
  Results near;
  sides(0, inputs, there.data());
  if (jumpsCount && std::any_of(there.begin(), there.begin() + results, differs)) return true;
  sides(kDistances[3] * unit, inputs, near.data());
  std::bitset<kMostPatchedResults> decided = findJumps(there, near, results);
  for (const double distance : kDistances) {
    if (decided.count() == results) break;
    if (distance < 1000 * rounding && scale != 0) continue;
    std::array<Results, kMultiples.size()> tried;
    for (std::size_t m = 0; m < tried.size(); ++m)
      sides(kMultiples[m] * distance * unit, inputs, tried[m].data());
    for (std::size_t k = 0; k < results; ++k) {
      if (decided[k]) continue;
      std::array<double, kMultiples.size()> gaps{};
      for (std::size_t m = 0; m < tried.size(); ++m)
        gaps[m] = tried[m][k].general - tried[m][k].special;
      const Verdict verdict = judge(gaps, 4 * std::sqrt(rounding) * std::abs(tried[0][k].special));
      if (verdict == Verdict::Linear) return true;
      decided[k] = verdict == Verdict::Other;
    }
  }
  return false;
}

}  // namespace revenant::detail
