/* The part of revenant_linear_solve that is differentiated. Not for users. */
#pragma once

#include "revenant/detail/linear_system.h"

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*, misc-use-anonymous-namespace) */

/* The method is that of revenant::linear_solve. */
__attribute__((unused)) static inline revenant_status revenant_linear_solve(
    const revenant_linear_system* system, const void* a, const double* b, double* x, size_t n) {
  if (!system || !system->multiply || !system->solve || !system->solve_transposed ||
      !system->copy || !system->release || (n && (!b || !x))) {
    return REVENANT_MISUSE;
  }
  const revenant_detail_system data = {system->multiply,
                                       system->solve,
                                       system->solve_transposed,
                                       system->copy,
                                       system->release,
                                       a,
                                       n,
                                       revenant_detail_size(b, n)};
  size_t k;
  __attribute__((cleanup(revenant_detail_release))) double* residual = revenant_detail_zeros(n);
  __attribute__((cleanup(revenant_detail_release))) double* product = revenant_detail_zeros(n);
  if (!residual || !product) return REVENANT_OUT_OF_MEMORY;
  for (k = 0; k < n; ++k) residual[k] = b[k];

  const revenant_operand operands[] = {revenant_reads(residual, n), revenant_writes(x, n)};
  revenant_apply(&revenant_detail_solution_rule, operands, 2, &data, sizeof data);
  system->multiply(a, x, product, n);
  for (k = 0; k < n; ++k) residual[k] -= product[k];
  revenant_apply(&revenant_detail_correction_rule, operands, 2, &data, sizeof data);
  return REVENANT_OK;
}

/* NOLINTEND(modernize-*, misc-use-anonymous-namespace) */
#ifdef __cplusplus
}
#endif
