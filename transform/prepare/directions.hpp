// The *direction* of a vector is found by dividing by its length, and a guard makes that of zero
// zero: `v / (length + 1e-30)`, or `length > 0 ? v / length : 0`. A length has no slope there
// either. So neither has their product, as in `sin(length) * direction`, though it is smooth.
#pragma once

#include "prepare/patches.hpp"
#include "prepare/powers.hpp"

namespace revenant::transform {

// Where a direction is given a length, or gets out of sight and may be given one.
struct Direction {
  Guard guard;
  Instruction* place;
  // See Power.
  Value* opening = nullptr;

  void mark(const LoopInfo& loops) const;
};

SmallVector<Direction, 0> findDirections(Function& copy, const Structure& structure);

// As in `length > 0 ? atan2(y, x) : 0`.
void markPatchedAngles(Function& copy, const DominatorTree& dominators);

}  // namespace revenant::transform
