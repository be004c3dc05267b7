// One thread plays the members of a region's team, each to its end and one after another, if none
// waits for another. The models in bitcode/openmp.cpp tell them who they are.
#pragma once

#include "ir.hpp"
#include "prepare/call_targets.hpp"

namespace revenant::transform {

// It reads code that has not been simplified, or lowered.
DenseSet<const Function*> findRegionsThatTakeTurns(Module& program, const CallTargets& targets,
                                                   bool open);

// The value of the fork's num_threads clause, or null.
Value* askedTeamSize(CallBase& fork);

}  // namespace revenant::transform
