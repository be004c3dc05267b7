// Prints whether each OpenMP region gets its gradient, or is refused for counting on its team.
#include <omp.h>

#include <cstdio>
#include <numeric>
#include <revenant/revenant.hpp>
#include <string>
#include <vector>

namespace {

constexpr int kCount = 12;
using Numbers = std::vector<double>;

void byTeamSize(double x, Numbers& y) {
#pragma omp parallel
  for (int k = omp_get_thread_num(); k < kCount; k += omp_get_num_threads()) y[k] = x * x;
}

void inEachThreadsSlot(double x, Numbers& y) {
#pragma omp parallel
  {
    double& own = y[omp_get_thread_num()];
#pragma omp for schedule(dynamic)
    for (int k = 0; k < kCount; ++k) own += x * x;
  }
}

void byMostThreads(double x, Numbers& y) {
  const int most = omp_get_max_threads();
#pragma omp parallel
  {
#pragma omp for
    for (int k = 0; k < kCount; ++k) y[k] = x;
    for (int k = omp_get_thread_num(); k < kCount; k += most) y[k] *= x;
  }
}

void onAFixedTeam(double x, Numbers& y) {
#pragma omp parallel num_threads(kCount)
  {
#pragma omp critical
    y[0] += x * x;
  }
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
}
