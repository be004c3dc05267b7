// Files and streams carry no derivatives, so a number's bytes must not come back through one.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "prepare/prepare.hpp"

namespace revenant::transform {

// From a file or a stream. Text counts, since it may be a number's bytes.
bool readsAnything(const CallBase* call);

void watchBinaryData(Module& program, Prepared& prepared, bool hasRanks, Diagnostics& diagnostics);

}  // namespace revenant::transform
