// One run's chunks, through both sweeps.
//
// Forward, a birth takes the next serial and a death pushes a marker. Chunks that outlive the sweep
// get their markers when it ends, so every reverse sweep starts from an empty table.
//
// Reverse, nothing happens until an access names a serial that is missing. Markers are then undone
// down to its own, and whatever was born after each of those deaths is released.
//
// Invariant: the table holds exactly the chunks that were alive just before the death last undone.
// So a pseudo-address may be rebased only at a point of the sweep where its chunk was alive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "alloc/address_map.hpp"
#include "alloc/caller_memory.hpp"
#include "alloc/chunk_table.hpp"
#include "alloc/storage_pool.hpp"
#include "revenant/detail/abi.hpp"
#include "tape/marker_stack.hpp"

namespace revenant::detail {

struct Chunk {
  Serial serial;
  std::uintptr_t address;
  std::size_t size;
};

class Heap {
 public:
  Heap(RegionCache& regions, ChunkDirectory& directory) : addresses_(regions), chunks_(directory) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap() { reset(); }

  // Without markers there is no reverse sweep, and storage lives from birth to death: tangent mode.
  void beginForward(MarkerStack* markers) { markers_ = markers; }
  void endForward();
  void beginReverse();
  // The same, for a sweep over another's tape.
  void beginReverseOf(const Heap& other);
  void reset() noexcept;
  [[nodiscard]] bool isTablePage(std::uintptr_t address) const { return chunks_.isPage(address); }

  // The usual birth and the usual death, of a small chunk with nothing else to do. Each makes no
  // call, and returns zero or false, having changed nothing, in any other case.
  [[gnu::always_inline]] PseudoAddress tryBirth(std::uintptr_t address, std::size_t size) noexcept {
    Region* region = nullptr;
    const Serial serial = nextSerial_;
    if (size - 1 >= AddressMap::kLargestSmallChunk || address % kGranuleBytes != 0) return 0;
    if (!addresses_.findForSmallChunk(address, region) || !chunks_.hasPage(serial)) return 0;
    ChunkPage& page = chunks_.pageOf(serial);
    if (page.inUse == 0 || !AddressMap::isFree(*region, address, size)) return 0;
    ChunkEntry& entry = page.entries[serial % kSerialsPerPage];
    entry.address = address;
    entry.size = static_cast<std::int64_t>(size);
    page.tags[serial % kSerialsPerPage] = {};
    ++page.inUse;
    nextSerial_ = serial + 1;
    ++births_;
    AddressMap::setGranules(&region->granule(address), size, startOf(serial) - address);
    return startOf(serial);
  }

  [[gnu::always_inline]] bool tryDeath(std::uintptr_t address) noexcept {
    Region* region = nullptr;
    if (!addresses_.findForSmallChunk(address, region)) return false;
    std::uint64_t* slots = &region->granule(address);
    const Serial serial = serialOf(address + *slots);
    if (!chunks_.hasPage(serial)) return false;
    ChunkPage& page = chunks_.pageOf(serial);
    ChunkEntry& entry = page.entries[serial % kSerialsPerPage];
    const std::size_t size = entry.size;
    if (entry.address != address || size - 1 >= AddressMap::kLargestSmallChunk) return false;
    if (page.inUse == 1 || serial < guardedBelow_) return false;
    if (markers_ != nullptr) {
      if (!markers_->tryPush({serial, size, nextSerial_})) return false;
    } else if (entry.rebase[1] != 0) {
      return false;
    } else if (const std::uint64_t shift = std::exchange(entry.rebase[0], 0)) {
      storage_.releaseSmall(reinterpret_cast<std::byte*>(startOf(serial) + shift), size);
    }
    entry.address = entry.size = 0;
    --page.inUse;
    ++deaths_;
    AddressMap::setGranules(slots, size, 0);
    return true;
  }

  // Likewise, the first tangents of a small chunk.
  [[gnu::always_inline]] std::byte* tryAddTangents(PseudoAddress at, Plane plane) noexcept {
    const Serial serial = serialOf(at);
    if (markers_ != nullptr || serial >= nextSerial_ || at < sharing_.below) return nullptr;
    ChunkEntry& entry = chunks_[serial];
    std::uint64_t& shift = entry.rebase[static_cast<unsigned>(plane)];
    const std::size_t size = entry.size;
    if (size - 1 >= AddressMap::kLargestSmallChunk || entry.address == 0 || shift != 0)
      return nullptr;
    std::byte* storage = storage_.tryReuse(size);
    if (storage == nullptr) return nullptr;
    shift = reinterpret_cast<std::uintptr_t>(storage) - startOf(serial);
    return reinterpret_cast<std::byte*>(at + shift);
  }

