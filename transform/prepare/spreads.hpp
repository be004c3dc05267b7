// A *spread* is the largest of some numbers less their least. Where it is zero they are all equal,
// but both ends may be the same one of them, and it then has no slope.
#pragma once

#include "prepare/zero_tests.hpp"

namespace revenant::transform {

bool isSpread(const Instruction& gap, const DominatorTree& dominators);

// The component of each is a sum of the gaps between the numbers.
SmallVector<ZeroTest, 0> findSpreads(Function& copy, DominatorTree& dominators);

// A *hue* is a gap between two of three numbers over their spread. Where two are equal it is whole,
// and what finds its sector need not take the side that the spread has. These are the steps that
// weigh the three.
SmallVector<Instruction*> findContestsOfHues(Function& copy, const DominatorTree& dominators);
void markContestOfHue(Instruction& contest);

}  // namespace revenant::transform
