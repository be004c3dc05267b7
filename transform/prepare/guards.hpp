// A *guard* keeps a divisor from being zero: a tiny floor, as in `length + 1e-30`, or a test.
#pragma once

#include "prepare/measures.hpp"

namespace revenant::transform {

struct Guard {
  // The floored divisor, or the test.
  Instruction* step;
  // Of the vector that the size vanishes with. Opaque if that is the size itself.
  Measure measure;
  Value *size, *tolerance;
  // As in `total + 1e-30`. The terms of a sum then count as its components.
  bool isSigned = false;

  static std::optional<Guard> of(Instruction& step);
  // The other readings, in which a *setting* is the floor: a parameter, a member or a global, as in
  // `depth[k] + epsilon`. Only the run knows whether that is tiny.
  static SmallVector<Guard, 2> bySettings(Instruction& step);
};

// The ways to read a sum or a maximum as a number and a floor under it, which is a variable or at
// most `largest`. For a multiply-add, the number is the first factor.
using Floors = SmallVector<std::pair<Value*, Value*>, 2>;
Floors floorsOf(Instruction& step, double largest);
// The constant among its terms, as in `1 + x * x`. Null if it has none.
Value* floorIn(const Measure& measure);
// Nothing unless it is a measure that vanishes with its components.
std::optional<Measure> lengthOf(Value& size);

// Whether the callee guards a parameter that it divides by, or that the caller will.
bool guardsParameter(CallBase& call);
// The calls that may give a guarded divisor, and so hide its components.
SmallVector<CallBase*> findHiddenLengths(Function& copy);

}  // namespace revenant::transform
