#include "system/malloc_blocks.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace revenant::detail {

namespace {

// The word before a block is its size with these flags: see glibc's wiki, "MallocInternals".
constexpr std::size_t kPreviousInUse = 1;
constexpr std::size_t kHasOwnMapping = 2;
constexpr std::size_t kFlags = 7;
constexpr std::size_t kWord = sizeof(std::size_t);
constexpr std::size_t kAlignment = 2 * kWord;

[[clang::no_sanitize("address")]] std::size_t wordAt(std::uintptr_t address) {
  return *reinterpret_cast<const std::size_t*>(address);
}

std::size_t sizeBefore(std::uintptr_t address) { return wordAt(address - kWord) & ~kFlags; }

// A program's own integers may look like one header, but seldom like several that lead to each
// other.
bool leadsToBlocks(std::uintptr_t address, std::uintptr_t end) {
  constexpr int kHeaders = 4;
  if ((wordAt(address - kWord) & kHasOwnMapping) != 0) return address % getpagesize() == kAlignment;
  for (int k = 0; k < kHeaders && address <= end && isMapped(address - kWord, kWord); ++k) {
    const std::size_t size = sizeBefore(address);
    if (size < 2 * kAlignment || size % kAlignment != 0 || size >> 47 != 0 ||
        (wordAt(address - kWord) & kHasOwnMapping) != 0) {
      return false;
    }
    address += size;
  }
  return true;
}

}  // namespace

bool isMapped(std::uintptr_t first, std::size_t bytes) noexcept {
  const std::size_t offset = first % getpagesize();
  return msync(reinterpret_cast<void*>(first - offset), offset + bytes, MS_ASYNC) == 0;
}

std::size_t mallocBlockAt(std::uintptr_t address, std::size_t room) noexcept {
  if (room == 0 || address % kAlignment != 0 || !isMapped(address - kWord, kWord)) return 0;
  const std::size_t header = wordAt(address - kWord);
  const std::size_t size = header & ~kFlags;
  if (size < 2 * kAlignment || size % kAlignment != 0 || size - kWord > room) return 0;
  if ((header & kHasOwnMapping) != 0) {
    const std::size_t bytes = size - kAlignment;
    return (address + bytes) % getpagesize() == 0 && isMapped(address, bytes) ? bytes : 0;
  }
  if (size + kWord > room || !isMapped(address, size)) return 0;
  return (wordAt(address + size - kWord) & kPreviousInUse) != 0 ? size - kWord : 0;
}

std::uintptr_t mallocBlockAround(std::uintptr_t address, std::uintptr_t first,
                                 std::uintptr_t end) noexcept {
  std::uintptr_t mappedFrom = end;
  for (std::uintptr_t start = address / kAlignment * kAlignment; start > first;
       start -= kAlignment) {
    if (start - kWord < mappedFrom) {
      if (!isMapped(start - kWord, kWord)) return 0;
      mappedFrom = (start - kWord) / getpagesize() * getpagesize();
    }
    const std::size_t size = sizeBefore(start);
    if (size > address - start && size - kAlignment <= end - start && leadsToBlocks(start, end) &&
        mallocBlockAt(start, end - start + kWord) != 0) {
      return start;
    }
  }
  return 0;
}

}  // namespace revenant::detail