  // A chunk in the way was freed unseen, and dies now.
  void birth(std::uintptr_t address, std::size_t size) {
    if (tryBirth(address, size) != 0) return;
    if (address % kGranuleBytes != 0) [[unlikely]] {
      refuseMisalignedBlock();
    }
    size += size == 0 ? 1 : 0;
    insert({nextSerial_, address, size});
    nextSerial_ += ChunkTable::serialsFor(size);
    ++births_;
  }

  // False if no chunk starts at `address`.
  bool death(std::uintptr_t address) {
    if (tryDeath(address)) return true;
    const std::uint64_t shift = addresses_.chunkShift(address);
    if (shift == 0) return false;
    const Serial serial = serialOf(address + shift);
    if (chunks_[serial].address != address) return false;
    deathOf(serial);
    return true;
  }

  [[gnu::always_inline]] void deathOf(Serial serial) {
    const std::size_t size = chunks_[serial].size;
    addresses_.remove(chunks_[serial].address, size);
    retire(serial, size);
    ++deaths_;
  }

  // The deaths of these chunks never take the usual path: their blocks may have to be held.
  void guardBelow(Serial serial) { guardedBelow_ = serial; }
  // Until it is called again with false, only chunks that are alive now get markers, and those say
  // that nothing has been born since. Replays push the real ones.
  void setAdvancing(bool advancing) {
    std::swap(markers_, olderMarkers_);
    olderBelow_ = advancing ? nextSerial_ : 0;
  }

  // For a task that works on another's chunks: it takes up a sweep in the middle.
  void resumeAt(Serial nextSerial);
  void enter(const Chunk& chunk, ChunkTag tag);
  // Until `endSharing`, an address in none of this heap's chunks is looked up in `other`, whose
  // tangents serve for it. Many heaps may share one; `mutex` is for the rare changes to it.
  void share(Heap& other, std::mutex& mutex);
  void endSharing();
  // Takes a chunk out, with no death.
  void forget(Serial serial) noexcept;

  // Only during the forward sweep.
  Chunk chunk(Serial serial) {
    return {serial, chunks_[serial].address, static_cast<std::size_t>(chunks_[serial].size)};
  }
  Chunk chunkOf(PseudoAddress at) { return chunk(chunks_.firstSerial(serialOf(at))); }
  ChunkTag& tagOf(Serial serial) { return chunks_.tagOf(serial); }
  template <class Visit>
  void forEachAlive(Serial first, Visit visit) {
    chunks_.forEach(first, nextSerial_, visit);
  }
  [[nodiscard]] Serial nextSerial() const { return nextSerial_; }
  bool isAlive(Serial serial) { return chunks_[serial].size != 0; }
  std::optional<Chunk> chunkAt(std::uintptr_t address);
  // True, after the forward sweep too, if `address` lies in a chunk that has not died.
  bool isInChunk(std::uintptr_t address) { return addresses_.chunkShift(address) != 0; }
  bool callerTouchedNear(std::uintptr_t address) {
    if (sharing_.heap == nullptr) return addresses_.admitsCaller(address);
    const std::scoped_lock lock(*sharing_.mutex);
    return sharing_.regions.contains(address >> kRegionBits) ||
           sharing_.heap->callerTouchedNear(address);
  }

  // The pseudo-address of a byte that is really there.
  PseudoAddress lookup(std::uintptr_t address);
  // One for `base` that rebases like `accessed`, even if `base` lies outside the chunk.
  PseudoAddress lookupBase(std::uintptr_t base, std::uintptr_t accessed);

  // One to which the distance from `base` to an accessed byte can be added.
  [[nodiscard]] PseudoAddress nearBase(PseudoAddress base) const {
    if ((base & (kChunkTag | kCallerTag)) != 0) return base;
    return readBases_[base - kFarTag].accessed + readBases_[base - kFarTag].distance;
  }

  std::byte* rebase(PseudoAddress at, Plane plane);
  // The same, but null where the plane is still all zeros.
  [[gnu::always_inline]] std::byte* rebaseIfStored(PseudoAddress at, Plane plane) {
    const Serial serial = serialOf(at);
    if (serial >= nextSerial_ || at < sharing_.below || chunks_[serial].size == 0)
      return rebaseUnusualIfStored(at, plane);
    const std::uint64_t shift = chunks_[serial].rebase[static_cast<unsigned>(plane)];
    return shift != 0 ? reinterpret_cast<std::byte*>(at + shift) : nullptr;
  }

