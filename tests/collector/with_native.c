// Takes its collected objects from a library alone. Each that dies active must leave nothing to the
// next at its address.
#include <gc/gc.h>
#include <revenant/passive.h>
#include <revenant/revenant.h>
#include <stdio.h>

#include "native_nodes.h"

REVENANT_PASSIVE(native_free);

enum { kRounds = 200000 };

static double f(const double* x, size_t count, void* frees) {
  (void)count;
  double sum = x[0];
  for (int k = 0; k < kRounds; ++k) {
    volatile double* object = k % 3 == 0   ? native_new()
                              : k % 3 == 1 ? native_new_by_pointer()
                                           : native_new_from_list();
    sum += *object;
    *object = x[0];
    if (frees != NULL) native_free((double*)object);
  }
  return sum;
}

int main(void) {
#ifdef ALLOCATES_TOO
  // The program then has wrappers of its own.
  GC_reachable_here(GC_MALLOC(1));
#endif
  double x = 1.5;
  const double direction = 1;
  for (int frees = 0; frees < 2; ++frees) {
    double value = 0;
    double slope = 0;
    double tangent = 0;
    if (revenant_gradient(f, frees ? &x : NULL, &x, 1, &value, &slope) != REVENANT_OK ||
        revenant_tangent(f, frees ? &x : NULL, &x, &direction, 1, &value, &tangent) !=
            REVENANT_OK) {
      puts(revenant_error_message());
    }
    printf("%g %g ", slope, tangent);
  }
  return 0;
}
