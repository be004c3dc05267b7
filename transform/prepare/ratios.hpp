// A *ratio* of two numbers that vanish together needs a guard, as a velocity does in a dry cell:
// `momentum / (depth + 1e-12)`, or `depth != 0 ? momentum / depth : 0`. The depth may multiply it
// again, far away, and that product then has none of the momentum's slope.
#pragma once

#include "prepare/directions.hpp"

namespace revenant::transform {

struct Ratio {
  Instruction *quotient, *place;
  // The divisor, without its guard.
  Value* size;
  // Its slope is judged where all of `zeros` are zero.
  Value* judged;
  SmallVector<Value*, 2> zeros;
  // The divisor with its floor, if `judged` has been divided by that.
  Value* floored = nullptr;
  Value* floor = nullptr;

  void mark() const;
};

// Those that the directions leave out.
SmallVector<Ratio, 0> findRatios(Function& copy, ArrayRef<ZeroTest> tests,
                                 ArrayRef<Direction> directions, const Structure& structure);

}  // namespace revenant::transform
