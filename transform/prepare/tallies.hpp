// A count in memory is only a *tally* if all that may read it, in any function, counts or prints.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Labels the stores of all other counts.
void labelSteeringCounts(ArrayRef<Function*> copies);
bool storesSteeringCount(const Instruction& store);

}  // namespace revenant::transform
