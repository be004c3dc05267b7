// In `(x + c) - c`, a *magic* c is so large that it leaves x few digits or none. That is a
// rounding, and must be flat, or the remainder of an argument that it reduces would have no slope.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void flattenMagicRoundings(Function& copy);

}  // namespace revenant::transform
