// The memory that code without twins could read through a pointer that it is given.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "alloc/heap.hpp"
#include "alloc/planes.hpp"

namespace revenant::detail {

struct Exposure {
  std::vector<Range> ranges;
  // Set only if asked for, and the scan then stops there.
  bool reachesCallerMemory = false;
};

// Whether a block is one of the runtime's that name every chunk. A stale word may lead to it.
using IsOwnBlock = absl::FunctionRef<bool(std::uintptr_t first, std::size_t bytes)>;

// Scans conservatively, as a collector would: any word may be a pointer. In the caller's
// memory the bounds are `knownBytes`, or those of a variable or a block from malloc, or else a
// guess.
Exposure exposeReachable(Heap& heap, std::uintptr_t root, std::size_t knownBytes,
                         bool detectCallerMemory, IsOwnBlock isOwn);

}  // namespace revenant::detail
