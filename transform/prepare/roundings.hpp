// A rounding is a jump. But at one whole number it can leave no room for a slope that the function
// has on both sides.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// One of libm's, to a whole number of either type.
bool isRounding(const Value& step);

// An interpolation from `floor(x)` to `ceil(x)` has one point where x is whole; and a length of
// zero takes `ceil(0)` steps.
void markCeilings(Function& copy);

}  // namespace revenant::transform
