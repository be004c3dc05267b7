// The blocks that glibc's malloc gave out while the runtime was not watching. Its wiki describes
// their layout, under "MallocInternals".
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "system/address_span.hpp"
#include "system/unsearched_memory.hpp"

namespace revenant::detail {

// A block's span includes the word after it, which is the next one's header.
inline constexpr std::size_t kMallocHeaderBytes = sizeof(std::size_t);

class MallocBlocks {
 public:
  explicit MallocBlocks(UnsearchedMemory& lists) : known_(lists.pool()) {}

  // Empty for malloc's own memory and for what is free. Nothing unless `address`, which lies in
  // `mapping`, is in one of its heaps.
  std::optional<AddressSpan> inHeapAround(std::uintptr_t address, AddressSpan mapping);
  void clear() { known_.clear(); }

 private:
  std::optional<AddressSpan> walk(std::uintptr_t start, std::uintptr_t address, std::uintptr_t end);

  // Places to walk from: the starts of some blocks, and their sizes.
  ByAddress<std::size_t> known_;
};

// The block that has a mapping of its own, if one begins with this page and ends by `end`.
// If not, it is empty.
AddressSpan mappedBlockAt(std::uintptr_t page, std::uintptr_t end);

}  // namespace revenant::detail
