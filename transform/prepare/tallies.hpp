// A count in memory is only a *tally* unless some test of it, in any function, decides work.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Labels the stores to the globals and members that are so tested.
void labelSteeringCounts(ArrayRef<Function*> copies);
bool storesSteeringCount(const Instruction& store);

}  // namespace revenant::transform
