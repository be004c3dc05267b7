// Takes gradients where the runtime's malloc and pthread_create do not come first.
#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <revenant/revenant.hpp>
#include <thread>

extern "C" double* recycle(void* block, std::size_t count);
extern "C" void startSquaring(std::atomic<int>* flag, double* number);
extern "C" void stopSquaring();

namespace {

volatile std::size_t count = 3;

// malloc gives the same block for 8 bytes as for 24.
double recycles(double x) {
  double* numbers = recycle(std::malloc(sizeof x), count);
  auto* after = static_cast<double*>(std::calloc(2, sizeof x));
  for (std::size_t k = 0; k < count; ++k) numbers[k] = x * static_cast<double>(k);
  after[count % 2] = x;
  const double sum = numbers[count - 1] + after[count % 2];
  std::free(after);
  std::free(numbers);
  return sum;
}

std::atomic<int> flag = 0;
double number = 0;

double asksThread(double x) {
  number = x;
  for (flag = 1; flag != 0;) std::this_thread::yield();
  return number;
}

double loads(double x) { return dlopen("./liblate.so", RTLD_NOW) != nullptr ? 2 * x : 0; }

void report(double (*f)(double)) try {
  std::printf("slope %g\n", revenant::gradient(f, 1.5).gradient);
} catch (const revenant::Error& error) {
  std::puts(error.what());
}

}  // namespace

int check() {
  report(loads);
  report(loads);
  std::printf("slopes %g %g\n", revenant::gradient(recycles, 1.5).gradient,
              revenant::tangent(recycles, 1.5, 1.0).slope);
  startSquaring(&flag, &number);
  report(asksThread);
  flag = 2;
  stopSquaring();
  return 0;
}
