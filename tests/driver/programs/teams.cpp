// Prints whether each OpenMP region gets its gradient, or is refused for counting on its team.
// None of their members can take turns, since they use a thread-local.
#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <revenant/revenant.hpp>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr int kCount = 12;
using Numbers = std::vector<double>;

thread_local int visits = 0;

void byTeamSize(double x, Numbers& y) {
#pragma omp parallel
  {
    ++visits;
    for (int k = omp_get_thread_num(); k < kCount; k += omp_get_num_threads()) y[k] = x * x;
  }
}

void inEachThreadsSlot(double x, Numbers& y) {
#pragma omp parallel
  {
    ++visits;
    double& own = y[omp_get_thread_num()];
#pragma omp for schedule(dynamic)
    for (int k = 0; k < kCount; ++k) own += x * x;
  }
}

void byMostThreads(double x, Numbers& y) {
  const int most = omp_get_max_threads();
#pragma omp parallel
  {
    ++visits;
#pragma omp for
    for (int k = 0; k < kCount; ++k) y[k] = x;
    for (int k = omp_get_thread_num(); k < kCount; k += most) y[k] *= x;
  }
}

void onAFixedTeam(double x, Numbers& y) {
#pragma omp parallel num_threads(kCount)
  {
    ++visits;
#pragma omp critical
    y[0] += x * x;
  }
}

// The slots of the other members hold what an earlier region left.
void inOldSlots(double x, Numbers& y) {
  std::fill_n(y.begin(), omp_get_max_threads(), x);
#pragma omp parallel
  {
    ++visits;
    const int member = omp_get_thread_num();
    double part = 0;
    for (int k = member; k < kCount; k += omp_get_num_threads()) part += x * x;
#pragma omp barrier
    y[member] = part;
  }
}

void inOldSlotsFromALoop(double x, Numbers& y) {
  std::fill_n(y.begin(), omp_get_max_threads(), x);
#pragma omp parallel
  {
    ++visits;
    double part = 0;
#pragma omp for
    for (int k = 0; k < kCount; ++k) y[omp_get_thread_num()] = part += x * x;
#pragma omp single
    y.back() = 0;
  }
}

void withWorkSpace(double x, Numbers& y) {
#pragma omp parallel
  {
    ++visits;
    Numbers work(1);
#pragma omp for schedule(dynamic)
    for (int k = 0; k < kCount; ++k) {
      work[0] = x;
      y[k] = x * work[0];
    }
  }
}

void keepLargest(Numbers& slots, double number) {
  double& own = slots[omp_get_thread_num()];
  own = std::max(own, number);
}

void inOldSlotsByACall(double x, Numbers& y) {
  std::fill_n(y.begin(), omp_get_max_threads(), x);
  void (*volatile keep)(Numbers&, double) = keepLargest;
#pragma omp parallel
  {
    ++visits;
#pragma omp for
    for (int k = 0; k < kCount; ++k) keep(y, kCount * x * x);
  }
}

void inOldIntegerSlots(double x, Numbers& y) {
  std::vector<int> counts(omp_get_max_threads(), 1);
#pragma omp parallel
  {
    ++visits;
    counts[omp_get_thread_num()] = kCount / omp_get_num_threads();
  }
  y[0] = std::accumulate(counts.begin(), counts.end(), 0) * x * x;
}

void inRoles(double x, Numbers& y) {
#pragma omp parallel num_threads(2)
  {
    ++visits;
    if (omp_get_thread_num() == 0) {
      y[0] = x;
    } else {
      y[1] = kCount * x;
    }
#pragma omp barrier
#pragma omp single
    y[0] *= std::exchange(y[1], 0);
  }
}

void withNeighbours(double x, Numbers& y) {
#pragma omp parallel
  {
    ++visits;
    const int member = omp_get_thread_num();
    const int first = member * kCount / omp_get_num_threads();
    const int end = (member + 1) * kCount / omp_get_num_threads();
    for (int k = first; k < end; ++k) y[k] = x;
#pragma omp barrier
    if (member > 0) y[first - 1] *= x;
    for (int k = first; k < end - 1; ++k) y[k] *= x;
    if (end == kCount) y[end - 1] *= x;
  }
}

// The second region could take turns, but must agree with the first about the size.
void byAnotherRegionsSize(double x, Numbers& y) {
  int size = 0;
#pragma omp parallel
  {
    ++visits;
#pragma omp single
    size = omp_get_num_threads();
#pragma omp master
    y[0] = 0;
  }
#pragma omp parallel
  for (int k = omp_get_thread_num(); k < kCount; k += size) y[k] += x * x;
}

template <void (*region)(double, Numbers&)>
std::string outcome() {
  const auto f = [](double x) {
    Numbers y(kCount);
    region(x, y);
    return std::accumulate(y.begin(), y.end(), 0.0);
  };
  try {
    return revenant::gradient(f, 3.0).gradient == 6 * kCount ? "right " : "wrong ";
  } catch (const revenant::Error& error) {
    return std::string(error.what()).find("counts on several") != std::string::npos ? "refused "
                                                                                    : error.what();
  }
}

}  // namespace

int main() {
  std::puts((outcome<byTeamSize>() + outcome<inEachThreadsSlot>() + outcome<byMostThreads>() +
             outcome<onAFixedTeam>())
                .c_str());
  std::puts(("then " + outcome<inOldSlots>() + outcome<inRoles>() + outcome<withNeighbours>() +
             outcome<byAnotherRegionsSize>())
                .c_str());
  std::puts(("last " + outcome<inOldSlotsFromALoop>() + outcome<withWorkSpace>() +
             outcome<inOldSlotsByACall>() + outcome<inOldIntegerSlots>())
                .c_str());
}
