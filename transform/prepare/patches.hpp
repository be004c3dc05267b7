// A *patch* is a test for equality that gives a formula its limit, as in
// `x == 0 ? 1 : expm1(x) / x`. It is a shortcut if it does not give the slope too. No form shows
// that, so a run that takes one tries both sides nearby (runtime/task/patches.cpp).
#pragma once

#include "prepare/zero_tests.hpp"

namespace revenant::transform {

// `decision` is a select or a branch. This may split an edge, and keeps the analyses up to date.
void markPatch(const ZeroTest& test, Instruction& decision, DominatorTree& dominators,
               LoopInfo& loops);

}  // namespace revenant::transform
