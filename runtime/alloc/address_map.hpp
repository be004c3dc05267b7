// The forward sweep's view of memory: address to pseudo-address.
//
// Invariant: every granule of a live chunk holds that chunk's shift, in its own slot or in its
// line's, and no other granule holds one. Hashing happens only when a region leaves the cache.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "revenant/detail/abi.hpp"
#include "system/mapping.hpp"

namespace revenant::detail {

class AddressMap {
 public:
  explicit AddressMap(RegionCache& cache) : cache_(cache) {}

  // Pseudo-address minus address, or 0 outside every chunk.
  std::uint64_t chunkShift(std::uintptr_t address) {
    Region* region = find(address);
    return region != nullptr ? region->chunkShift(address) : 0;
  }

  // The same, with no use of the cache: several threads may ask at once.
  [[nodiscard]] std::uint64_t peek(std::uintptr_t address) const;

  // Enters a granule-aligned range, unless a chunk is in the way: then it returns an address there.
  [[gnu::noinline]] std::uintptr_t tryEnter(std::uintptr_t first, std::size_t bytes,
                                            std::uint64_t shift);
  // The same where none can be, with no search.
  void enter(std::uintptr_t first, std::size_t bytes, std::uint64_t shift);
  void remove(std::uintptr_t first, std::size_t bytes) {
    Region* region = nullptr;
    if (bytes > kLargestSmallChunk || !findForSmallChunk(first, region))
      return fill(first, bytes, 0);
    setGranules(&region->granule(first), bytes, 0);
  }

  // A chunk this small fills no line, so it is entered and removed with no call.
  static constexpr std::size_t kLargestSmallChunk = 256;

  // True if `region` is set: the address's region is in the cache, with room for a small chunk.
  bool findForSmallChunk(std::uintptr_t address, Region*& region) {
    // Adding first makes a chunk that might leave its region miss the cache.
    const CachedRegion& cached = cache_[(address >> kRegionBits) % cache_.size()];
    region = cached.region;
    return cached.key == (address + kLargestSmallChunk) >> kRegionBits;
  }

  static bool isFree(Region& region, std::uintptr_t first, std::size_t bytes) {
    const std::uint64_t* slots = &region.granule(first);
    const std::size_t last = (bytes - 1) / kGranuleBytes;
    std::uint64_t taken =
        region.line(first) | region.line(first + bytes - 1) | slots[0] | slots[last];
#pragma clang loop vectorize(disable) unroll(disable)
    for (std::size_t k = 1; k < last; ++k) taken |= slots[k];
    return taken == 0 && region.granulesInUse != 0;
  }

  static void setGranules(std::uint64_t* slots, std::size_t bytes, std::uint64_t shift) {
    const std::size_t last = (bytes - 1) / kGranuleBytes;
    slots[0] = slots[last] = shift;
    // Volatile, or this would become a call to memset.
#pragma clang loop unroll(disable)
    for (std::size_t k = 1; k < last; ++k) static_cast<volatile std::uint64_t&>(slots[k]) = shift;
  }

  // From now on, what no chunk covers in this region is the caller's memory, with no slow path.
  void admitCaller(std::uintptr_t address);
  bool admitsCaller(std::uintptr_t address);
  void forgetCaller() noexcept;

 private:
  static constexpr std::size_t kLineBytes = std::size_t{1} << kLineBits;
  Region* find(std::uintptr_t address) {
    const std::uintptr_t key = address >> kRegionBits;
    const CachedRegion& cached = cache_[key % cache_.size()];
    return cached.key == key ? cached.region : findUncached(key);
  }
  Region& findOrAdd(std::uintptr_t address) {
    Region* region = find(address);
    return region != nullptr ? *region : add(address >> kRegionBits);
  }
  [[gnu::noinline]] Region* findUncached(std::uintptr_t key);
  [[gnu::noinline]] Region& add(std::uintptr_t key);

  [[gnu::noinline]] void fill(std::uintptr_t first, std::size_t bytes, std::uint64_t shift);

  RegionCache& cache_;
  absl::flat_hash_map<std::uintptr_t, Mapping> regions_;
  std::vector<Region*> callerRegions_;
};

}  // namespace revenant::detail
