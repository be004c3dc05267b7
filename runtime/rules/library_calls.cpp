#include "rules/library_calls.hpp"

#include <cmath>
#include <string>

#include "revenant/error.hpp"

namespace revenant::detail {

void callLibrary(const revenant_array* /*arrays*/, const void* data) {
  const LibraryCall& library = libraryCall(data);
  library.call(library.closure);
  if (library.rejected == nullptr) return;
  throw Error(std::string("cannot differentiate a call to '") + library.rejected +
              "' with invalid arguments: check its sizes, increments and leading dimensions");
}

// Nearly all of a thin product's time is spent in these two.
namespace {

[[gnu::target_clones("arch=x86-64-v3", "default")]] void addScaledWidely(std::size_t count,
                                                                         double weight,
                                                                         const double* from,
                                                                         double* to) {
  for (std::size_t k = 0; k < count; ++k) to[k] += weight * from[k];
}

[[gnu::target_clones("arch=x86-64-v3", "default")]] double dotWidely(std::size_t count,
                                                                     const double* x,
                                                                     const double* y) {
#pragma clang fp reassociate(on)
  double sum = 0;
  for (std::size_t k = 0; k < count; ++k) sum += x[k] * y[k];
  return sum;
}

// Zero times anything is zero: an infinity that the result does not use is harmless.
double timesUnlessZero(double x, double y) { return x == 0 || y == 0 ? 0 : x * y; }

double stridedDot(std::size_t count, const double* x, const double* y, std::size_t yStride) {
  double sum = 0;
  for (std::size_t k = 0; k < count; ++k) sum += timesUnlessZero(x[k], y[k * yStride]);
  return sum;
}

}  // namespace

void addScaled(std::size_t count, double weight, const double* from, double* to) {
  if (weight == 0) return;  // What it scales may never have been set.
  if (std::isfinite(weight)) return addScaledWidely(count, weight, from, to);
  for (std::size_t k = 0; k < count; ++k) to[k] += timesUnlessZero(weight, from[k]);
}

double dot(std::size_t count, const double* x, const double* y) {
  const double sum = dotWidely(count, x, y);
  return std::isnan(sum) ? stridedDot(count, x, y, 1) : sum;
}

void addThinProduct(const ProductShape& shape, double alpha, const double* a, const double* b,
                    double* c) {
  const std::size_t m = shape.m;
  const std::size_t n = shape.n;
  const std::size_t k = shape.k;
  // A vector lies the same way whether it is transposed or not.
  const bool hasRows = k != 1 && (shape.transposesA || m == 1);
  const bool bHasRows = shape.transposesB && n != 1;
  if (m == 1 && (k == 1 || bHasRows)) {
    for (std::size_t l = 0; l < k; ++l) addScaled(n, alpha * a[l], b + l * n, c);
    return;
  }
  for (std::size_t j = 0; j < n; ++j) {
    const auto column = [&](std::size_t l) { return bHasRows ? b[j + l * n] : b[l + j * k]; };
    for (std::size_t l = 0; !hasRows && l < k; ++l) {
      addScaled(m, alpha * column(l), a + l * m, c + j * m);
    }
    for (std::size_t i = 0; hasRows && i < m; ++i) {
      c[i + j * m] +=
          alpha * (bHasRows ? stridedDot(k, a + i * k, b + j, n) : dot(k, a + i * k, b + j * k));
    }
  }
}

}  // namespace revenant::detail
