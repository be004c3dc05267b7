#include "alloc/exposure.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "alloc/caller_variables.hpp"
#include "system/malloc_blocks.hpp"

namespace revenant::detail {

namespace {

// Where the caller's memory has no known bounds: how far its numbers are at least taken to reach,
// and how far an argument's pointers are.
constexpr std::size_t kCallerWindowBytes = 4096;
constexpr std::size_t kArgumentBytes = 64;
// The machine leaves the bits above these to tags.
constexpr std::uintptr_t kAddressBits = (std::uintptr_t{1} << 47) - 1;

using Span = CallerMemory::Span;

// These two tell streams, which are not searched: beyond its text, a stream's buffer has whatever
// pointers an earlier block left there.
[[clang::no_sanitize("address")]] bool isFile(std::uintptr_t first, std::size_t bytes) {
  constexpr unsigned kMagic = 0xFBAD;  // glibc's _IO_MAGIC, in the top half of the flags.
  const auto* file = reinterpret_cast<const FILE*>(first);
  return first % alignof(FILE) == 0 && bytes >= offsetof(FILE, _IO_buf_end) &&
         static_cast<unsigned>(file->_flags) >> 16U == kMagic &&
         file->_IO_read_base == file->_IO_buf_base;
}

std::uintptr_t vtableOfFileBuffers() {
  static const std::uintptr_t vtable = [] {
    const std::filebuf any;
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const void*>(&any), sizeof word);
    return word;
  }();
  return vtable;
}

class Scan {
 public:
  Scan(Heap& heap, bool detectCallerMemory, IsOwnBlock isOwn)
      : heap_(heap), detectCaller_(detectCallerMemory), isOwn_(isOwn) {}

  Exposure from(std::uintptr_t root, std::size_t knownBytes) {
    if (root <= kAddressBits) {
      reach(root, knownBytes, true);
    } else if (const std::optional<Chunk> holder = heap_.chunkAt(root & kAddressBits)) {
      expose(*holder);
    }
    while (!pending_.empty()) {
      const auto [first, bytes] = pending_.back();
      pending_.pop_back();
      scanWords(first, bytes);
    }
    return std::move(exposure_);
  }

 private:
  void reach(std::uintptr_t address, std::size_t knownBytes, bool isRoot) {
    if (address == 0) return;
    const std::optional<Chunk> holder = heap_.chunkAt(address);
    if (knownBytes == 0 && (!holder || address >= holder->address + holder->size)) {
      reachNeighbours(address, isRoot);
    }
    if (holder) return expose(*holder);
    const std::size_t writable = heap_.caller().writableAt(address);
    if (knownBytes == 0 && writable == 0 && !heap_.callerTouchedNear(address)) return;
    if (!seen_.insert(address).second) return;
    if (detectCaller_ && writable != 0) {
      exposure_.reachesCallerMemory = true;
      return;
    }
    if (knownBytes != 0) return exposeObject(address, knownBytes, isRoot);
    const std::optional<Span> object = objectNear(address, writable);
    if (!object) {
      exposeCaller(address, kCallerWindowBytes);
      if (isRoot && writable != 0) exposeObjectAround(address, writable);
      return;
    }
    const auto [first, end] = *object;
    // The search of a large object may stop short of the element that is given.
    if (isRoot && first < address && address < end)
      pending_.emplace_back(address, std::min(kArgumentBytes, end - address));
    // An array that counts from 1 may follow.
    if (isRoot && address + sizeof(double) >= end) reach(address + sizeof(double), 0, false);
    if ((first != address && !seen_.insert(first).second) || isOwn_(first, end - first)) return;
    exposeObject(first, end - first, isRoot && first == address);
  }

  // The variable that holds `address`, or a block that starts not far before it.
  std::optional<Span> objectNear(std::uintptr_t address, std::size_t writable) {
    if (writable == 0) return std::nullopt;
    if (const std::optional<Span> variable = variableAround(address)) return variable;
    const auto blockAt = [&](std::uintptr_t start) -> std::optional<Span> {
      const std::size_t bytes =
          mallocBlockAt(start, heap_.caller().writableAt(start - sizeof start));
      if (bytes == 0) return std::nullopt;
      return Span{start, start + bytes};
    };
    if (const std::optional<Span> block = blockAt(address)) return block;
    const std::uintptr_t limit =
        std::max(address - kCallerWindowBytes, heap_.caller().mappingAround(address).first);
    const std::uintptr_t start = mallocBlockAround(address, limit, address + writable);
    return start != 0 ? blockAt(start) : std::nullopt;
  }

  void exposeObject(std::uintptr_t first, std::size_t bytes, bool isArgument) {
    exposeCaller(first, bytes);
    search(first, bytes, isArgument);
  }

