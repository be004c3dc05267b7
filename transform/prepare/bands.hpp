// Two orderings that hold a number from both sides are a test for equality. What they leave is a
// *band*: `x > -eps && x < eps`, the middle case of a sign, or `x >= 0` and then `x > 0`.
#pragma once

#include "prepare/zero_tests.hpp"

namespace revenant::transform {

// Each is the test of its later ordering.
SmallVector<ZeroTest, 0> findBands(Function& copy, const DominatorTree& dominators);

}  // namespace revenant::transform
