#include "alloc/address_map.hpp"

#include <functional>
#include <numeric>

namespace revenant::detail {

namespace {

// Where the piece that starts at `at` ends, if pieces may not cross a multiple of `unit`.
std::uintptr_t pieceEnd(std::uintptr_t at, std::uintptr_t end, std::size_t unit) {
  return std::min(end, at / unit * unit + unit);
}

}  // namespace

Region* AddressMap::findUncached(std::uintptr_t key) {
  const auto known = regions_.find(key);
  if (known == regions_.end()) return nullptr;
  auto* region = reinterpret_cast<Region*>(known->second.data());
  cache_[key % cache_.size()] = {key, region};
  return region;
}

std::uint64_t AddressMap::peek(std::uintptr_t address) const {
  const auto known = regions_.find(address >> kRegionBits);
  if (known == regions_.end()) return 0;
  return reinterpret_cast<Region*>(known->second.data())->chunkShift(address);
}

Region& AddressMap::add(std::uintptr_t key) {
  regions_.try_emplace(key, Mapping(sizeof(Region)));
  return *findUncached(key);
}

std::uintptr_t AddressMap::tryEnter(std::uintptr_t first, std::size_t bytes, std::uint64_t shift) {
  const std::uintptr_t end = first + roundUp(bytes, kGranuleBytes);
  for (std::uintptr_t at = first; at < end;) {
    Region& region = findOrAdd(at);
    const std::uintptr_t stop = pieceEnd(at, end, kRegionBytes);
    std::uint64_t any = std::reduce(&region.line(at), &region.line(stop - 1) + 1, std::uint64_t{0},
                                    std::bit_or<>());
    if (region.granulesInUse != 0) {
      any = std::reduce(&region.granule(at), &region.granule(stop - 1) + 1, any, std::bit_or<>());
    }
    if (any != 0) {
      while (region.chunkShift(at) == 0) at += kGranuleBytes;
      return at;
    }
    at = stop;
  }
  fill(first, bytes, shift);
  return 0;
}

void AddressMap::enter(std::uintptr_t first, std::size_t bytes, std::uint64_t shift) {
  const std::uintptr_t end = first + roundUp(bytes, kGranuleBytes);
  for (std::uintptr_t at = first; at < end; at = pieceEnd(at, end, kRegionBytes)) findOrAdd(at);
  fill(first, bytes, shift);
}

void AddressMap::fill(std::uintptr_t first, std::size_t bytes, std::uint64_t shift) {
  const std::uintptr_t end = first + roundUp(bytes, kGranuleBytes);
  for (std::uintptr_t at = first; at < end;) {
    Region& region = *find(at);
    if (at % kLineBytes == 0 && end - at >= kLineBytes) {
      const std::size_t lines = (pieceEnd(at, end, kRegionBytes) - at) / kLineBytes;
      std::fill_n(&region.line(at), lines, shift);
      at += lines * kLineBytes;
    } else {
      const std::size_t granules = (pieceEnd(at, end, kLineBytes) - at) / kGranuleBytes;
      std::fill_n(&region.granule(at), granules, shift);
      region.granulesInUse = 1;  // Never cleared: it only spares scanning pages never touched.
      at += granules * kGranuleBytes;
    }
  }
}

void AddressMap::admitCaller(std::uintptr_t address) {
  Region& region = findOrAdd(address);
  if (region.caller != 0) return;
  callerRegions_.push_back(&region);
  region.caller = kCallerTag;
}

bool AddressMap::admitsCaller(std::uintptr_t address) {
  const Region* region = find(address);
  return region != nullptr && region->caller != 0;
}

void AddressMap::forgetCaller() noexcept {
  for (Region* region : callerRegions_) region->caller = 0;
  callerRegions_.clear();
}

}  // namespace revenant::detail
