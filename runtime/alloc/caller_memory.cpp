#include "alloc/caller_memory.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "revenant/error.hpp"
#include "system/malloc_blocks.hpp"
#include "system/thread_stack.hpp"

namespace revenant::detail {

namespace {

// Zones are whole regions, with slack for a stack or a library's heap that grows during the run.
constexpr std::uintptr_t kZoneUnit = std::uintptr_t{1} << 25;

// Empty if the address is in none.
CallerMemory::Span moduleAround(std::uintptr_t address) {
  dl_find_object module{};
  if (_dl_find_object(reinterpret_cast<void*>(address), &module) != 0) return {};
  return {reinterpret_cast<std::uintptr_t>(module.dlfo_map_start),
          reinterpret_cast<std::uintptr_t>(module.dlfo_map_end)};
}

}  // namespace

CallerMemory::Zone* CallerMemory::find(std::uintptr_t address) {
  const auto zone =
      std::ranges::find_if(zones_, [&](const Zone& z) { return z.contains(address); });
  return zone != zones_.end() ? &*zone : nullptr;
}

CallerMemory::Zone& CallerMemory::zoneOf(std::uintptr_t address) {
  // It may have been looked up by another task.
  if (!cover(address)) throw Error("the address is not in this process's memory");
  return *find(address);
}

bool CallerMemory::cover(std::uintptr_t address) {
  if (find(address) != nullptr) return true;
  redraw();
  return find(address) != nullptr;
}

void CallerMemory::redraw() {
  std::ifstream maps("/proc/self/maps");
  if (!maps) {
    throw Error(
        "cannot read /proc/self/maps, which derivatives of the caller's memory need: "
        "mount /proc");
  }
  writable_.clear();
  views_.clear();
  last_ = nullptr;
  Span run{};
  FileView span{};
  char dash = 0;
  std::string permissions;
  while (maps >> std::hex >> span.first >> dash >> span.end >> permissions >> span.offset >>
         span.device >> std::dec >> span.inode) {
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    span.isShared = permissions.ends_with('s');
    if (span.isShared || span.inode != 0) views_.push_back(span);
    if (permissions.starts_with("rw")) writable_.push_back(span);
    // Large reservations with no access, as virtual machines make, would only widen the zones.
    if (!permissions.starts_with('r') || span.end >= kFarTag) continue;
    if (span.first / kZoneUnit * kZoneUnit > run.end) {
      add(run);
      run.first = span.first / kZoneUnit * kZoneUnit;
    }
    run.end = roundUp(span.end, kZoneUnit);
  }
  add(run);
  absl::flat_hash_set<std::uint64_t> shared;
  for (const FileView& view : views_) {
    if (view.isShared) shared.insert(view.inode);
  }
  std::erase_if(views_, [&](const FileView& view) { return !shared.contains(view.inode); });
}

std::size_t CallerMemory::timesMapped(std::uintptr_t address) {
  if (!touched()) redraw();
  const auto own = std::ranges::upper_bound(views_, address, {}, &Span::end);
  if (own == views_.end() || !own->contains(address) || !own->isShared) return 0;
  const auto endOf = [](const FileView& view) { return view.offset + (view.end - view.first); };
  return std::ranges::count_if(views_, [&](const FileView& view) {
    return view.inode == own->inode && view.device == own->device && view.offset < endOf(*own) &&
           own->offset < endOf(view);
  });
}

void CallerMemory::drawLike(const CallerMemory& other) {
  if (std::ranges::equal(zones_, other.zones_, std::equal_to<Span>())) return;
  reset();
  for (const Span& span : other.zones_) zones_.push_back({span, {}});
}

// A zone that has storage cannot change, so the span gives way to it; others are merged in.
void CallerMemory::add(Span span) {
  for (auto zone = zones_.begin(); zone != zones_.end() && span.first < span.end; ++zone) {
    if (zone->end <= span.first || span.end <= zone->first) continue;
    const Span old = *zone;
    if (std::ranges::any_of(zone->storage, &Mapping::size)) {
      if (span.first < old.first) add({span.first, old.first});
      if (old.end < span.end) add({old.end, span.end});
    } else {
      zones_.erase(zone);
      add({std::min(span.first, old.first), std::max(span.end, old.end)});
    }
    return;
  }
  if (span.first < span.end) zones_.push_back({span, {}});
}

bool CallerMemory::hasStorage(std::uintptr_t address, Plane plane) {
  const Zone* zone = find(address);
  return zone != nullptr && zone->storage[static_cast<unsigned>(plane)].data() != nullptr;
}

CallerMemory::Span CallerMemory::writableAround(std::uintptr_t address) {
  if (!touched()) redraw();
  const auto span = std::ranges::upper_bound(writable_, address, {}, &Span::end);
  return span != writable_.end() && span->contains(address) ? *span : Span{address, address};
}

std::size_t CallerMemory::writableAt(std::uintptr_t address) {
  return writableAround(address).end - address;
}

// An array may begin in a module's last page of data, and go on in the mapping that follows.
CallerMemory::Span CallerMemory::mappingAround(std::uintptr_t address) {
  const Span writable = writableAround(address);
  const Span module = moduleAround(address);
  return writable.contains(address) && module.contains(address) ? module : writable;
}

CallerMemory::Span CallerMemory::objectAround(std::uintptr_t address, Span mapping) {
  const auto known = blockStartsByEnd_.lower_bound(address);
  if (known != blockStartsByEnd_.end() && known->second <= address) {
    return {known->second, known->first};
  }
  const Span rest{address, mapping.end};
  if (threadStack().contains(address) || moduleAround(address) == mapping ||
      std::ranges::count(withoutBlocks_, mapping) != 0) {
    return rest;
  }
  const std::uintptr_t start = mallocBlockAround(address, mapping.first, mapping.end);
  if (start == 0) {
    // In the heap it is a pointer to free memory, and says nothing of the blocks around it.
    if (mapping.contains(reinterpret_cast<std::uintptr_t>(sbrk(0)) - 1)) return {address, address};
    withoutBlocks_.push_back(mapping);
    return rest;
  }
  const std::uintptr_t end = start + mallocBlockAt(start, mapping.end - start + sizeof start);
  blockStartsByEnd_.emplace(end, start);
  return {start, end};
}

void CallerMemory::dropStorage() noexcept {
  for (Zone& zone : zones_) zone.storage = {};
}

void CallerMemory::reset() noexcept {
  if (!touched()) return;
  zones_.clear();
  blockStartsByEnd_.clear();
  withoutBlocks_.clear();
  withoutPointers.clear();
  last_ = nullptr;
}

}  // namespace revenant::detail
