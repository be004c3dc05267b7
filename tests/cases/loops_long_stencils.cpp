// Stencils that are long enough for windows: with gaps, wide, backward, strided, under
// conditions, over rows of one cell, and with an output that overlaps the input.
#include <cmath>
#include <numeric>
#include <vector>

namespace {
constexpr int kLength = 230;

[[gnu::noinline]] void centred(double* out, const double* u, int n) {
  for (int i = 1; i + 1 < n; ++i) out[i] = 0.3 * u[i + 1] - 0.4 * u[i - 1];
}

[[gnu::noinline]] void wide(double* out, const double* u, const double* rate, int n) {
  for (int i = 6; i + 6 < n; ++i)
    out[i] = u[i] + 0.1 * *rate * (u[i - 6] * u[i + 6] - u[i - 2] + u[i + 2] * u[i + 3]);
}

[[gnu::noinline]] void backward(double* out, const double* u, int n) {
  for (int i = n - 3; i >= 0; --i) out[i] = 0.5 * u[i] * u[i + 2] - 0.3 * u[i + 1];
}

[[gnu::noinline]] void coarsen(double* out, const double* u, int n) {
  for (int i = 1; 2 * i + 2 < n; ++i)
    out[i] = 0.4 * u[2 * i - 1] + 0.3 * u[2 * i] * u[2 * i + 2] - 0.2 * u[2 * i + 1];
}

[[gnu::noinline]] void upwind(double* out, const double* u, int n) {
  for (int i = 1; i + 2 < n; ++i) {
    if (i % 3 == 0) {
      out[i] = std::sin(u[i - 1]) * u[i];
    } else {
      out[i] = u[i] - 0.2 * u[i + (i % 3)];
    }
    if (i % 5 == 0) out[i] += 0.3 * u[i + 2];
    if (i == 200) break;
  }
}

[[gnu::noinline]] void byRows(double* out, const double* u, int width, int n) {
  for (int row = 1; (row + 2) * width <= n; ++row) {
    for (int c = row * width + 1; c < (row + 1) * width - 1; ++c)
      out[c] = 0.2 * (u[c - 1] * u[c + 1] + u[c] + u[c - width] - u[c + width]);
  }
}

// The vector changes between products. Lengths that are known turn indices into counts of bytes.
double powerMethod(const std::vector<double>& entries) {
  constexpr int kSide = 12;
  std::vector<double> v(kSide, 1.0);
  std::vector<double> w(kSide);
  for (int step = 0; step < 3; ++step) {
    for (int i = 0; i < kSide; ++i)
      w[i] = std::inner_product(v.begin(), v.end(), &entries[i * kSide], 0.0);
    for (int i = 0; i < kSide; ++i) v[i] = 0.3 * w[i];
  }
  return std::accumulate(v.begin(), v.end(), 0.0);
}
}  // namespace

double objective(const std::vector<double>& x) {
  double total = 0.0;
  for (int shift : {kLength, 1, 0, -2}) {
    std::vector<double> memory(3 * kLength);
    for (int i = 0; i < 3 * kLength; ++i) memory[i] = 0.5 * std::sin(x[i % x.size()] + 0.1 * i);
    double *p = memory.data() + kLength, *q = p + shift;
    centred(q, p, kLength);
    wide(p, q, memory.data(), kLength);
    backward(q, p, kLength);
    coarsen(p, q, kLength);
    upwind(q, p, kLength);
    for (int width : {3, 4, 23}) byRows(memory.data(), q, width, kLength - 2);
    for (int i = 0; i < 3 * kLength; ++i) total += memory[i] * std::cos(0.13 * i);
    total += powerMethod(memory);
  }
  return total;
}

std::vector<double> point() { return {0.5, 0.45, -0.72, 0.9}; }
