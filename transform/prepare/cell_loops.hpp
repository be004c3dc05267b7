// A loop that takes a level (levels.hpp) to one cell after another must still be there, with the
// cell's code inside it, when ties are settled.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Whether it compares one number with two others, as a cell's code does.
bool hasTwoEdges(Function& function);

// Keeps such a loop from being unrolled.
void keepIfOverCells(Loop& loop);

}  // namespace revenant::transform
