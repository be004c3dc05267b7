// One step of Newton's method from a root gives the root's slope. Any other method's gives only a
// part of it. Where one more pass cannot be tried, they are told apart by their forms.
#pragma once

#include "prepare/loop_ends.hpp"

namespace revenant::transform {

// Whether the step that is tested comes from two earlier points. The next would divide by zero.
bool isSecantStep(const LoopEnd& exit, const Loop& loop);

// Whether it is a residual over a slope that varies; or, for an array, the loop eliminates
// or gives each element such a step of its own.
bool mayBeNewtonsStep(const LoopEnd& exit, const Loop& loop);

}  // namespace revenant::transform
