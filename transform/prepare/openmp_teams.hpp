// Where its members cannot take turns (openmp_turns.hpp), a region is differentiated with a team of
// one. That is a run which OpenMP allows, unless the region counts on others to do their parts.
// These read code that has not been simplified.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Outside work-sharing constructs, it acts on its thread's number with no regard to the team's
// size; or it has no such construct, and never asks that size; or it leaves a number in each
// member's slot from inside one.
bool countsOnItsTeam(Function& region);

// It leaves the size of its team where other regions may use it.
bool tellsItsSize(Function& region);

}  // namespace revenant::transform
