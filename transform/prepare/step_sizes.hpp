// Marks each root of an error by which an adaptive step is scaled (runtime/task/step_sizes.hpp). A
// library takes the error's norm, its test, the root and the product in different functions, so
// these are followed through calls and members. A false find costs a sweep, and may refuse a run.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markStepSizes(ArrayRef<Function*> copies);

}  // namespace revenant::transform
