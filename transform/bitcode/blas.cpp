// Models of BLAS and LAPACK routines, under their C and Fortran names. Each makes the user's own
// call, and describes its arrays to one of the rules in runtime/rules/.
#include <algorithm>
#include <array>
#include <cstddef>

#include "bitcode/products.hpp"

using namespace revenant::detail;
using namespace revenant::detail::products;

using Size = const int*;
// Fortran passes the length of each character argument after the others.
using Hidden = std::size_t;

extern "C" {
double cblas_ddot(int, In, int, In, int) noexcept;
void cblas_daxpy(int, double, In, int, double*, int) noexcept;
void cblas_dscal(int, double, double*, int) noexcept;
double cblas_dnrm2(int, In, int) noexcept;
void cblas_dgemv(int, int, int, int, double, In, int, In, int, double, double*, int) noexcept;
void cblas_dgemm(int, int, int, int, int, int, double, In, int, In, int, double, double*,
                 int) noexcept;
double ddot_(Size, In, Size, In, Size) noexcept;
void daxpy_(Size, In, In, Size, double*, Size) noexcept;
void dscal_(Size, In, double*, Size) noexcept;
double dnrm2_(Size, In, Size) noexcept;
void dgemv_(const char*, Size, Size, In, In, Size, In, Size, In, double*, Size, Hidden) noexcept;
void dgemm_(const char*, const char*, Size, Size, Size, In, In, Size, In, Size, In, double*, Size,
            Hidden, Hidden) noexcept;
void dgesv_(Size, Size, double*, Size, int*, double*, Size, int*) noexcept;
}

