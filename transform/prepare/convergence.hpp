// An iteration ends when a measure (measures.hpp) falls below a tolerance. Its slopes converge only
// as far as its values have had to. So it is a shortcut if its guess was right or nearly so, or if
// it has ended suddenly, as a Krylov solver does for an eigenvector.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markConvergenceTests(ArrayRef<Function*> copies);

// A mark that is tied to a loop counts only if something in that loop is useful.
void tieToIteration(Instruction& mark, const Loop& loop);
// The code of that loop, if there is one.
SmallVector<Instruction*> iterationOf(const Instruction& mark);

}  // namespace revenant::transform
