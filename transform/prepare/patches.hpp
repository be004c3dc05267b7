// A *patch* is a test for equality that gives a formula its limit, as in
// `x == 0 ? 1 : expm1(x) / x`. It is a shortcut if it does not give the slope too. No form shows
// that, so a run that takes one tries both sides nearby (runtime/task/patches.cpp).
#pragma once

#include "prepare/shortcuts.hpp"

namespace revenant::transform {

// `decision` is a select or a branch, whose arm or successor `special` is taken if the test's two
// numbers are equal. This may split that edge, and keeps `dominators` up to date.
void markPatch(FCmpInst& test, Instruction& decision, unsigned special, DominatorTree& dominators);

}  // namespace revenant::transform
