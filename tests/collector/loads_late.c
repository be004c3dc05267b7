// Loads the library, and the collector with it, while it runs.
#include <dlfcn.h>
#include <revenant/revenant.h>
#include <stdio.h>

static double f(const double* x, size_t count, void* allocate) {
  (void)count;
  volatile double* object = ((double* (*)(void))allocate)();
  *object *= x[0];
  return *object;
}

int main(void) {
  void* allocate = dlsym(dlopen("./libnodes.so", RTLD_NOW), "native_new");
  const double x = 1.5;
  double value = 0;
  double slope = 0;
  if (revenant_gradient(f, allocate, &x, 1, &value, &slope) != REVENANT_OK) {
    puts(revenant_error_message());
  }
  printf("slope %g\n", slope);
  return 0;
}
