// In `h = min(longest, end - t); t += h`, the step that is *cut* has the slope of the end. If a
// full one lands there, none is cut, and that slope would be lost.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Gives such a step the slope of a cut one. Where a branch cuts it in memory, marks a shortcut.
void followCutSteps(Function& copy);
// Whether its tie is settled there.
bool cutsStep(FCmpInst& test);

}  // namespace revenant::transform
