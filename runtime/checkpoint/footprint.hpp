// The memory older than a loop that its steps touch, with what it held when the loop began.
//
// A small chunk counts as a whole, and a large one by blocks. The caller's memory counts by the
// byte, since what lies beside it may be the allocator's.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "collector/roots.hpp"
#include "task/task.hpp"

namespace revenant::detail {

inline std::span<std::byte> bytesAt(std::uintptr_t address, std::size_t bytes) {
  return {reinterpret_cast<std::byte*>(address), bytes};
}

struct Extent {
  std::uintptr_t address;
  std::size_t bytes;
  PseudoAddress at;
};

// Extents and their first values, end to end. Both only grow, so a length names a prefix.
struct Touched {
  std::vector<Extent> extents;
  std::vector<std::byte> firstValues;

  void add(const Extent& extent);
};

class Footprint : public Witness {
 public:
  explicit Footprint(Task& task) : task_(task) {}

  void touch(std::uintptr_t address, std::size_t bytes, bool writes, bool isExact) override;
  void dies(const Chunk& chunk) override { list(chunk); }
  // Drops what served only to find each byte once.
  void finish() noexcept;
  void requireWhole() const;
  // True the first time that it is asked about a node of a std::map or std::set.
  bool isNewTreeNode(const void* node) { return treeNodes_.insert(node).second; }
  // Calls `visit(extent, firstValues)`.
  template <class Visit>
  void forEachRead(Visit visit) const {
    const std::byte* values = read.firstValues.data();
    for (const Extent& extent : read.extents)
      visit(extent, std::exchange(values, values + extent.bytes));
    for (const auto& [extent, offset] : savedReads) visit(extent, task_.savedRanges.start + offset);
  }

  // It would have gone on to include an exception, whose death cannot be seen.
  bool isAbandoned = false;
  Touched read;
  Touched written;
  // Long reads lie among the task's saved ranges, where loops that read the same data share a copy.
  struct SavedRead {
    Extent extent;
    std::uint64_t offset;
  };
  std::vector<SavedRead> savedReads;
  // Of both kinds.
  std::size_t readBytes = 0;
  std::vector<Chunk> chunks;

 private:
  using PageBits = std::array<std::uint64_t, kPageBytes / 64>;
  struct Page {
    PageBits touched{}, written{};
  };

  void list(const Chunk& chunk);
  void add(const Extent& extent, bool writes);
  void touchBlocks(const Chunk& chunk, std::size_t offset, std::size_t bytes, bool writes);
  void touchCaller(std::uintptr_t address, std::size_t bytes, bool writes);

  Task& task_;
  Roots roots_;
  absl::flat_hash_set<Serial> listed_;
  absl::flat_hash_map<PseudoAddress, unsigned> blocks_;
  absl::flat_hash_map<std::uintptr_t, Page> pages_;
  absl::flat_hash_set<const void*> treeNodes_;
};

// While it lasts, the task's steps run with no tape and report to a footprint.
class Advancing {
 public:
  Advancing(Task& task, Footprint& footprint, std::uintptr_t frame);
  Advancing(const Advancing&) = delete;
  Advancing& operator=(const Advancing&) = delete;
  ~Advancing();

 private:
  Task& task_;
  Footprint& footprint_;
};

}  // namespace revenant::detail
