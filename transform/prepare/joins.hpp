// A join is where bits must be numbers again, each with both halves in place: where they become
// floating point, and where they leave for another module, which has lanes for nothing else.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Gives an instruction to each join that has none. `isExport` if other modules call the function.
void addJoins(Function& copy, bool isExport);

bool isJoin(const Instruction& instruction);

}  // namespace revenant::transform