namespace {

constexpr int kByRows = 101;
constexpr int kByColumns = 102;
constexpr int kAsItIs = 111;
constexpr int kTransposed = 112;
constexpr int kConjugateTransposed = 113;
constexpr int kConjugated = 114;
constexpr double kZero = 0;

// With a negative increment, a vector starts at its far end.
INLINED Matrix vector(In x, int n, int increment) {
  const std::ptrdiff_t start = increment < 0 && n > 0 ? std::ptrdiff_t{1 - n} * increment : 0;
  return {x + start, 1, n, increment};
}

INLINED bool isValid(const Matrix& a) {
  return a.rows >= 0 && a.columns >= 0 && a.stride >= a.rows;
}

// Only a test of convergence keeps this.
INLINED double dotByLoop(int n, In x, int xStep, In y, int yStep) {
  In a = vector(x, n, xStep).first;
  In b = vector(y, n, yStep).first;
  double sum = 0;
  for (std::ptrdiff_t k = 0; k < n; ++k) sum += a[k * xStep] * b[k * yStep];
  return sum;
}

template <class Call>
INLINED double dot(int n, In x, int xStep, In y, int yStep, const Call& call) {
  double result = 0;
  product(&kOne, vector(x, n, xStep), vector(y, n, yStep), &kZero, {&result},
          shaped({false, false, 1, 1, n}), [&] { result = call(); });
  return revenant_mark_guess(result, dotByLoop(n, x, xStep, y, yStep));
}

template <class Call>
INLINED void axpy(int n, In alpha, In x, int xStep, In y, int yStep, const Call& call) {
  const Matrix sum = vector(y, n, yStep);
  product(&kOne, vector(x, n, xStep), {alpha}, &kOne, sum,
          shaped({false, false, n, 1, 1}, sum.overlapsItself() ? "daxpy" : nullptr), call);
}

template <class Call>
INLINED void scale(int n, In alpha, In x, int step, const Call& call) {
  if (step <= 0) n = 0;
  product(&kOne, vector(x, n, step), {alpha}, &kZero, vector(x, n, step),
          shaped({false, false, n, 1, 1}), call);
}

template <class Call>
INLINED double norm(int n, In x, int step, const Call& call) {
  double result = 0;
  apply(revenant_norm_rule,
        std::array{saved(vector(x, n, step).toRead()), saved(Matrix{&result}.toWrite())}, {},
        [&] { result = call(); });
  return revenant_mark_guess(result, __builtin_elementwise_sqrt(dotByLoop(n, x, step, x, step)));
}

INLINED bool isOperator(int op) { return op >= kAsItIs && op <= kConjugated; }
INLINED bool transposes(int op) { return op == kTransposed || op == kConjugateTransposed; }
INLINED bool isLayout(int layout) { return layout == kByRows || layout == kByColumns; }

INLINED int operatorOf(const char* letter) {
  const int lower = *letter | ' ';
  if (lower == 'n') return kAsItIs;
  return lower == 't' || lower == 'c' ? kTransposed : 0;
}

// A matrix by rows is its transpose by columns.
template <class Call>
INLINED void gemv(int layout, int op, int m, int n, In alpha, In a, int aStep, In x, int xStep,
                  In beta, In y, int yStep, const Call& call) {
  const Matrix matrix{a, layout == kByRows ? n : m, layout == kByRows ? m : n, aStep};
  const bool valid =
      isLayout(layout) && isOperator(op) && isValid(matrix) && xStep != 0 && yStep != 0;
  // With an empty matrix the library does not even scale y.
  if (!valid || m == 0 || n == 0) m = n = 0;
  const int rows = transposes(op) ? n : m;
  const int columns = transposes(op) ? m : n;
  product(alpha, {a, valid ? matrix.rows : 0, matrix.columns, aStep}, vector(x, columns, xStep),
          beta, vector(y, rows, yStep),
          shaped({transposes(op) != (layout == kByRows), false, rows, 1, columns},
                 valid ? nullptr : "dgemv"),
          call);
}

template <class Call>
INLINED void gemm(bool validLayout, int aOp, int bOp, int m, int n, int k, In alpha, In a,
                  int aStep, In b, int bStep, In beta, In c, int cStep, AddProduct addProduct,
                  const Call& call) {
  const ProductShape shape{transposes(aOp), transposes(bOp), m, n, k};
  Matrix left{a, shape.transposesA ? k : m, shape.transposesA ? m : k, aStep};
  Matrix right{b, shape.transposesB ? n : k, shape.transposesB ? k : n, bStep};
  Matrix result{c, m, n, cStep};
  const bool valid = validLayout && isOperator(aOp) && isOperator(bOp) && isValid(left) &&
                     isValid(right) && isValid(result);
  if (!valid) left.rows = right.rows = result.rows = 0;
  product(alpha, left, right, beta, result, shaped(shape, valid ? nullptr : "dgemm", addProduct),
          call);
}

void addProductInC(const ProductShape& s, double alpha, In a, In b, double* c) {
  cblas_dgemm(kByColumns, s.transposesA ? kTransposed : kAsItIs,
              s.transposesB ? kTransposed : kAsItIs, s.m, s.n, s.k, alpha, a,
              s.transposesA ? s.k : s.m, b, s.transposesB ? s.n : s.k, 1, c, s.m);
}

void addProductInFortran(const ProductShape& s, double alpha, In a, In b, double* c) {
  // Wide, so that a library with 64-bit integers reads them rightly too.
  const std::array<std::ptrdiff_t, 3> sizes{s.m, s.n, s.k};
  const auto m = reinterpret_cast<Size>(sizes.data());
  const auto n = reinterpret_cast<Size>(&sizes[1]);
  const auto k = reinterpret_cast<Size>(&sizes[2]);
  dgemm_(s.transposesA ? "T" : "N", s.transposesB ? "T" : "N", m, n, k, &alpha, a,
         s.transposesA ? k : m, b, s.transposesB ? n : k, &kOne, c, m, 1, 1);
}

}  // namespace

