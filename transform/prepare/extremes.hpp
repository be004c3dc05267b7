// An *extreme* is the least or the largest of some numbers, as a loop finds it. If all are equal,
// both tend to be the first. Then `least + largest` would have twice its slope, and none of the
// second's.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Where a function finds two extremes of the same numbers, and those are all equal, each takes the
// mean slope of the last two that were compared.
void reconcileExtremes(Function& copy);

unsigned countExtremes(Function& function);

}  // namespace revenant::transform
