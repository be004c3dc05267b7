// A caller that tests `x >= 0` leaves the tie to its callee, which may test `x > 0` and have a
// constant for what is left. That is a third case, which neither function shows alone.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markThirdCases(Function& copy, const DominatorTree& dominators);

}  // namespace revenant::transform
