// A sum over pairs may include each particle with itself, and rely on a floor under the distance:
// `dx / (r * r * r + 1e-30)`. That gap's adjoint is huge. It goes to both ends and cancels, but has
// rounded away what they held (runtime/task/cancellations.cpp).
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markSelfPairs(ArrayRef<Function*> copies);

}  // namespace revenant::transform
