// Prints the slopes of four of the library's functions at 1, and what own_names.c computes.
#include <math.h>
#include <revenant/revenant.h>
#include <stdio.h>

double j0(double x);  // Not in ISO C.
double useOwnNames(double x);

static double sum(const double* x, size_t n, void* base) {
  (void)n;
  return sin(x[0]) + erf(x[1]) + pow(*(const double*)base, x[2]) + j0(x[3]);
}

int main(int count, char** arguments) {
  (void)arguments;
  const double x[] = {1, 1, 1, 1};
  double base = 2.5;
  double slopes[4];
  if (revenant_gradient(sum, &base, x, 4, NULL, slopes) != REVENANT_OK) return 1;
  printf("%g %g %g %g, %g\n", slopes[0], slopes[1], slopes[2], slopes[3], useOwnNames(count));
}
