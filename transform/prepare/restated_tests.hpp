// An iteration may test its measure in other units: by its logarithm, or in tolerances.
#pragma once

#include "prepare/step_control.hpp"

namespace revenant::transform {

// Puts a test of the measure itself beside one such, which decides nothing but is found as one that
// does. Those of `steps` are left alone. False if there is none left.
bool restateOneTest(Function& copy, ArrayRef<StepTest> steps, const DominatorTree& dominators,
                    const LoopInfo& loops);

}  // namespace revenant::transform
