#include "system/malloc_blocks.hpp"

#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>
#include <string>

#include "system/mapping.hpp"

namespace revenant::detail {

namespace {

// The word before a block is its size with these flags.
constexpr std::size_t kPreviousInUse = 1;
constexpr std::size_t kHasOwnMapping = 2;
constexpr std::size_t kFlags = 7;
constexpr std::size_t kAlignment = 2 * kMallocHeaderBytes;

// Other threads' heaps are aligned to this. Each begins with its arena's address and, in its third
// word, its size. The first of an arena also holds the arena.
constexpr std::size_t kThreadHeapBytes = std::size_t{1} << 26;
constexpr std::size_t kHeapHeaderBytes = 0x30;
constexpr std::size_t kArenaBytes = 0x8a0;

[[clang::no_sanitize("address", "thread")]] std::size_t wordAt(std::uintptr_t address) {
  return *reinterpret_cast<const std::size_t*>(address);
}

std::size_t sizeOfBlock(std::uintptr_t start) {
  return wordAt(start - kMallocHeaderBytes) & ~kFlags;
}

// Field 47 of /proc/self/stat. The second is a name, which may hold anything.
std::uintptr_t startOfBreak() {
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line, '\0');
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int k = 3; k < 47; ++k) fields >> line;
  std::uintptr_t start = 0;
  fields >> start;
  return start;
}

// Where the blocks of the heap lie that holds `address`.
std::optional<AddressSpan> blocksAround(std::uintptr_t address, AddressSpan mapping) {
  static const std::uintptr_t kStart = roundUp(startOfBreak(), kAlignment);
  const std::uintptr_t end = addressOf(sbrk(0));
  // Under valgrind the two have nothing to do with each other.
  static const bool kIsBreak = kStart <= end && isMapped({kStart, end});
  if (kIsBreak && AddressSpan{kStart, end}.contains(address)) return {{kStart, end}};

  const std::uintptr_t base = address / kThreadHeapBytes * kThreadHeapBytes;
  if (base < mapping.first || !isMapped({base, address + 1})) return std::nullopt;
  const std::uintptr_t arena = wordAt(base);
  const std::size_t bytes = wordAt(base + kAlignment);
  if (arena % kThreadHeapBytes != kHeapHeaderBytes || bytes > kThreadHeapBytes) return std::nullopt;
  const std::uintptr_t first = base + kHeapHeaderBytes;
  return {{arena == first ? first + kArenaBytes : first, base + bytes}};
}

}  // namespace

std::optional<AddressSpan> MallocBlocks::inHeapAround(std::uintptr_t address, AddressSpan mapping) {
  const std::optional<AddressSpan> heap = blocksAround(address, mapping);
  if (!heap) return std::nullopt;
  const std::uintptr_t first = heap->first + kAlignment;
  if (address < first || address >= heap->end) return {{address, address}};
  // The run may have freed and merged blocks since they were seen.
  for (auto after = known_.upper_bound(address); after != known_.begin();) {
    const auto [start, size] = *--after;
    if (start < first) break;
    if (sizeOfBlock(start) == size) {
      if (const std::optional<AddressSpan> block = walk(start, address, heap->end)) return block;
      known_.clear();
      break;
    }
    after = known_.erase(after);
  }
  return walk(first, address, heap->end);
}

std::optional<AddressSpan> MallocBlocks::walk(std::uintptr_t start, std::uintptr_t address,
                                              std::uintptr_t end) {
  constexpr std::size_t kBlocksBetweenKnown = 32;
  for (std::size_t count = 1;; ++count) {
    const std::size_t size = sizeOfBlock(start);
    if (size == 0 || size % kAlignment != 0 || size > end + kAlignment - start) return std::nullopt;
    const std::uintptr_t next = start + size;
    if (next > end) return {{address, address}};
    const bool isFound = address < next;
    const bool isInUse = (wordAt(next - kMallocHeaderBytes) & kPreviousInUse) != 0;
    if (isInUse && (isFound || count >= kBlocksBetweenKnown)) {
      known_[start] = size;
      count = 0;
    }
    if (isFound) return isInUse ? AddressSpan{start, next} : AddressSpan{address, address};
    start = next;
  }
}

AddressSpan mappedBlockAt(std::uintptr_t page, std::uintptr_t end) {
  std::array<std::size_t, 2> words{};
  readWhatIsThere(page, std::as_writable_bytes(std::span(words)));
  const std::size_t bytes = words[1] - kHasOwnMapping;
  const bool isBlock = words[0] == 0 && bytes % kPageBytes == 0 && bytes <= end - page;
  return {page, isBlock ? page + bytes : page};
}

}  // namespace revenant::detail
