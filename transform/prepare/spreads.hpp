// A *spread* is the largest of some numbers less their least. Where it is zero they are all equal,
// but both ends may be the same one of them, and it then has no slope.
#pragma once

#include "prepare/zero_tests.hpp"

namespace revenant::transform {

// The component of each is a sum of the gaps between the numbers.
SmallVector<ZeroTest, 0> findSpreads(Function& copy, DominatorTree& dominators);

}  // namespace revenant::transform
