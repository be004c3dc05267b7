// Kinks that come in pairs, though nothing shows that they are of one number. Each piece of a sum
// may then leave the slope to the other.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Two numbers that are equal on an edge.
struct SharedEdge {
  Instruction* place;
  Value *a, *b;
  // Null, or the ends of an overlap, which must not be empty.
  Instruction* overlap = nullptr;
};

// The peak of a *tent*, `max(0, 1 - fabs(x - knot))`; and an edge that the two cells of an
// *overlap* share, as in `min(right, otherRight) - max(left, otherLeft)`.
SmallVector<SharedEdge> findSharedEdges(Function& copy, const LoopInfo& loops);

// In a block of its own, so that a loop pays little for the passes that have no tie.
void mark(const SharedEdge& edge);

}  // namespace revenant::transform
