// An energy is flat at the solution, so its change says nothing of whether the slopes have
// converged. A solve that it ends at once is judged by the *state* that the energy is made from.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

struct EnergyTest {
  BasicBlock* header;
  // Of this pass, and of the last.
  WeakTrackingVH energy, before;
  // Its mark as an idle loop's.
  CallInst* idleness;
};

// Marks the change in the state, where a solve ends and has not moved.
void markIdleSolve(const EnergyTest& test);

}  // namespace revenant::transform
