// Kinks are made to agree within a function. So where one number meets several in small callees,
// those are inlined.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void uncoverKinks(ArrayRef<Function*> copies);

}  // namespace revenant::transform
