// An iteration may go on by calling itself. It has no loop to keep its history in, so the slope of
// its measure is judged wherever it ends.
#pragma once

#include "prepare/bound_tests.hpp"

namespace revenant::transform {

bool callsItself(Function& copy);
// Once its outermost level has been inlined, a call of the next is *unrolled*, and is left alone.
void labelOwnCalls(Function& copy);
bool isUnrolled(const CallBase& call);
// Whether a small size keeps the function from its one call of itself.
bool endsRecursion(const BoundTest& test, const DominatorTree& dominators, const LoopInfo& loops);

void markRecursions(Function& copy);

}  // namespace revenant::transform
