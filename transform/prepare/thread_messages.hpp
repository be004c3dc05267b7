// A watched thread (strays.hpp) may take numbers from the run, or give them to it, as text or
// through a pipe. No address shows that, so the thread reports only that it has received, or sent.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"

namespace revenant::transform {

// Only the calls that the copies could answer report. True if any that sends does.
bool reportMessages(ArrayRef<Function*> threadCode, ArrayRef<Function*> copies,
                    Diagnostics& diagnostics);

}  // namespace revenant::transform
