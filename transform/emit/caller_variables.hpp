// Tells the runtime the bounds of the variables that may be there before a run: globals, and the
// slots of functions that lead to a gradient. It needs them to search what a library is given.
//
// This comes after optimisation, so that only variables whose addresses really escape are named,
// and plain code loses nothing by it.
#pragma once

#include "ir.hpp"
#include "prepare/prepare.hpp"

namespace revenant::transform {

void reportCallerVariables(Module& program, const Prepared& prepared);

}  // namespace revenant::transform
