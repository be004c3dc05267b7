// Translated Fortran reaches each allocation by an index into one array, which it does not lie in.
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace {
struct Block {
  void* memory;
  long index;
};

[[gnu::noinline]] Block allocate(const double* work, long count) {
  void* memory = std::calloc(count, sizeof(double));
  const long bytes =
      reinterpret_cast<std::intptr_t>(memory) - reinterpret_cast<std::intptr_t>(work);
  return {memory, bytes / static_cast<long>(sizeof(double))};
}

[[gnu::noinline]] void relax(double* work, long to, long from, long count) {
  for (long i = 0; i < count; ++i) work[to + i] += std::sin(work[from + (i + 1) % count]);
}

[[gnu::noinline]] void fill(double* work, long at, const std::vector<double>& x) {
  for (std::size_t i = 0; i < x.size(); ++i) work[at + i] = x[i];
}

[[gnu::noinline]] double dot(const double* work, long a, long b, long count) {
  double sum = 0;
  for (long i = 0; i < count; ++i) sum += work[a + i] * work[b + i];
  return sum;
}
}  // namespace

double objective(const std::vector<double>& x) {
  static double anchor[1];
  double* volatile work = anchor;
  const long count = x.size();
  const Block u = allocate(work, count);
  const Block v = allocate(work, count);
  fill(work, u.index, x);
  relax(work, v.index, u.index, count);
  relax(work, u.index, v.index, count);
  const double result = dot(work, u.index, v.index, count);
  std::free(u.memory);
  std::free(v.memory);
  return result;
}

std::vector<double> point() { return {0.6, -0.4, 1.3, 0.2}; }
