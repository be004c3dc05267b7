// Kinks are made to agree within a function. So where one number meets several in small callees,
// those are inlined. So are small tests for equality, since their callers act on them, and
// small functions that clamp a number, find its cell, guard a divisor or find an extreme.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void uncoverKinks(ArrayRef<Function*> copies);

}  // namespace revenant::transform