  // Null where there is no storage or no chunk. It undoes no marker.
  std::byte* storedAt(PseudoAddress at, Plane plane);

  // What a reverse sweep reads besides the values. It can be set to another task's.
  struct FarBase {
    PseudoAddress accessed;
    std::int64_t distance;
  };
  struct History {
    MarkerStack::Reader markers;
    std::span<const FarBase> farBases;
  };
  [[nodiscard]] History history(const MarkerStack& markers) const {
    return {MarkerStack::Reader(markers), farBases_};
  }
  History exchangeHistory(const History& history) {
    return {std::exchange(undone_, history.markers), std::exchange(readBases_, history.farBases)};
  }
  void trim() { chunks_.trim(); }
  void clearFarBases() { farBases_.clear(); }
  // Undoes the deaths whose markers lie above `markerBytes`, and the births from `nextSerial` on.
  void undoTo(std::size_t markerBytes, Serial nextSerial);
  // Brings a chunk back, unless it is there.
  void revive(Serial serial, std::size_t size) {
    if (chunks_[serial].size == 0) chunks_.insert(serial, 0, size);
  }

  // Makes a chunk rebase by `shift`. Set another heap's back to 0 before the chunk is forgotten.
  void setRebase(Serial first, Plane plane, std::uint64_t shift) noexcept {
    for (std::uint64_t k = ChunkTable::serialsFor(chunks_[first].size); k-- > 0;) {
      chunks_[first + k].rebase[static_cast<unsigned>(plane)] = shift;
    }
  }

  CallerMemory& caller() { return caller_; }
  [[nodiscard]] const StoragePool& storage() const { return storage_; }
  [[nodiscard]] std::size_t births() const { return births_; }
  [[nodiscard]] std::size_t deaths() const { return deaths_; }

 private:
  void retire(Serial serial, std::size_t size) noexcept {
    if (markers_ != nullptr) {
      markers_->push({serial, size, nextSerial_});
      chunks_.erase(serial);
    } else {
      if (serial < olderBelow_) olderMarkers_->push({serial, size, olderBelow_});
      release(serial);
    }
  }
  std::byte* rebaseUnusualIfStored(PseudoAddress at, Plane plane);
  void insert(const Chunk& chunk);
  void release(Serial serial) noexcept;
  [[gnu::noinline]] void releaseFrom(Serial first) noexcept;
  // A chunk that a replay saw die may be there already, since the first pass saw it live longer.
  void undo(const Marker& marker) {
    if (marker.nextSerial < nextSerial_) releaseFrom(marker.nextSerial);
    revive(marker.serial, marker.size);
  }
  std::uint64_t chunkShift(std::uintptr_t address) {
    const std::uint64_t shift = addresses_.chunkShift(address);
    return shift != 0 || sharing_.heap == nullptr ? shift : enterShared(address);
  }
  [[gnu::noinline]] std::uint64_t enterShared(std::uintptr_t address);
  [[gnu::noinline]] std::byte* sharedStorage(PseudoAddress at, Plane plane);
  ChunkEntry& entryFor(Serial serial);
  void undoNeighbours(Plane plane);
  std::uint64_t addStorage(Serial serial, Plane plane);
  [[gnu::noinline]] void evict(std::uintptr_t address);
  [[noreturn]] static void refuseMisalignedBlock();

  AddressMap addresses_;
  ChunkTable chunks_;
  StoragePool storage_;
  CallerMemory caller_;
  std::vector<FarBase> farBases_;
  std::span<const FarBase> readBases_;
  std::vector<Chunk> survivors_;
  struct {
    Heap* heap = nullptr;
    std::mutex* mutex = nullptr;
    // Pseudo-addresses below this are shared: the caller's, and those of older chunks.
    PseudoAddress below = 0;
    std::vector<Serial> entered;
    // An address of the caller's in each region that was looked up.
    absl::flat_hash_map<std::uintptr_t, std::uintptr_t> regions;
  } sharing_;
  MarkerStack* markers_ = nullptr;
  MarkerStack* olderMarkers_ = nullptr;
  Serial olderBelow_ = 0;
  Serial guardedBelow_ = 0;
  MarkerStack::Reader undone_;
  // Forward it only rises; in a reverse sweep it falls as births are undone.
  Serial nextSerial_ = 0;
  Serial finalSerial_ = 0;
  bool forwardEnded_ = false;
  std::size_t births_ = 0;
  std::size_t deaths_ = 0;
};

}  // namespace revenant::detail
