// Code that the plugin never saw uses the collector too, and a stale entry must not lend its
// identity to that code's objects. So its imports are bound to the runtime's own wrappers.
//
// Defining the collector's functions, as for malloc, would also catch the collector's calls to
// itself, and would hide from the linker that a program needs the library.
#pragma once

#include <cstddef>
#include <optional>

#include "system/address_span.hpp"

namespace revenant::detail {

// True if it was loaded no later than the runtime. If not, no import can be bound.
bool collectorIsLinked();
std::optional<AddressSpan> collectedObjectAround(std::uintptr_t address);

// Binds those of the modules that are new, and returns how many have been found in all.
std::size_t bindCollectorImports();

}  // namespace revenant::detail