  // A library may be given a large table of numbers in every call of a loop.
  void search(std::uintptr_t first, std::size_t bytes, bool isArgument) {
    if (!isArgument && bytes > kCallerWindowBytes) {
      const bool isNew = heap_.caller().withoutPointers.insert(first).second;
      if (!holdsPointers(first, isNew ? bytes : kCallerWindowBytes)) return;
      heap_.caller().withoutPointers.erase(first);
    }
    pending_.emplace_back(first, bytes);
  }

  [[clang::no_sanitize("address")]] bool holdsPointers(std::uintptr_t first, std::size_t bytes) {
    for (std::uintptr_t at = roundUp(first, sizeof at); at + sizeof at <= first + bytes;
         at += sizeof at) {
      const std::uintptr_t word = *reinterpret_cast<const std::uintptr_t*>(at);
      if (word != 0 && word <= kAddressBits &&
          (heap_.chunkAt(word) || heap_.caller().writableAt(word) != 0)) {
        return true;
      }
    }
    return false;
  }

  // A pointer may stand one past its chunk's end. An argument may also be that of an array that
  // counts from 1; a word that a scan meets there is far more often the end of the block before.
  void reachNeighbours(std::uintptr_t address, bool isRoot) {
    const std::optional<Chunk> before = heap_.chunkAt(address - 1);
    if (before && before->address + before->size == address) expose(*before);
    if (!isRoot) return;
    if (const std::optional<Chunk> after = heap_.chunkAt(address + sizeof(double))) expose(*after);
  }

  void expose(const Chunk& chunk) {
    if (!seen_.insert(chunk.address).second) return;
    exposure_.ranges.push_back({startOf(chunk.serial), chunk.size});
    pending_.emplace_back(chunk.address, chunk.size);
  }

  bool isTouched(std::uintptr_t first, std::uintptr_t end) {
    for (std::uintptr_t at = first; at < end; at = roundUp(at + 1, kRegionBytes)) {
      if (heap_.callerTouchedNear(at)) return true;
    }
    return false;
  }

  void addCaller(std::uintptr_t first, std::size_t bytes) {
    if (bytes == 0 || !heap_.caller().cover(first)) return;
    exposure_.ranges.push_back({first + kCallerTag, std::min(bytes, heap_.caller().roomAt(first))});
  }

  void exposeCaller(std::uintptr_t first, std::size_t bytes) {
    if (isTouched(first, first + bytes)) addCaller(first, bytes);
  }

  void exposeObjectAround(std::uintptr_t address, std::size_t writable) {
    const Span mapping = heap_.caller().mappingAround(address);
    const auto [first, end] = heap_.caller().objectAround(address, mapping);
    // A loop looks up only where it starts, which may be far before the address.
    if (first == address ? isTouched(mapping.first, mapping.end) : isTouched(first, end)) {
      addCaller(first, end - first);
    }
    if (first != address) search(first, end - first, false);
    const std::size_t guessed = std::min(kArgumentBytes, writable);
    if (isMapped(address, guessed)) pending_.emplace_back(address, guessed);
  }

  // Any number may look like a tagged or misaligned pointer, so only a chunk's start counts.
  void reachIfStart(std::uintptr_t address) {
    if (address == 0 || address % kGranuleBytes != 0) return;
    const std::optional<Chunk> chunk = heap_.chunkAt(address);
    if (chunk && chunk->address == address) expose(*chunk);
  }

  // Padding and unused capacity are read too, on purpose.
  [[clang::no_sanitize("address")]] void scanWords(std::uintptr_t first, std::size_t bytes) {
    using Misaligned [[gnu::aligned(1)]] = std::uintptr_t;
    if (isFile(first, bytes)) return;
    const std::uintptr_t fileBuffer = vtableOfFileBuffers();
    for (std::uintptr_t at = first; at + sizeof at <= first + bytes; ++at) {
      const std::uintptr_t word = *reinterpret_cast<const Misaligned*>(at);
      if (word == fileBuffer) {
        at += sizeof(std::filebuf) - 1;
        continue;
      }
      const bool isAligned = at % sizeof at == 0;
      const bool isTagged = word > kAddressBits;
      if (isAligned && !isTagged) {
        reach(word, 0, false);
      } else if (isAligned || !isTagged) {
        reachIfStart(word & kAddressBits);
      }
    }
  }

  Heap& heap_;
  bool detectCaller_;
  IsOwnBlock isOwn_;
  absl::flat_hash_set<std::uintptr_t> seen_;
  std::vector<std::pair<std::uintptr_t, std::size_t>> pending_;
  Exposure exposure_;
};

}  // namespace

Exposure exposeReachable(Heap& heap, std::uintptr_t root, std::size_t knownBytes,
                         bool detectCallerMemory, IsOwnBlock isOwn) {
  return Scan(heap, detectCallerMemory, isOwn).from(root, knownBytes);
}

}  // namespace revenant::detail
