// An adaptive integrator makes its steps as long as the error of its values allows. At rest that is
// zero, and the steps are then far too long for the slopes. So an error of zero is a shortcut.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

struct StepTest {
  FCmpInst* comparison;
  Value *error, *bound;
  bool halves = false;
};

// Those that accept or reject a step by a number, a power of which also scales the next step;
// and those of refinements.hpp.
SmallVector<StepTest> findStepTests(Function& copy);

void markStepTests(Function& copy);

// The steps by which an error becomes a factor, and that scales a step.
bool isChoice(const Value* step);
bool isScaling(const Value* step);
// The square root of a square is more likely to normalise a vector.
bool isRootOfOrder(const User& power, Value& error);

}  // namespace revenant::transform
