// A user's rule is never given poison, or any derivative that is not finite. A solver that iterates
// "while the residual is too large" would stop at once, and answer zero.
#pragma once

#include <span>

#include "rules/operands.hpp"

namespace revenant::detail {

// Calls `function`, which takes the derivatives of the operands that have the flag `seeded`, and
// sets the others'. Those that depend on a seed that is not finite are not finite either. After a
// steep tangent all the rest are NaN, since the rule may be flat there.
void callWithFiniteSeeds(revenant_array_function* function, std::span<const revenant_array> views,
                         std::span<const Layout> layouts, OperandFlags seeded, const void* data,
                         bool isAnySteep = false);

// Whether a tangent is infinite, or was made from one that was. That of a NaN is only a NaN.
bool hasSteepTangent(const revenant_operand& operand, const std::byte* packedTangents);

// In a tilted sweep (task/infinities.cpp), once the rule has set the adjoints of what it reads. Any
// of its slopes may be flat.
void tiltAdjoints(std::span<const revenant_array> views, std::span<const Layout> layouts);

}  // namespace revenant::detail
