// The solves that give linear_solve its derivatives. A solver's tolerance may be absolute, so a
// small right side is scaled up: to b's size, and at least to 1, since b may be a residual that is
// below the tolerance already. A power of two rounds nothing.
#include "revenant/detail/scaled_solve.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "revenant/error.hpp"

void revenant_detail_solve_scaled(revenant_detail_solver* solve, const void* a, double size_of_b,
                                  const double* right, double* solution, size_t count) {
  const double size = revenant_detail_size(right, count);
  if (size == 0) return;
  const auto answersZero = [&](int shift) {
    std::vector<double> scaled(right, right + count);
    for (double& each : scaled) each = std::ldexp(each, shift);
    solve(a, scaled.data(), solution, count);
    return revenant_detail_size(solution, count) == 0;
  };
  const int wanted = std::isfinite(size_of_b) && size_of_b > 1 ? std::ilogb(size_of_b) : 0;
  const int shift = std::max(0, wanted - std::ilogb(size));
  // Zero is right if it stays so, as for a boundary that the solver holds fixed.
  constexpr int kFarLarger = 20;
  if (answersZero(shift) && !answersZero(shift + kFarLarger)) {
    throw revenant::Error(
        "linear_solve: the solver returned zeros for a derivative, which would be lost. Make its "
        "tolerance relative to the right side");
  }
  for (size_t k = 0; k < count; ++k) solution[k] = std::ldexp(solution[k], -shift);
}
