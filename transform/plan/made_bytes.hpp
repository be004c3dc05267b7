// A derivative stays with a number's last byte, but the one before holds part of the exponent. If
// that is made anew, and not moved from a number, the derivative no longer fits. Changing any other
// byte adds a step function to the number, which leaves its slope as it is.
#pragma once

#include "plan/twin.hpp"

namespace revenant::transform {

// True for a constant, for a result of integer arithmetic, and for passive data.
bool isMade(const Value& value, unsigned byte, const Twin& twin);

// Whether an `and` or an `or` finishes a number in that lane, with such a byte in it.
bool remakesExponent(const Instruction& instruction, Lane lane, const Twin& twin);

}  // namespace revenant::transform
