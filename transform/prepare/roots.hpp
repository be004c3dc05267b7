// A root has an infinite slope at zero, and a zero adjoint counts for nothing there. That is wrong
// where the root is raised again, as in `cbrt(x) * cbrt(x) * cbrt(x)` or `cos(sqrt(x))`, so those
// are shortcuts.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markRaisedRoots(Function& copy);

}  // namespace revenant::transform
