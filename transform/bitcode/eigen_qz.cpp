// RealQZ keeps the slopes of its iteration, and these are checked: A = Q S Z and B = Q T Z must
// hold for them too.
#include "bitcode/eigen_matrices.hpp"

using namespace revenant::detail;
using namespace revenant::detail::slopes;

namespace {

INLINED void check(const EigenMatrix& matrix, const EigenMatrix& q, const EigenMatrix& triangle,
                   const EigenMatrix& z) {
  const Index n = matrix.rows();
  const Dense<double> left = q.constants<double>(n);
  const Dense<double> middle = triangle.constants<double>(n);
  const Dense<double> right = z.constants<double>(n);
  const Dense<double> fromQ = times(times(q.carriers<double>(), middle), right);
  const Dense<double> fromTriangle = combine(left, times(triangle.carriers<double>(), right));
  const Dense<double> fromZ = combine(left, combine(middle, z.carriers<double>()));
  // These say how large the noise can be, also where the matrix is constant.
  for (Index k = 0; k < n * n; ++k) revenant_mark_unsolved(fromTriangle(k % n, k / n), false);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) {
      revenant_mark_unsolved(
          fromQ(i, j) + fromTriangle(i, j) + fromZ(i, j) - matrix.at<double>(i, j), true);
    }
  }
}

}  // namespace

// The solver's first members are S, T, Q and Z, of `matrixBytes` each.
extern "C" [[gnu::always_inline]] void revenant_eigen_qz_ends(const EigenLayout* layout,
                                                              std::byte* solver, Index matrixBytes,
                                                              void* a, void* b) {
  const auto member = [&](Index k)
                          INLINED_LAMBDA { return EigenMatrix(*layout, solver + k * matrixBytes); };
  check({*layout, a}, member(2), member(0), member(3));
  check({*layout, b}, member(2), member(1), member(3));
}
