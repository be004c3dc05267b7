// Which parallel loops can give each block a task of its own. That needs blocks that pass nothing
// to each other, and that use nothing of which a run has only one.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"

namespace revenant::transform {

// On a copy whose atomic operations on numbers were made plain.
inline constexpr StringLiteral kSynchronisesAttribute = "revenant-synchronises";

// It is part of std::shared_ptr's counting.
bool countsOwners(const Instruction& instruction);

// An atomic operation or a fence, other than std::shared_ptr's counting and a static's guard.
bool ordersThreads(const Instruction& instruction);
// Whether data may pass between threads there.
bool mayHandOver(const Instruction& instruction);

// Marks those loops, warns of the others, and returns the copies that the former's blocks may run.
SetVector<Function*> allowThreadsWherePossible(ArrayRef<Function*> copies,
                                               Diagnostics& diagnostics);

// The headers refer to the threads' library weakly, which would not get it linked.
void requireThreadsIfUsed(Module& program);

}  // namespace revenant::transform
