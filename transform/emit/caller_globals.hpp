// The table that tells a search which of a module's data is compiled code's, and which variables
// a callback can reach.
#pragma once

#include "ir.hpp"
#include "prepare/link_line.hpp"

namespace revenant::transform {

void reportGlobals(Module& program, const NativeSymbols& nativeSymbols, bool searchesLibraries);

}  // namespace revenant::transform
