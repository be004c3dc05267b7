// Eigen's kernels for products of doubles are tuned to registers and caches, which makes their
// twins huge and slow. So they run as they are, and take their derivatives from the rule for BLAS.
#pragma once

#include "prepare/workspace.hpp"

namespace revenant::transform {

// Acts on a call of such a kernel, with the very signature that Eigen 3.4 gives it. False if the
// call is still there, as it is for small sizes.
bool lowerEigenProduct(CallBase& call, const Function& original, Workspace& workspace);

}  // namespace revenant::transform
