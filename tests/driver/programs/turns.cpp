// Exits with 0 if each OpenMP region has the value that libomp's own team gives it, and that
// value's gradient. Each is a multiple of x squared.
#include <omp.h>

#include <cstdio>
#include <mutex>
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

// The first member reads what the last writes.
void acrossABarrier(double x, Numbers& y) {
#pragma omp parallel
  {
#pragma omp for schedule(dynamic)
    for (int k = 0; k < kCount; ++k) y[k] = x;
#pragma omp for
    for (int k = 0; k < kCount; ++k) y[kCount - 1 - k] *= k;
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

void inOldSlotsAfterABarrier(double x, Numbers& y) {
  static Numbers slots(kCount);
  static std::vector<int> counts(kCount);
#pragma omp parallel
  {
    const int member = omp_get_thread_num();
    double part = 0;
    int count = 0;
#pragma omp for
    for (int k = 0; k < kCount; ++k) {
      slots[member] = part += k * x * x;
      counts[member] = ++count;
    }
#pragma omp single
    for (int k = 0; k < kCount; ++k) y[k] = slots[k] * counts[k];
#pragma omp critical
    y[0] += part + x * x;
  }
}

// Each member reads the next one's variable, which has to stay where it is.
void passAround(std::vector<const double*>& shown, double& own) {
  const int member = omp_get_thread_num();
  shown[member] = &own;
#pragma omp barrier
  const double next = *shown[(member + 1) % omp_get_num_threads()];
#pragma omp barrier
  own = next + member * own;
}

void withPrivateDataAcrossBarriers(double x, Numbers& y) {
  std::vector<const double*> shown(kCount);
  double total = 0;
#pragma omp parallel
  {
    double own = x * (1 + omp_get_thread_num());
    Numbers history{x};
    for (int step = 0; step < 4; ++step) {
      if (step != 1) passAround(shown, own);
      history.push_back(own + history.back());
#pragma omp for reduction(+ : total)
      for (int k = 0; k < kCount; ++k) total += k * own;
    }
    y[omp_get_thread_num()] = history.back() * total;
  }
}

void onDynamicSchedules(double x, Numbers& y) {
  std::vector<Numbers> lists(omp_get_max_threads());
  std::mutex mutex;
  for (const unsigned count : {0, 1, 2, 5, 11}) {
    unsigned last = 0;
    // Without the modifier, libomp 19 sometimes leaves `last` unassigned.
#pragma omp parallel for schedule(monotonic : dynamic, 2) lastprivate(last)
    for (unsigned k = 0; k < count; ++k) lists[omp_get_thread_num()].push_back((last = k + 1) * x);
    if (count > 0) y[0] += last * x * x;
#pragma omp parallel
    {
#pragma omp for schedule(guided)
      for (long k = count; k > 0; --k) {
        const std::lock_guard lock(mutex);
        y[1] += k * x * x;
      }
#pragma omp critical
      y[2] += x * x;
    }
  }
  for (const Numbers& list : lists) y[3] += x * std::accumulate(list.begin(), list.end(), 0.0);
}

void inNestedRegions(double x, Numbers& y) {
#pragma omp parallel
  {
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
#pragma omp atomic
      y[0] += (1 + omp_get_thread_num()) * x * x;
    }
    y[1 + omp_get_thread_num()] = x * x;
  }
}

// In turns, the first member to leave its handler would destroy the last one's exception.
void withABarrierInAHandler(double x, Numbers& y) {
#pragma omp parallel
  try {
    throw Numbers{x};
  } catch (const Numbers& thrown) {
#pragma omp barrier
#pragma omp for nowait
    for (int k = 0; k < kCount; ++k) y[k] = Numbers(2, k * x)[1] * thrown[0];
  }
}

int weight(int k) { return k + 2; }
REVENANT_PASSIVE(weight);

void withAPassiveFunction(double x, Numbers& y) {
#pragma omp parallel
  y[omp_get_thread_num()] = weight(omp_get_thread_num()) * x * x;
}

extern "C" double cblas_ddot(int, const double*, int, const double*, int);

void withBlasAndAChosenMember(double x, Numbers& y) {
#pragma omp parallel proc_bind(close)
  {
    y[omp_get_thread_num()] = (1 + omp_in_parallel()) * cblas_ddot(1, &x, 1, &x, 1);
#pragma omp flush
#pragma omp barrier
#pragma omp masked filter(1)
    y[0] += omp_get_thread_num() * y[1];
  }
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
  revenant::checkpointed_for(3, revenant::Snapshots{2}, [&] {
    Numbers z(kCount);
    withPrivateDataAcrossBarriers(x, z);
    y[1] += z[0] + z[2];
  });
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
      isRight<inCheckpoints>("checkpoints") && isRight<fromClearedMemory>("omp_calloc") &&
      isRight<inOldSlotsAfterABarrier>("slots and barriers") &&
      isRight<withPrivateDataAcrossBarriers>("private data") &&
      isRight<onDynamicSchedules>("dynamic") && isRight<inNestedRegions>("nested") &&
      isRight<withAPassiveFunction>("passive") && isRight<withBlasAndAChosenMember>("BLAS") &&
      isRight<withABarrierInAHandler>("handler");
  return allAreRight ? 0 : 1;
}
