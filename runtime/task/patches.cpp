// A *patch* gives a formula its limit where it would divide zero by zero. Whether it gives the
// slope too is found by trying both sides nearby. Rounding swamps the difference if they are too
// near, and the units are not known, so the nearest distance that shows a clear power law decides.
#include <absl/cleanup/cleanup.h>
#include <absl/hash/hash.h>

#include <array>
#include <bitset>
#include <cerrno>
#include <cfenv>
#include <cmath>
#include <cstring>

#include "revenant/detail/patch_abi.hpp"

namespace revenant::detail {

namespace {

// No powers of two, for which rounding is too regular.
constexpr std::array kDistances{1.3e-10, 1.1e-8, 9.3e-7, 5.9e-5, 3.7e-3, 0.031, 0.11};
constexpr std::array kMultiples{1.0, -1.0, 2.0, -2.0};

enum class Verdict : std::uint8_t { Unclear, Linear, Other };

bool isNear(double a, double b) { return std::abs(a - b) <= 0.2 * std::abs(b); }

Verdict judge(const std::array<double, kMultiples.size()>& gaps, double noise) {
  const auto [right, left, farRight, farLeft] = gaps;
  // The formula is defined on one side only.
  if (std::isnan(right) != std::isnan(left)) return Verdict::Other;
  if (!(std::abs(right) > noise)) return Verdict::Unclear;
  const double growth = farRight / right;
  // A formula that has cancelled to its rounding looks like a jump or a pole.
  if (!isNear(farLeft / left, growth) || growth < 1.2) return Verdict::Unclear;
  return isNear(growth, 2) && isNear(-left, right) ? Verdict::Linear : Verdict::Other;
}

bool tryNearby(PatchSides sides, const void* inputs, std::size_t results, double scale,
               double rounding) {
  std::fenv_t environment;
  std::feholdexcept(&environment);
  const absl::Cleanup restore = [&, error = errno] {
    std::fesetenv(&environment);
    errno = error;
  };
  std::bitset<kMostPatchedResults> decided;
  for (const double distance : kDistances) {
    if (distance < 1000 * rounding && scale != 0) continue;
    std::array<std::array<PatchedResult, kMostPatchedResults>, kMultiples.size()> tried;
    for (std::size_t m = 0; m < tried.size(); ++m)
      sides(kMultiples[m] * distance * (scale != 0 ? scale : 1), inputs, tried[m].data());
    for (std::size_t k = 0; k < results; ++k) {
      if (decided[k]) continue;
      std::array<double, kMultiples.size()> gaps{};
      for (std::size_t m = 0; m < tried.size(); ++m)
        gaps[m] = tried[m][k].general - tried[m][k].special;
      const Verdict verdict = judge(gaps, 4 * std::sqrt(rounding) * std::abs(tried[0][k].special));
      if (verdict == Verdict::Linear) return true;
      decided[k] = verdict == Verdict::Other;
    }
    if (decided.count() == results) break;
  }
  return false;
}

// Sparse data meets one patch again and again, mostly with the same numbers.
struct Trial {
  PatchSides sides;
  std::array<std::byte, 96> inputs;
  bool parts;
};
constinit thread_local std::array<Trial, 4> recentTrials{};

}  // namespace

bool revenant_call_sides_part(PatchSides sides, const void* inputs, std::size_t inputBytes,
                              std::size_t results, double scale, double rounding) noexcept {
  Trial& recent = recentTrials[absl::HashOf(sides) % recentTrials.size()];
  if (inputBytes > recent.inputs.size()) return tryNearby(sides, inputs, results, scale, rounding);
  if (recent.sides != sides || std::memcmp(recent.inputs.data(), inputs, inputBytes) != 0) {
    recent.sides = sides;
    std::memcpy(recent.inputs.data(), inputs, inputBytes);
    recent.parts = tryNearby(sides, inputs, results, scale, rounding);
  }
  return recent.parts;
}

}  // namespace revenant::detail
