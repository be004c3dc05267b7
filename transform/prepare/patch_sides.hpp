// The code that a test for equality decides, and a function that computes its results by both
// sides, with one number moved.
#pragma once

#include "prepare/zero_tests.hpp"

namespace revenant::transform {

struct Patch {
  const ZeroTest* test;
  // The blocks from the test to where its sides join, in order; none for a select.
  SetVector<BasicBlock*> region;
  // Where the test has held, and before anything that it decides.
  Instruction* place;
  // Selects, the phis where the sides join, and stores of numbers.
  SmallVector<Instruction*> results;
};

// A call at the patch's place that tells whether the sides part as `moved` does, if `isEqual`.
// It moves by fractions of `scale`, or of 1 if that is 0. Null if no result could, or none can be
// computed there.
Value* emitSidesPart(const Patch& patch, Value& moved, Value* scale, Value* isEqual,
                     const DominatorTree& dominators);

}  // namespace revenant::transform
