/* What the linear solves of C and C++ share. Not for users. */
#pragma once

#include <stddef.h> /* NOLINT(modernize-deprecated-headers): this is C too. */

#include "revenant/passive.h"
#include "revenant/rules.h"

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*, misc-use-anonymous-namespace) */

typedef void revenant_detail_linear_function(const void* a, const double* in, double* out,
                                             size_t n);

/* The data of the two rules. */
typedef struct revenant_detail_system {
  revenant_detail_linear_function *multiply, *solve, *solve_transposed;
  void* (*copy)(const void* a);
  void (*release)(void* copy);
  const void* a;
  size_t count;
  double size_of_b;
} revenant_detail_system;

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

/* x = inverse(A) b, as a constant. */
__attribute__((
    visibility("default"))) extern const revenant_array_rule revenant_detail_solution_rule;
/* Leaves x as it is, and gives it the derivative of inverse(A) r, for a constant A. */
__attribute__((
    visibility("default"))) extern const revenant_array_rule revenant_detail_correction_rule;

/* NOLINTEND(modernize-*, misc-use-anonymous-namespace) */
#ifdef __cplusplus
}
#endif