extern "C" {

[[gnu::always_inline]] double revenant_model_cblas_ddot(int n, In x, int xStep, In y, int yStep) {
  return dot(n, x, xStep, y, yStep, [=] { return cblas_ddot(n, x, xStep, y, yStep); });
}

[[gnu::always_inline]] double revenant_model_ddot_(Size n, In x, Size xStep, In y, Size yStep) {
  return dot(*n, x, *xStep, y, *yStep, [=] { return ddot_(n, x, xStep, y, yStep); });
}

[[gnu::always_inline]] void revenant_model_cblas_daxpy(int n, double alpha, In x, int xStep,
                                                       double* y, int yStep) {
  axpy(n, &alpha, x, xStep, y, yStep, [&] { cblas_daxpy(n, alpha, x, xStep, y, yStep); });
}

[[gnu::always_inline]] void revenant_model_daxpy_(Size n, In alpha, In x, Size xStep, double* y,
                                                  Size yStep) {
  axpy(*n, alpha, x, *xStep, y, *yStep, [=] { daxpy_(n, alpha, x, xStep, y, yStep); });
}

[[gnu::always_inline]] void revenant_model_cblas_dscal(int n, double alpha, double* x, int step) {
  scale(n, &alpha, x, step, [&] { cblas_dscal(n, alpha, x, step); });
}

[[gnu::always_inline]] void revenant_model_dscal_(Size n, In alpha, double* x, Size step) {
  scale(*n, alpha, x, *step, [=] { dscal_(n, alpha, x, step); });
}

[[gnu::always_inline]] double revenant_model_cblas_dnrm2(int n, In x, int step) {
  return norm(n, x, step, [=] { return cblas_dnrm2(n, x, step); });
}

[[gnu::always_inline]] double revenant_model_dnrm2_(Size n, In x, Size step) {
  return norm(*n, x, *step, [=] { return dnrm2_(n, x, step); });
}

[[gnu::always_inline]] void revenant_model_cblas_dgemv(int layout, int op, int m, int n,
                                                       double alpha, In a, int aStep, In x,
                                                       int xStep, double beta, double* y,
                                                       int yStep) {
  gemv(layout, op, m, n, &alpha, a, aStep, x, xStep, &beta, y, yStep,
       [&] { cblas_dgemv(layout, op, m, n, alpha, a, aStep, x, xStep, beta, y, yStep); });
}

[[gnu::always_inline]] void revenant_model_dgemv_(const char* op, Size m, Size n, In alpha, In a,
                                                  Size aStep, In x, Size xStep, In beta, double* y,
                                                  Size yStep) {
  gemv(kByColumns, operatorOf(op), *m, *n, alpha, a, *aStep, x, *xStep, beta, y, *yStep,
       [=] { dgemv_(op, m, n, alpha, a, aStep, x, xStep, beta, y, yStep, 1); });
}

[[gnu::always_inline]] void revenant_model_cblas_dgemm(int layout, int aOp, int bOp, int m, int n,
                                                       int k, double alpha, In a, int aStep, In b,
                                                       int bStep, double beta, double* c,
                                                       int cStep) {
  const auto call = [&] {
    cblas_dgemm(layout, aOp, bOp, m, n, k, alpha, a, aStep, b, bStep, beta, c, cStep);
  };
  if (layout == kByRows) {
    gemm(true, bOp, aOp, n, m, k, &alpha, b, bStep, a, aStep, &beta, c, cStep, addProductInC, call);
  } else {
    gemm(isLayout(layout), aOp, bOp, m, n, k, &alpha, a, aStep, b, bStep, &beta, c, cStep,
         addProductInC, call);
  }
}

[[gnu::always_inline]] void revenant_model_dgemm_(const char* aOp, const char* bOp, Size m, Size n,
                                                  Size k, In alpha, In a, Size aStep, In b,
                                                  Size bStep, In beta, double* c, Size cStep) {
  gemm(true, operatorOf(aOp), operatorOf(bOp), *m, *n, *k, alpha, a, *aStep, b, *bStep, beta, c,
       *cStep, addProductInFortran,
       [=] { dgemm_(aOp, bOp, m, n, k, alpha, a, aStep, b, bStep, beta, c, cStep, 1, 1); });
}

[[gnu::always_inline]] void revenant_model_dgesv_(Size n, Size columns, double* a, Size aStep,
                                                  int* pivots, double* b, Size bStep, int* info) {
  const bool valid = isValid({a, *n, *n, *aStep}) && isValid({b, *n, *columns, *bStep});
  const int rows = valid ? *n : 0;
  const Matrix matrix{a, rows, rows, *aStep};
  const Matrix right{b, rows, *columns, *bStep};
  apply(revenant_solve_rule,
        std::array{matrix.toRead(), right.toRead(), saved(matrix.toWrite()), saved(right.toWrite()),
                   operand(pivots, rows, kWritten | kSaved), operand(info, 1, kWritten | kSaved)},
        shaped({false, false, rows, *columns, rows}, valid ? nullptr : "dgesv"),
        [=] { dgesv_(n, columns, a, aStep, pivots, b, bStep, info); });
}
}
