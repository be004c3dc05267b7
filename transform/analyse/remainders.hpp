// A remainder is a number's lower bytes, masked out to go under another exponent, as a table-driven
// logarithm does. Neither half goes with them, so a flow of its own takes poison to the result.
#pragma once

#include "analyse/flows.hpp"

namespace revenant::transform {

// `flows` are the instruction's others.
void addRemainderFlows(const Instruction& instruction, SmallVector<Flow>& flows);

}  // namespace revenant::transform
