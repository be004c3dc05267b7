// A *fine rounding* keeps six digits or more, as fixed point does. Its stairs are flat, but what is
// made of it is meant to have the number's slope. So it is a shortcut, if it becomes a number again
// or is used as a key.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markFineRoundings(ArrayRef<Function*> copies);

}  // namespace revenant::transform
