// Storage for the derivatives of memory that was there before the run.
//
// Such memory has no known bounds, but no object spans a gap between the process's mappings. So
// each zone, a run of adjacent mappings, gets storage of its own length, zeroed as it is touched.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "revenant/detail/abi.hpp"
#include "system/mapping.hpp"

namespace revenant::detail {

class CallerMemory {
 public:
  struct Span {
    std::uintptr_t first, end;
    [[nodiscard]] bool contains(std::uintptr_t address) const {
      return address - first < end - first;
    }
    bool operator==(const Span&) const = default;
  };

  // Makes sure that a zone covers `address`, if that is mapped now.
  bool cover(std::uintptr_t address);
  // Takes in what was mapped since the zones were drawn. Only while there is no storage.
  void redraw();
  // Takes another's zones, and keeps its own storage if they are the ones that it has.
  void drawLike(const CallerMemory& other);

  std::byte* storage(std::uintptr_t address, Plane plane) {
    if (last_ == nullptr || !last_->contains(address)) last_ = &zoneOf(address);
    Mapping& storage = last_->storage[static_cast<unsigned>(plane)];
    if (storage.data() == nullptr) storage = Mapping(last_->end - last_->first);
    return storage.data() + (address - last_->first);
  }
  bool hasStorage(std::uintptr_t address, Plane plane);
  // The bytes from `address` to the end of its zone.
  std::size_t roomAt(std::uintptr_t address) { return zoneOf(address).end - address; }
  // The same, to the end of the writable memory there; 0 if there was none.
  std::size_t writableAt(std::uintptr_t address);
  // That writable memory or, for a variable of a module, all of the module. It may be empty.
  Span mappingAround(std::uintptr_t address);
  // The block from malloc that holds `address`, or else all from there to the end of `mapping`.
  Span objectAround(std::uintptr_t address, Span mapping);

  // 0 unless it lies in a shared mapping. Then the mappings of those bytes, with that one.
  std::size_t timesMapped(std::uintptr_t address);

  [[nodiscard]] bool touched() const { return !zones_.empty(); }
  void dropStorage() noexcept;
  void reset() noexcept;

  // The large objects in which a search during this run found none.
  absl::flat_hash_set<std::uintptr_t> withoutPointers;

 private:
  struct Zone : Span {
    std::array<Mapping, kPlaneCount> storage;
  };

  struct FileView : Span {
    std::string device;
    std::uint64_t inode, offset;
    bool isShared;
  };

  Span writableAround(std::uintptr_t address);
  Zone* find(std::uintptr_t address);
  Zone& zoneOf(std::uintptr_t address);
  void add(Span span);

  std::vector<Zone> zones_;
  std::vector<Span> writable_;
  // Those of the files that have a shared one.
  std::vector<FileView> views_;
  // What the searches for blocks have found, since each takes as long as its block is.
  absl::btree_map<std::uintptr_t, std::uintptr_t> blockStartsByEnd_;
  std::vector<Span> withoutBlocks_;
  Zone* last_ = nullptr;
};

}  // namespace revenant::detail
