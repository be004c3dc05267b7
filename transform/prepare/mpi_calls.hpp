// Turns the MPI calls of the copies into operations, which runtime/mpi carries out.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "prepare/call_targets.hpp"
#include "prepare/prepare.hpp"

namespace revenant::transform {

// Before simplifying. When another rank fails, a call that waits for it must be able to throw, in C
// too: the code after it would run on data that never came.
void letMpiCallsThrow(Module& workspace);

// After simplifying, when most datatypes have become constants.
void lowerMpiCalls(Module& program, Prepared& prepared, const CallTargets& targets,
                   Diagnostics& diagnostics);

bool anyCommunicates(ArrayRef<Function*> copies);

}  // namespace revenant::transform
