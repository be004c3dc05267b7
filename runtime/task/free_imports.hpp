// Where another malloc comes first, a chunk that a library frees must still die, or it would lend
// its identity to the next block there. So other modules' imports of free are bound to wrappers.
#pragma once

#include <cstddef>

namespace revenant::detail {

// Binds those of the modules that are new, and returns how many have been bound in all.
std::size_t bindFreeImports();

}  // namespace revenant::detail
