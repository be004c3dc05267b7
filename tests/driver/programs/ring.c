// A work array in a shared mapping, in a program whose differentiated code reads and maps nothing.
#define _GNU_SOURCE
#include <revenant/revenant.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct Ends {
  double *in, *out;
};

static double f(const double* x, size_t count, void* context) {
  (void)count;
  const struct Ends* ends = context;
  *ends->in = x[0] * x[0];
  return *ends->out;
}

int main(int argc, char** argv) {
  (void)argv;
  const int file = memfd_create("ring", 0);
  if (ftruncate(file, sizeof(double)) != 0) return 1;
  struct Ends ends;
  ends.in = mmap(NULL, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ends.out = argc > 1 ? mmap(NULL, sizeof(double), PROT_READ, MAP_SHARED, file, 0) : ends.in;
  const double x = 1.5;
  double value = 0;
  double slope = 0;
  if (revenant_gradient(f, &ends, &x, 1, &value, &slope) != REVENANT_OK) {
    puts(revenant_error_message());
  }
  printf("slope %g\n", slope);
  return 0;
}
