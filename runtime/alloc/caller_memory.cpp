#include "alloc/caller_memory.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string_view>

#include "revenant/error.hpp"

namespace revenant::detail {

namespace {

// Zones are whole regions, with slack for a stack or a library's heap that grows during the run.
constexpr std::uintptr_t kZoneUnit = std::uintptr_t{1} << 25;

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
  // Not a stream: that would call the program's own members of std::string, which may be watched.
  const std::unique_ptr<FILE, decltype(&std::fclose)> maps(std::fopen("/proc/self/maps", "re"),
                                                           std::fclose);
  if (!maps) {
    throw Error(
        "cannot read /proc/self/maps, which derivatives of the caller's memory need: "
        "mount /proc");
  }
  mapped_.clear();
  views_.clear();
  last_ = nullptr;
  AddressSpan run{};
  FileView span{};
  std::array<char, 5> letters{};
  while (std::fscanf(maps.get(), "%lx-%lx %4s %lx %x:%x %lu%*[^\n]", &span.first, &span.end,
                     letters.data(), &span.offset, &span.device.first, &span.device.second,
                     &span.inode) == 7) {
    const std::string_view permissions = letters.data();
    span.isShared = permissions.ends_with('s');
    if (span.isShared || span.inode != 0) views_.push_back(span);
    mapped_.push_back({span, permissions.starts_with("rw"), span.inode == 0});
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
  const auto own = std::ranges::upper_bound(views_, address, {}, &AddressSpan::end);
  if (own == views_.end() || !own->contains(address) || !own->isShared) return 0;
  const auto endOf = [](const FileView& view) { return view.offset + (view.end - view.first); };
  return std::ranges::count_if(views_, [&](const FileView& view) {
    return view.inode == own->inode && view.device == own->device && view.offset < endOf(*own) &&
           own->offset < endOf(view);
  });
}

void CallerMemory::drawLike(const CallerMemory& other) {
  if (std::ranges::equal(zones_, other.zones_, std::equal_to<AddressSpan>())) return;
  reset();
  for (const AddressSpan& span : other.zones_) zones_.push_back({span, {}});
}

void CallerMemory::takeStorage(CallerMemory& other) {
  reset();
  for (Zone& zone : other.zones_) zones_.push_back({zone, std::exchange(zone.storage, {})});
}

// A zone that has storage cannot change, so the span gives way to it; others are merged in.
void CallerMemory::add(AddressSpan span) {
  for (auto zone = zones_.begin(); zone != zones_.end() && span.first < span.end; ++zone) {
    if (zone->end <= span.first || span.end <= zone->first) continue;
    const AddressSpan old = *zone;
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

CallerMemory::Mapped CallerMemory::mappedAround(std::uintptr_t address) {
  if (!touched()) redraw();
  const auto span = std::ranges::upper_bound(mapped_, address, {}, &AddressSpan::end);
  return span != mapped_.end() && span->contains(address) ? *span : Mapped{};
}

std::size_t CallerMemory::writableAt(std::uintptr_t address) {
  const Mapped mapped = mappedAround(address);
  return mapped.isWritable ? mapped.end - address : 0;
}

void CallerMemory::dropStorage() noexcept {
  for (Zone& zone : zones_) zone.storage = {};
}

void CallerMemory::reset() noexcept {
  if (!touched()) return;
  zones_.clear();
  last_ = nullptr;
}

}  // namespace revenant::detail
