// A signal's handler is plain code that may run at any point of a run. It can take no lock, so it
// cannot report what it uses as a stray does, only that it has run.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"
#include "prepare/call_targets.hpp"

namespace revenant::transform {

bool setsSignalHandler(const Function& function);

// Adds the functions that `setter` may be given.
void addSignalHandlers(Function& setter, const CallTargets& targets,
                       SetVector<Function*>& handlers);

// Whether a handler's code has numbers, and both reads and writes in the ways that a handler may.
bool mayPassNumbersOn(ArrayRef<Function*> code);

// A run during which it is called is then refused.
void reportHandler(Function& handler, Diagnostics& diagnostics);

}  // namespace revenant::transform
