// A *patch* is a test for equality that gives a formula its limit, as in
// `x == 0 ? 1 : expm1(x) / x`. It is a shortcut if it does not give the slope too. No form shows
// that, so a run that takes one tries both sides nearby (runtime/task/patches.cpp).
#pragma once

#include <llvm/Analysis/PostDominators.h>

#include "prepare/zero_tests.hpp"

namespace revenant::transform {

struct Structure {
  explicit Structure(Function& copy) : dominators(copy), joins(copy), loops(dominators) {}

  DominatorTree dominators;
  // The blocks that markPatch adds decide nothing, so this can do without them.
  PostDominatorTree joins;
  LoopInfo loops;
};

// `decision` is a select or a branch. False if its general side cannot be tried.
bool markPatch(const ZeroTest& test, Instruction& decision, Structure& structure);

// As in `y = sin(x) / x; if (isnan(y)) y = 1`, or `if (isinf(1 / x))`.
void markReplacedQuotients(Function& copy);

}  // namespace revenant::transform
