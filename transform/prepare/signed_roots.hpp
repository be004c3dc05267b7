// A smooth function may be put together from its size and its sign, as a quaternion's parts are by
// `copysign(sqrt(1 + a - b - c), d - e)`. Where both are zero, neither has its slope.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markSignedRoots(Function& copy, const DominatorTree& dominators);

}  // namespace revenant::transform
