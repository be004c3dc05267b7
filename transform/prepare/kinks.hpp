// A smooth function is often made of kinks, as x is `max(x, 0) + min(x, 0)`. At a tie, each kink's
// own choice of a side would give a sum that is the slope of neither side. So within a function,
// those of one pair of numbers are made to agree.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// After the searches for shortcuts, which look for the plain forms.
void reconcileKinks(Function& copy);

// The second test of each `if (x > 0) ... else if (x < 0) ...`, which leaves a tie to a third case.
SmallPtrSet<FCmpInst*, 4> findThreeWayTests(Function& copy);

}  // namespace revenant::transform
