// The slopes of SelfAdjointEigenSolver's results (prepare/eigen_solvers.hpp). With
// P = V* dA V, eigenvalue j moves by P(j, j), and its vector by P(i, j) / gap along each other one.
#include "bitcode/eigen_matrices.hpp"

using namespace revenant::detail;
using namespace revenant::detail::slopes;

namespace {

template <class Number>
INLINED void* fromLowerTriangle(const EigenMatrix& a) {
  return tabulate(a.rows(), a.rows(),
                  [&](Index i, Index j) INLINED_LAMBDA {
                    const auto entry = a.at<Number>(std::max(i, j), std::min(i, j));
                    return i > j ? entry : i < j ? conjugate(entry) : Number{realOf(entry)};
                  })
      .release();
}

template <class Number>
INLINED void* fromDiagonals(const EigenMatrix& diagonal, const EigenMatrix& beside) {
  Dense<Number> a(diagonal.rows(), diagonal.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    a(i, i) = diagonal.at<Number>(i, 0);
    if (i > 0) a(i, i - 1) = a(i - 1, i) = beside.at<Number>(i - 1, 0);
  }
  return a.release();
}

// Eigen leaves each vector's first entry real. Where that is zero the phase jumps, and any will do.
INLINED void holdPhases(const Dense<Complex>& v, const Dense<Complex>& moves, double rounding) {
  for (Index j = 0; j < v.columns(); ++j) {
    if (sizeOf(v(0, j)) < __builtin_sqrt(rounding)) continue;
    const Complex turn{0, -moves(0, j).imaginary / v(0, j).real};
    for (Index i = 0; i < v.rows(); ++i) moves(i, j) = moves(i, j) + turn * v(i, j);
  }
}

template <class Number>
INLINED void attach(void* kept, const EigenMatrix& values, const EigenMatrix& vectors,
                    bool wantsVectors) {
  const Index n = values.rows();
  const Dense<Number> v = vectors.constants<Number>(n);
  const Dense<Number> images = times(Dense<Number>(kept, n, n), v);
  const Dense<double> lambda = values.constants<double>(1);
  for (Index j = 0; j < n; ++j) values.addSlope(j, 0, realOf(inBasis(v, images, j, j)));
  if (!wantsVectors || n == 0) return;
  const Gaps gaps = Gaps::among(__builtin_fmax(sizeOf(lambda(0, 0)), sizeOf(lambda(n - 1, 0))),
                                values.rounding());
  const Dense<Number> turns = inBasis(v, images);
  for (Index j = 0; j < n; ++j) {
    // It shows how large the others' noise can be.
    markRepeated(turns(j, j), false);
    for (Index i = 0; i < n; ++i)
      turns(i, j) = i == j ? Number{} : gaps.divide(turns(i, j), lambda(j, 0) - lambda(i, 0));
  }
  const Dense<Number> moves = combine(v, turns);
  if constexpr (kIsComplex<Number>) holdPhases(v, moves, values.rounding());
  vectors.setSlopes(moves);
}

}  // namespace

// Each takes the layouts of the solver's vectors, values and subdiagonal.
extern "C" {

// Before the iteration, which is plain code. Returns the matrix that it starts from.
[[gnu::always_inline]] void* revenant_eigen_selfadjoint_begins(const EigenLayout* layouts,
                                                               void* vectors, void* values,
                                                               void* subdiagonal,
                                                               bool isTridiagonal) {
  const EigenMatrix square(layouts[0], vectors);
  const EigenMatrix diagonal(layouts[1], values, square.rows(), 1);
  const EigenMatrix beside(layouts[2], subdiagonal, std::max<Index>(square.rows() - 1, 0), 1);
  const bool isComplex = layouts[0].parts == 2;
  void* kept = nullptr;
  if (isTridiagonal) {
    kept = isComplex ? fromDiagonals<Complex>(diagonal, beside)
                     : fromDiagonals<double>(diagonal, beside);
  } else {
    kept = isComplex ? fromLowerTriangle<Complex>(square) : fromLowerTriangle<double>(square);
  }
  square.lendToPlainCode();
  diagonal.lendToPlainCode();
  beside.lendToPlainCode();
  return kept;
}

// Before computeDirect's closed form, of which the third layout is the matrix's.
[[gnu::always_inline]] void* revenant_eigen_direct_begins(const EigenLayout* layouts, void* solver,
                                                          Index solverBytes, void* matrix) {
  void* kept = fromLowerTriangle<double>({layouts[2], matrix});
  lend(solver, solverBytes);
  return kept;
}

[[gnu::always_inline]] void revenant_eigen_selfadjoint_ends(const EigenLayout* layouts,
                                                            void* vectors, void* values, void* kept,
                                                            bool wantsVectors) {
  const EigenMatrix square(layouts[0], vectors);
  const EigenMatrix diagonal(layouts[1], values, square.rows(), 1);
  if (layouts[0].parts == 2) return attach<Complex>(kept, diagonal, square, wantsVectors);
  attach<double>(kept, diagonal, square, wantsVectors);
}
}
