// Text carries no derivative, so a number that is printed and parsed again would pass for a
// constant. Code that can do both tells the runtime of each, which refuses where they meet.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"

namespace revenant::transform {

// Stores each again as a computed value, so that it is seen as the end of a code
// (analyse/codes.hpp). Its place may then hold a number's bytes.
void recomputeScannedIntegers(Function& copy, std::vector<WeakTrackingVH>& retyped);

// Partners are other modules or ranks, which may do the other half.
void watchText(ArrayRef<Function*> copies, bool hasPartners, Diagnostics& diagnostics);

}  // namespace revenant::transform
