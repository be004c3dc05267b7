// A *look* compares numbers in turn, until two differ. Only one that finds none skips anything.
#pragma once

#include <llvm/Support/Regex.h>

#include "prepare/patches.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

struct Look {
  SmallVector<ZeroTest, 1> tests;
  // The integers that must be equal too.
  SmallVector<ICmpInst*> others;
};

// Each look begins at `start`, and is judged at the next, or at the return.
void markIfAllEqual(const Look& look, ShortcutKind kind, BasicBlock& start,
                    DominatorTree& dominators);

// As in `if (std::all_of(first, last, isZero)) return;`, or the same as a loop.
void markLooksForAny(ArrayRef<ZeroTest> tests, Structure& structure);

// Where a library's algorithm of such a name was called, that the test is part of.
const DILocation* algorithmOf(const Instruction& test, const Regex& names);
// The same for those that look.
const DILocation* lookingAlgorithmOf(const ZeroTest& test);

}  // namespace revenant::transform
