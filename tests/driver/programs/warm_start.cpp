// Solvers whose norms come from OpenMP's reductions or from BLAS. Each must be right from a cold
// start, and refused from its own solution.
#include <cblas.h>

#include <cmath>
#include <cstdio>
#include <revenant/revenant.hpp>
#include <vector>

namespace {

using Numbers = std::vector<double>;

constexpr int kSize = 50;

double largestChange(const Numbers& u, Numbers& next, double load) {
  double largest = 0;
#pragma omp parallel for reduction(max : largest)
  for (int i = 1; i < kSize - 1; ++i) {
    next[i] = (u[i - 1] + u[i + 1] + load) / 3;
    largest = std::fmax(largest, std::abs(next[i] - u[i]));
  }
  return largest;
}

double summedChange(const Numbers& u, Numbers& next, double load) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i < kSize - 1; ++i) {
    next[i] = (u[i - 1] + u[i + 1] + load) / 3;
    sum += (next[i] - u[i]) * (next[i] - u[i]);
  }
  return std::sqrt(sum);
}

double changeByBlas(const Numbers& u, Numbers& next, double load) {
  for (int i = 1; i < kSize - 1; ++i) next[i] = (u[i - 1] + u[i + 1] + load) / 3;
  Numbers change = next;
  cblas_daxpy(kSize, -1, u.data(), 1, change.data(), 1);
  return cblas_dnrm2(kSize, change.data(), 1);
}

template <auto Sweep>
Numbers solve(Numbers u, double load) {
  for (Numbers next = u; Sweep(u, next, load) > 1e-11;) u.swap(next);
  return u;
}

template <auto Sweep>
void report() {
  for (const Numbers& guess : {Numbers(kSize), solve<Sweep>(Numbers(kSize), 1)}) {
    try {
      const auto middle = [&](double load) { return solve<Sweep>(guess, load)[kSize / 2]; };
      std::printf("%.6f ", revenant::gradient(middle, 1.0).gradient);
    } catch (const revenant::Error&) {
      std::printf("refused ");
    }
  }
}

}  // namespace

int main() {
  report<largestChange>();
  report<summedChange>();
  report<changeByBlas>();
  std::puts("");
}
