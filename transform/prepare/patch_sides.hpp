// The code that a test for equality decides, and a function that computes its results by both
// sides, with one number moved.
#pragma once

#include "prepare/zero_tests.hpp"

namespace revenant::transform {

struct Patch {
  const ZeroTest* test;
  // The blocks from the test to where its sides join, in order; none for a select.
  SetVector<BasicBlock*> region;
  // Selects, the phis where the sides join, and stores of numbers.
  SmallVector<Instruction*> results;
  // What each side gives to those.
  SmallVector<Value*> general, special;
  // Where the test has held, and before anything that it decides.
  Instruction* place = nullptr;
  // Its tolerance keeps the formula from dividing zero by zero. The trial is then made at the zero.
  bool givesLimit = false;
};

// False if its form shows that the sides cannot part linearly as `moved` does.
bool mayPart(const Patch& patch, Value& moved);
// Whether the general side divides by the number, and the other has no use for it.
bool avoidsDivision(const Patch& patch, Value& moved);
bool generalUses(const Patch& patch, Value& number);

// A call at the patch's place that tells whether they do, if `isEqual`. The number moves by
// fractions of `scale`, or of 1 if that is 0. Null if no result can be computed there.
Value* emitSidesPart(const Patch& patch, Value& moved, Value* scale, Value* isEqual,
                     const DominatorTree& dominators);

}  // namespace revenant::transform
