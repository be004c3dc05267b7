// A stencil reads each number in several neighbouring iterations, so its reverse would add to each
// cell several times, and no vectoriser can allow that. A window keeps those terms in registers
// until its leading load comes to their cell.
#pragma once

#include "plan/plan.hpp"

namespace revenant::transform {

// Whether a window could join two of these loads.
bool anyAreNeighbours(ArrayRef<Instruction*> loads, LoopAnalyses& analyses);

// After steps and routes. Nothing in their loops may write what the candidates read.
void planWindows(ArrayRef<Instruction*> candidates, Plan& plan);

}  // namespace revenant::transform
