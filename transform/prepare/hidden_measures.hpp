// Brings the measure that ends a loop, controls a step or is a guarded divisor into sight: out of
// callees and memory, and out of a test of each element. The function does what it did. Its guesses
// (stored_measures.hpp) are left in it.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void uncoverMeasures(Function& copy);

}  // namespace revenant::transform
