// Jacobi's and Wilkinson's rotations turn by the angle of `(a - b, coupling)`. Where a value is
// repeated, both are what rounding has left. The angle's slope is then some 1e16, and what should
// cancel it does so only to the same rounding.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markRotations(Function& copy);

}  // namespace revenant::transform
