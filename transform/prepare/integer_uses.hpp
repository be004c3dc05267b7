// Follows integers through registers, aggregates and calls, but not through memory.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

using Integers = SetVector<Value*>;

// The parameter or the calls that a use gives its value to.
SmallVector<Value*> passedOnBy(const Use& use);

// Adds those that are computed from these. `visit` sees each use, and says whether to go on.
void followIntegers(Integers& integers, function_ref<bool(const Use&)> visit);

}  // namespace revenant::transform
