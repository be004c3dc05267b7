// A smooth function is often made of kinks, as x is `max(x, 0) + min(x, 0)`. At a tie, each kink's
// own choice of a side would give a sum that is the slope of neither side. So within a function,
// those of one pair of numbers are made to agree.
#pragma once

#include "prepare/choices.hpp"

namespace revenant::transform {

// After the searches for shortcuts, which look for the plain forms. Kinks at zero are also made to
// agree throughout all that one root calls.
void reconcileKinks(ArrayRef<Function*> copies, ArrayRef<Function*> roots);

// Those whose order a kink or a branch turns on.
SmallVector<Pair> findTiedPairs(Function& copy);

// The second test of each `if (x > 0) ... else if (x < 0) ...`, which leaves a tie to a third case.
SmallPtrSet<FCmpInst*, 4> findThreeWayTests(Function& copy);

}  // namespace revenant::transform
