// How far the pass that leaves an iteration has got with its step.
#pragma once

#include "prepare/loop_ends.hpp"

namespace revenant::transform {

// A change, without what makes it relative.
Value* coreOf(Value* component);

// Whether the result has been given the last step or term, and so its slope.
bool hasAddedWhatItTests(const LoopEnd& exit, const Loop& loop, const DominatorTree& dominators);

// The loop's numbers as the next pass would find them. False unless the result is made of those.
bool findNextState(const LoopEnd& exit, const Loop& loop, const DominatorTree& dominators,
                   ValueToValueMapTy& next);

}  // namespace revenant::transform
