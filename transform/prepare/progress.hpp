// What a run makes of the way in which an iteration has ended.
#pragma once

#include "prepare/loop_ends.hpp"

namespace revenant::transform {

struct Progress {
  // It has made little progress, or has made nearly all in its last step.
  Value* isEarly;
  // The slope that its measure may have for a relative change of 1 in an input: so many units.
  Value *allowance, *unit;
};

// The builder stands where the test has just been taken.
Progress emitProgress(IRBuilderBase& builder, const LoopEnd& end, const Iteration& iteration,
                      DominatorTree& dominators);

}  // namespace revenant::transform
