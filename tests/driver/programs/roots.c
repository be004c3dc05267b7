// Either half of a root that is squared again, for the other to lie in another module.
#include <math.h>

double root_of(double x) { return sqrt(x); }
double square_of(double x) { return x * x; }
