// A Krylov solver ends at once if its right side lies in a small invariant subspace, as an
// eigenvector does, or if its guess is right. The slopes need not lie there, and are then unsolved.
#include "bitcode/eigen_matrices.hpp"

using namespace revenant::detail;
using namespace revenant::detail::slopes;

namespace {

INLINED void mark(const EigenMatrix& vector, double factor, bool isTaken) {
  for (Index i = 0; i < vector.rows(); ++i) {
    const auto entry = vector.at<Complex>(i, 0) * factor;
    revenant_mark_unsolved(entry.real, isTaken);
    revenant_mark_unsolved(entry.imaginary, isTaken);
  }
}

}  // namespace

// After each squared norm of the residual. `previous` is the last one, or at first the right
// side's. `step` is a vector of the last step, and says how large the noise in a slope
// can be.
extern "C" [[gnu::always_inline]] void revenant_eigen_residual(const EigenLayout* layout,
                                                               void* residual, void* step,
                                                               double squared, double previous,
                                                               bool isFirst) {
  // A slope that converges gradually, with the value, is as accurate as the user has asked for.
  const bool isSudden = squared <= (isFirst ? 1e-16 : 1e-12) * previous;
  if (isSudden && !isFirst) {
    const EigenMatrix last(*layout, step);
    double size = 0;
    for (Index i = 0; i < last.rows(); ++i)
      size = __builtin_fmax(size, sizeOf(constant(last.at<Complex>(i, 0))));
    mark(last, __builtin_sqrt(constant(previous)) / size, false);
  }
  if (isSudden || isFirst) mark({*layout, residual}, 1, isSudden);
}
