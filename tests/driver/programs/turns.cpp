// Exits with 0 if each OpenMP region has the value that libomp's own team gives it, and that
// value's gradient. Each is a multiple of x squared.
#include <omp.h>

#include <cstdio>
#include <numeric>
#include <revenant/revenant.hpp>
#include <utility>
#include <vector>

namespace {

constexpr int kCount = 12;
using Numbers = std::vector<double>;

void onAFixedTeam(double x, Numbers& y) {
#pragma omp parallel num_threads(kCount - 2)
  {
#pragma omp critical
    y[0] += x * x;
#pragma omp master
    y[1] += x * x;
#pragma omp single
    y[2] += x * x;
  }
#pragma omp parallel
  y[omp_get_thread_num()] *= 3;
}

// The slots still hold an earlier call's parts.
void inOldSlots(double x, Numbers& y) {
  static Numbers slots(kCount);
#pragma omp parallel
  {
    double part = 0;
#pragma omp for nowait
    for (int k = 0; k < kCount; ++k) part += k * x * x;
    slots[omp_get_thread_num()] = part;
  }
  y = slots;
}

void byWhoRunsEachIteration(double x, Numbers& y) {
  double sum = 0;
  int last = 0;
  for (const unsigned count : {1, 2, 3, 7, 10}) {
#pragma omp parallel for reduction(+ : sum) lastprivate(last)
    for (unsigned k = 0; k < count; ++k) sum += (last = (k * k + 1) * omp_get_thread_num()) * x * x;
    y[0] += last * x * x;
    for ([[maybe_unused]] const int chunk : {1, 2, 20}) {
#pragma omp parallel for reduction(+ : sum) lastprivate(last) schedule(static, chunk)
      for (long k = count; k > 0; --k) sum += (last = k * k * omp_get_thread_num()) * x * x;
      y[1] += last * x * x;
    }
  }
  y[2] = sum;
}

// In turns, the first member would read what the last has yet to write.
void acrossABarrier(double x, Numbers& y) {
#pragma omp parallel
  {
#pragma omp for
    for (int k = 0; k < kCount; ++k) y[k] = k * x;
#pragma omp for
    for (int k = 0; k < kCount / 2; ++k) y[k] *= std::exchange(y[kCount - 1 - k], 0);
  }
}

[[gnu::target_clones("avx2", "default")]] void fillThenMultiply(double x, Numbers& y) {
#pragma omp for
  for (int k = 0; k < kCount; ++k) y[k] = k * x;
#pragma omp for
  for (int k = 0; k < kCount / 2; ++k) y[k] *= std::exchange(y[kCount - 1 - k], 0);
}

void acrossABarrierInAVersion(double x, Numbers& y) {
#pragma omp parallel
  fillThenMultiply(x, y);
}

// Members that took turns would wait for ever.
void untilAllHaveCome(double x, Numbers& y) {
  int come = 0;
#pragma omp parallel
  {
#pragma omp critical
    ++come;
    for (bool all = false; !all;) {
#pragma omp critical
      all = come == omp_get_num_threads();
    }
    for (int k = omp_get_thread_num(); k < kCount; k += omp_get_num_threads()) y[k] = x * x;
  }
}

void inCheckpoints(double x, Numbers& y) {
  revenant::checkpointed_for(3, revenant::Snapshots{2}, [&] { onAFixedTeam(x, y); });
}

void fromClearedMemory(double x, Numbers& y) {
  for (double& each : y) {
    void* block = omp_calloc(1, sizeof(double), omp_default_mem_alloc);
    volatile double& number = *static_cast<double*>(block);
    each = number + x * x;
    number = each;
    omp_free(block, omp_default_mem_alloc);
  }
}

template <void (*region)(double, Numbers&)>
bool isRight(const char* name) {
  const auto f = [](double x) {
    Numbers y(kCount);
    region(x, y);
    return std::accumulate(y.begin(), y.end(), 0.0);
  };
  const double factor = f(1);
  const auto [value, slope] = revenant::gradient(f, 3.0);
  std::printf("%s: %g and %g, for %g x^2\n", name, value, slope, factor);
  return value == 9 * factor && slope == 6 * factor &&
         revenant::tangent(f, 3.0, 1.0).slope == slope;
}

}  // namespace

int main() {
  const bool allAreRight =
      isRight<onAFixedTeam>("fixed team") && isRight<inOldSlots>("old slots") &&
      isRight<byWhoRunsEachIteration>("schedules") && isRight<acrossABarrier>("barrier") &&
      isRight<acrossABarrierInAVersion>("version") && isRight<untilAllHaveCome>("polling") &&
      isRight<inCheckpoints>("checkpoints") && isRight<fromClearedMemory>("omp_calloc");
  return allAreRight ? 0 : 1;
}
