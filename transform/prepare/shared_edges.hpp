// Kinks that come in pairs, though nothing shows that they are of one number. Each piece of a sum
// may then leave the slope to the other.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// The peak of a *tent*, `max(0, 1 - fabs(x - knot))`; and an edge that the two cells of an
// *overlap* share, as in `min(right, otherRight) - max(left, otherLeft)`.
void markSharedEdges(Function& copy, const LoopInfo& loops);

}  // namespace revenant::transform
