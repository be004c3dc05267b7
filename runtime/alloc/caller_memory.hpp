// Storage for the derivatives of memory that was there before the run.
//
// Such memory has no known bounds, but no object spans a gap between the process's mappings. So
// each zone, a run of adjacent mappings, gets storage of its own length, zeroed as it is touched.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "revenant/detail/abi.hpp"
#include "system/mapping.hpp"

namespace revenant::detail {

class CallerMemory {
 public:
  struct Mapped : AddressSpan {
    bool isWritable, isAnonymous;
  };

  // Makes sure that a zone covers `address`, if that is mapped now.
  bool cover(std::uintptr_t address);
  // Takes in what was mapped since the zones were drawn. Only while there is no storage.
  void redraw();
  // Takes another's zones, and keeps its own storage if they are the ones that it has.
  void drawLike(const CallerMemory& other);
  // Takes its storage too, and leaves it none.
  void takeStorage(CallerMemory& other);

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
  // As it was when the zones were drawn. It is empty if there was none.
  Mapped mappedAround(std::uintptr_t address);

  // 0 unless it lies in a shared mapping. Then the mappings of those bytes, with that one.
  std::size_t timesMapped(std::uintptr_t address);

  [[nodiscard]] bool touched() const { return !zones_.empty(); }
  void dropStorage() noexcept;
  void reset() noexcept;

 private:
  struct Zone : AddressSpan {
    std::array<Mapping, kPlaneCount> storage;
  };

  struct FileView : AddressSpan {
    std::pair<unsigned, unsigned> device;
    std::uint64_t inode, offset;
    bool isShared;
  };

  Zone* find(std::uintptr_t address);
  Zone& zoneOf(std::uintptr_t address);
  void add(AddressSpan span);

  std::vector<Zone> zones_;
  std::vector<Mapped> mapped_;
  // Those of the files that have a shared one.
  std::vector<FileView> views_;
  Zone* last_ = nullptr;
};

}  // namespace revenant::detail
