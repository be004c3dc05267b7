// A *crossing* is where a level set passes between two nodes, at the fraction `a / (a - b)`. One
// that lies on a node must belong to just one of the node's cells. `a * b < 0` gives it to neither,
// and so does `a < 0 && b > 0`.
#pragma once

#include "prepare/shared_edges.hpp"

namespace revenant::transform {

SmallVector<SharedEdge> findCrossings(Function& copy, const DominatorTree& dominators,
                                      const LoopInfo& loops);

// By a test of its nodes' signs, so that it lies from 0 to 1.
bool isFoundCrossing(Value& number);

// Null unless clamping the number gives the part of a cell that a level set covers: it is a
// crossing that no branch has found, or `0.5 - distance`. Otherwise what that part goes by.
Value* levelOfCover(Value* number);

}  // namespace revenant::transform
