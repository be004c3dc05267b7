// One thread plays the members of a region's team, one after another, if none waits for another but
// at a barrier. The models in bitcode/openmp.cpp tell them who they are.
#pragma once

#include "ir.hpp"
#include "prepare/call_targets.hpp"
#include "prepare/user_rules.hpp"

namespace revenant::transform {

// For each region whose members can take turns: itself, if it is called for each member, or a new
// function that plays them all (openmp_barriers.hpp).
using Turns = DenseMap<const Function*, Function*>;

// It reads code that has not been simplified, or lowered.
Turns findTurns(Module& program, const CallTargets& targets, const UserRules& rules, bool open);

}  // namespace revenant::transform
