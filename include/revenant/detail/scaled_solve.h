/* What the linear solves of C and C++ share. Not for users. */
#pragma once

#include <stddef.h> /* NOLINT(modernize-deprecated-headers): this is C too. */

#include "revenant/passive.h"

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*, misc-use-anonymous-namespace) */

typedef void revenant_detail_solver(const void* a, const double* b, double* x, size_t n);

/* The largest magnitude, as a constant. */
__attribute__((unused)) static inline double revenant_detail_size(const double* b, size_t n) {
  double size = 0;
  size_t k;
  for (k = 0; k < n; ++k) {
    const double magnitude = __builtin_fabs(revenant_stop_gradient(b[k]));
    if (magnitude > size) size = magnitude;
  }
  return size;
}

/* Solves for a derivative. `right` is finite, and `solution` starts from zeros. */
__attribute__((visibility("default"))) void revenant_detail_solve_scaled(
    revenant_detail_solver* solve, const void* a, double size_of_b, const double* right,
    double* solution, size_t count);

/* NOLINTEND(modernize-*, misc-use-anonymous-namespace) */
#ifdef __cplusplus
}
#endif
