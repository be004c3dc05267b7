// The slopes of sin, erf, pow and j0 need the library's functions of these names.
#ifndef LINKAGE
#define LINKAGE static
#endif

__attribute__((noinline)) LINKAGE double cos(double x) { return 3 * x; }
__attribute__((noinline)) LINKAGE double exp(double x) { return 5 * x; }
__attribute__((noinline)) LINKAGE double log(double x) { return 7 * x; }
LINKAGE volatile double j1 = 3;

double useOwnNames(double x) { return cos(x) + exp(x) + log(x) + j1; }
