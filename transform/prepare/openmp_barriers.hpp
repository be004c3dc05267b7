// Lets the members of a team take turns across barriers: each runs to its next barrier, and then
// the next member goes on from where it stood. These work on code that has not been simplified.
#pragma once

#include "ir.hpp"
#include "prepare/user_rules.hpp"

namespace revenant::transform {

inline constexpr StringLiteral kBarrier = "__kmpc_barrier";

// A new function like `region`, with those callees inlined that lead to a barrier and can be.
Function& withBarriersInlined(Function& region, const UserRules& rules);

// False if members would mix up what their thread keeps in order: its stack, or its caught
// exceptions.
bool canSwitchMembers(Function& region);

// Makes one call of `region` play the whole team.
void switchMembersAtBarriers(Function& region);

}  // namespace revenant::transform
