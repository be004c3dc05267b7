// `if (norm(v) == 0) return;` before a method that scales by that norm is a look for any number
// that is not zero. A distance of zero between two arrays finds a key. A norm that is negligible
// beside another decides a rank.
#pragma once

#include "prepare/bound_tests.hpp"

namespace revenant::transform {

// Whether it skips a loop where its size is zero, or as good as that; or may be of such a distance.
bool mayTestZeroNorm(const BoundTest& test, const DominatorTree& dominators, const LoopInfo& loops);

// After those that guard iterations have been settled.
void markZeroNorms(Function& copy);

}  // namespace revenant::transform
