// The derivatives of C = alpha op(A) op(B) + beta C, of which ddot, daxpy, dscal and dgemv are thin
// cases, and of dnrm2.
#include <algorithm>
#include <cmath>
#include <vector>

#include "alloc/poison.hpp"
#include "rules/library_calls.hpp"

namespace revenant::detail {

namespace {

using P = ProductOperands;
using N = NormOperands;

void addProduct(const void* data, const ProductShape& shape, double alpha, const double* a,
                const double* b, double* c) {
  if (shape.m == 0 || shape.n == 0 || shape.k == 0 || alpha == 0) return;
  const AddProduct library = libraryCall(data).addProduct;
  (library != nullptr ? library : addThinProduct)(shape, alpha, a, b, c);
}

void productAdjoint(const revenant_array* v, const void* data) {
  const ProductShape shape = libraryCall(data).shape;
  const auto [transposesA, transposesB, m, n, k] = shape;
  const double alpha = *v[P::Alpha].values;
  const double* a = v[P::A].values;
  const double* b = v[P::B].values;
  const double* seed = v[P::C].derivatives;
  const std::size_t count = v[P::C].count;
  if (v[P::A].active != 0 && transposesA) {
    addProduct(data, {transposesB, true, k, m, n}, alpha, b, seed, v[P::A].derivatives);
  } else if (v[P::A].active != 0) {
    addProduct(data, {false, !transposesB, m, k, n}, alpha, seed, b, v[P::A].derivatives);
  }
  if (v[P::B].active != 0 && transposesB) {
    addProduct(data, {true, transposesA, n, k, m}, alpha, seed, a, v[P::B].derivatives);
  } else if (v[P::B].active != 0) {
    addProduct(data, {!transposesA, false, k, n, m}, alpha, a, seed, v[P::B].derivatives);
  }
  if (v[P::Alpha].active != 0) {
    std::vector<double> product(count);
    addProduct(data, shape, 1, a, b, product.data());
    *v[P::Alpha].derivatives += dot(count, product.data(), seed);
  }
  const double beta = *v[P::Beta].values;
  if (v[P::Beta].active != 0) *v[P::Beta].derivatives += dot(count, v[P::OldC].values, seed);
  if (v[P::OldC].active != 0) addScaled(count, beta, seed, v[P::OldC].derivatives);
}

// Infinite, or made from a tangent that was.
bool isSteep(double tangent) { return !std::isfinite(tangent) && !namesSite(tangent); }

bool hasSteep(const revenant_array& factor) {
  return factor.active != 0 &&
         std::any_of(factor.derivatives, factor.derivatives + factor.count, isSteep);
}

// 1 for each that is.
std::vector<double> steepOf(const revenant_array& factor) {
  std::vector<double> ones(factor.count);
  if (factor.active != 0)
    std::transform(factor.derivatives, factor.derivatives + factor.count, ones.begin(), isSteep);
  return ones;
}

// A root of zero times a smooth zero has no slope, but times another such root it may have any.
void spoilProductsOfRoots(const revenant_array* v, const void* data) {
  const bool scalesRoots = (hasSteep(v[P::Beta]) && hasSteep(v[P::OldC])) ||
                           (hasSteep(v[P::Alpha]) && (hasSteep(v[P::A]) || hasSteep(v[P::B])));
  const bool pairsRoots = v[P::A].active != 0 && hasSteep(v[P::B]) && hasSteep(v[P::A]);
  if (!scalesRoots && !pairsRoots) return;
  std::vector<double> pairs(v[P::C].count, scalesRoots ? 1 : 0);
  addProduct(data, libraryCall(data).shape, 1, steepOf(v[P::A]).data(), steepOf(v[P::B]).data(),
             pairs.data());
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    if (pairs[k] != 0 && std::isfinite(v[P::C].derivatives[k])) v[P::C].derivatives[k] = NAN;
  }
}

void productTangent(const revenant_array* v, const void* data) {
  const ProductShape shape = libraryCall(data).shape;
  const double alpha = *v[P::Alpha].values;
  const double* a = v[P::A].values;
  const double* b = v[P::B].values;
  double* slope = v[P::C].derivatives;
  const std::size_t count = v[P::C].count;
  if (v[P::A].active != 0) addProduct(data, shape, alpha, v[P::A].derivatives, b, slope);
  if (v[P::B].active != 0) addProduct(data, shape, alpha, a, v[P::B].derivatives, slope);
  if (v[P::Alpha].active != 0) addProduct(data, shape, *v[P::Alpha].derivatives, a, b, slope);
  if (v[P::Beta].active != 0) addScaled(count, *v[P::Beta].derivatives, v[P::OldC].values, slope);
  if (v[P::OldC].active != 0) addScaled(count, *v[P::Beta].values, v[P::OldC].derivatives, slope);
  spoilProductsOfRoots(v, data);
}

// Like hypot, the norm has slope 0 at the origin.
void normAdjoint(const revenant_array* v, const void* /*data*/) {
  const double norm = *v[N::Norm].values;
  for (std::size_t k = 0; norm != 0 && k < v[N::X].count; ++k) {
    v[N::X].derivatives[k] += *v[N::Norm].derivatives * (v[N::X].values[k] / norm);
  }
}

void normTangent(const revenant_array* v, const void* /*data*/) {
  const double norm = *v[N::Norm].values;
  for (std::size_t k = 0; k < v[N::X].count; ++k) {
    const double tangent = v[N::X].derivatives[k];
    if (norm != 0 || isSteep(tangent))
      *v[N::Norm].derivatives += tangent * (v[N::X].values[k] / norm);
  }
}

}  // namespace

const revenant_array_rule revenant_product_rule{callLibrary, productAdjoint, productTangent};
const revenant_array_rule revenant_norm_rule{callLibrary, normAdjoint, normTangent};

}  // namespace revenant::detail
