// The solves that give linear_solve its derivatives. A solver's tolerance may be absolute, and
// chosen for b, so a smaller right side is scaled up to b's size. A power of two rounds nothing.
#include "revenant/detail/scaled_solve.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "revenant/error.hpp"

void revenant_detail_solve_scaled(revenant_detail_solver* solve, const void* a, double size_of_b,
                                  const double* right, double* solution, size_t count) {
  const double size = revenant_detail_size(right, count);
  if (size == 0) return;
  const double wanted = std::isnormal(size_of_b) ? size_of_b : 1;
  const int shift = std::max(0, std::ilogb(wanted) - std::ilogb(size));
  std::vector<double> scaled(right, right + count);
  for (double& each : scaled) each = std::ldexp(each, shift);
  solve(a, scaled.data(), solution, count);
  if (std::all_of(solution, solution + count, [](double each) { return each == 0; })) {
    throw revenant::Error(
        "linear_solve: the solver returned zeros for a right side that is not zero, so the "
        "derivative would be lost. Make its tolerance relative to the right side");
  }
  for (size_t k = 0; k < count; ++k) solution[k] = std::ldexp(solution[k], -shift);
}
