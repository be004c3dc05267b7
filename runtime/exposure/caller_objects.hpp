// The bounds of what an address points at, in memory that is no chunk. Where they cannot be known
// they are too wide, never too narrow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "alloc/caller_memory.hpp"
#include "exposure/libraries.hpp"
#include "system/malloc_blocks.hpp"

namespace revenant::detail {

// The kernel puts new mappings above this. Below it, most words are integers.
inline constexpr std::uintptr_t kLowestNewMapping = std::uintptr_t{1} << 46;

struct CallerObject {
  // It includes the padding. Where nothing of the program's lies, it has nothing else.
  AddressSpan span{};
  std::size_t padding = 0;
  // It may be several objects.
  bool isGuessed = false;
  // For a function or a table of them: whose it is and, if it is compiled, what it refers to.
  const Library* library = nullptr;
  std::optional<std::span<const void* const>> references{};
  bool takesGradient = false;
};

class CallerObjects {
 public:
  CallerObjects(CallerMemory& memory, const Libraries& libraries, UnsearchedMemory& lists)
      : memory_(memory), libraries_(libraries), blocks_(lists), inMappings_(lists.pool()) {}

  // Below `runFrames` this thread's stack has nothing of the caller's.
  CallerObject around(std::uintptr_t address, std::uintptr_t runFrames);
  void clear();

 private:
  CallerObject inMapping(std::uintptr_t address);

  CallerMemory& memory_;
  const Libraries& libraries_;
  MallocBlocks blocks_;
  // By their ends, since finding one takes as long as it is.
  ByAddress<CallerObject> inMappings_;
};

}  // namespace revenant::detail
