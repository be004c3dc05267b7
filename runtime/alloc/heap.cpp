#include "alloc/heap.hpp"

#include <algorithm>
#include <utility>

#include "revenant/error.hpp"

namespace revenant::detail {

std::atomic<bool> revenant_planes_may_cross = false;

namespace {

constexpr std::size_t kLargestNode = 128;

bool inChunk(PseudoAddress at) { return (at & kChunkTag) != 0; }

[[noreturn, gnu::noinline]] void refuseUseAfterDeath() {
  throw Error(
      "the differentiated code used memory after freeing it: run the plain program "
      "under AddressSanitizer or valgrind to find where");
}

}  // namespace

void Heap::refuseMisalignedBlock() {
  throw Error(
      "the allocator returned a block that is not aligned to 16 bytes, so two blocks "
      "cannot be told apart: use the system's allocator, or configure this one to align");
}

void Heap::evict(std::uintptr_t address) {
  death(chunks_[chunks_.firstSerial(serialOf(lookup(address)))].address);
}

std::optional<Chunk> Heap::chunkAt(std::uintptr_t address) {
  const std::uint64_t shift = chunkShift(address);
  if (shift == 0) return std::nullopt;
  return chunkOf(address + shift);
}

void Heap::resumeAt(Serial nextSerial) {
  chunks_.reach(nextSerial);
  nextSerial_ = nextSerial;
}

void Heap::insert(const Chunk& chunk) {
  const std::uint64_t shift = startOf(chunk.serial) - chunk.address;
  // Every parallel loop would search the whole range of a shared chunk, and find nothing stale.
  if (startOf(chunk.serial) < sharing_.below) {
    addresses_.enter(chunk.address, chunk.size, shift);
  } else {
    while (const std::uintptr_t stale = addresses_.tryEnter(chunk.address, chunk.size, shift))
      evict(stale);
  }
  try {
    chunks_.insert(chunk.serial, chunk.address, chunk.size);
  } catch (...) {
    addresses_.remove(chunk.address, chunk.size);
    throw;
  }
}

void Heap::enter(const Chunk& chunk, ChunkTag tag) {
  const Serial nextSerial = std::exchange(nextSerial_, chunk.serial);
  const bool isEntered = tryBirth(chunk.address, chunk.size) != 0;
  nextSerial_ = nextSerial;
  if (isEntered) {
    --births_;
  } else {
    insert(chunk);
  }
  tagOf(chunk.serial) = tag;
}

void Heap::forget(Serial serial) noexcept {
  const ChunkEntry& entry = chunks_[serial];
  if (entry.address != 0) addresses_.remove(entry.address, entry.size);
  release(serial);
}

void Heap::share(Heap& other, std::mutex& mutex) {
  sharing_.heap = &other;
  sharing_.mutex = &mutex;
  sharing_.below = startOf(other.nextSerial_) - kOffsetBias;
}

std::uint64_t Heap::enterShared(std::uintptr_t address) {
  const std::uint64_t shift = sharing_.heap->addresses_.peek(address);
  if (shift == 0) return 0;
  const Chunk shared = sharing_.heap->chunkOf(address + shift);
  enter(shared, {});
  sharing_.entered.push_back(shared.serial);
  return shift;
}

std::byte* Heap::sharedStorage(PseudoAddress at, Plane plane) {
  const std::scoped_lock lock(*sharing_.mutex);
  std::byte* storage = sharing_.heap->rebase(at, plane);
  if (inChunk(at)) {
    chunks_[serialOf(at)].rebase[static_cast<unsigned>(plane)] =
        reinterpret_cast<std::uintptr_t>(storage) - at;
    // Twins look there to see whether the chunk may hide a number.
    const auto other = static_cast<unsigned>(otherThan(plane));
    chunks_[serialOf(at)].rebase[other] = sharing_.heap->chunks_[serialOf(at)].rebase[other];
  }
  return storage;
}

void Heap::endSharing() {
  for (const Serial serial : sharing_.entered) {
    chunks_[serial].rebase = {};
    if (isAlive(serial)) forget(serial);
  }
  sharing_.entered.clear();
  sharing_.below = nextSerial_ = 0;
  Heap& other = *std::exchange(sharing_.heap, nullptr);
  for (const auto& [region, address] : std::exchange(sharing_.regions, {})) other.lookup(address);
}

PseudoAddress Heap::lookup(std::uintptr_t address) {
  if (const std::uint64_t shift = chunkShift(address)) return address + shift;
  if (sharing_.heap != nullptr) {
    // Never admitted: the region may hold shared chunks that have not been entered yet.
    sharing_.regions.try_emplace(address >> kRegionBits, address);
  } else if (!addresses_.admitsCaller(address)) {
    caller_.cover(address);
    addresses_.admitCaller(address);
  }
  return address + kCallerTag;
}

PseudoAddress Heap::lookupBase(std::uintptr_t base, std::uintptr_t accessed) {
  const PseudoAddress at = lookup(accessed);
  const auto distance = static_cast<std::int64_t>(base - accessed);
  const PseudoAddress near = at + distance;
  if ((near ^ at) >> kOffsetBits == 0) return near;
  if (inChunk(at)) {
    const Serial first = chunks_.firstSerial(serialOf(at));
    if (serialOf(near) - first < ChunkTable::serialsFor(chunks_[first].size)) return near;
  }
  // A loop often asks again for the base that it has just asked for.
  if (farBases_.empty() || farBases_.back().accessed + farBases_.back().distance != near ||
      serialOf(farBases_.back().accessed) != serialOf(at)) {
    farBases_.push_back({at, distance});
    readBases_ = farBases_;
  }
  return kFarTag + (farBases_.size() - 1);
}

void Heap::endForward() {
  chunks_.forEach(0, nextSerial_, [&](Serial serial) {
    survivors_.push_back(chunk(serial));
    retire(serial, survivors_.back().size);
  });
  forwardEnded_ = true;
  finalSerial_ = nextSerial_;
  if (caller_.touched()) caller_.redraw();
}

void Heap::beginReverse() {
  releaseFrom(0);
  caller_.dropStorage();
  nextSerial_ = finalSerial_;
  exchangeHistory(history(*markers_));
}

void Heap::beginReverseOf(const Heap& other) {
  releaseFrom(0);
  caller_.drawLike(other.caller_);
  caller_.dropStorage();
  resumeAt(other.finalSerial_);
}

void Heap::undoTo(std::size_t markerBytes, Serial nextSerial) {
  while (undone_.bytesLeft() > markerBytes) {
    if (const std::optional<Marker> marker = undone_.pop()) undo(*marker);
  }
  releaseFrom(nextSerial);
}

void Heap::reset() noexcept {
  if (!forwardEnded_) {
    forEachAlive(0, [&](Serial serial) { forget(serial); });
  }
  releaseFrom(0);
  for (const Chunk& chunk : survivors_) addresses_.remove(chunk.address, chunk.size);
  survivors_.clear();
  farBases_.clear();
  addresses_.forgetCaller();
  caller_.reset();
  storage_.reset();
  undone_ = {};
  olderMarkers_ = nullptr;
  olderBelow_ = guardedBelow_ = 0;
  forwardEnded_ = false;
  births_ = deaths_ = 0;
}

[[gnu::noinline]] void Heap::release(Serial serial) noexcept {
  const ChunkEntry& entry = chunks_[serial];
  for (const std::uint64_t shift : entry.rebase) {
    if (shift != 0)
      storage_.release(reinterpret_cast<std::byte*>(startOf(serial) + shift), entry.size);
  }
  chunks_.erase(serial);
}

void Heap::releaseFrom(Serial first) noexcept {
  for (Serial end = std::exchange(nextSerial_, first); end > first;) {
    ChunkPage& page = chunks_.pageOf(end - 1);
    const Serial start = std::max(first, (end - 1) / kSerialsPerPage * kSerialsPerPage);
    for (Serial serial = end; serial-- > start && page.inUse != 0;) {
      ChunkEntry& entry = page.entries[serial % kSerialsPerPage];
      const auto [doubles, floats] = entry.rebase;
      const std::int64_t size = entry.size;
      if (size <= 0) continue;
      if (size > std::int64_t{kLargestNode} || doubles == 0 || floats != 0 || page.inUse == 1) {
        release(serial);
        continue;
      }
      entry = {};
      --page.inUse;
      storage_.releaseSmall(reinterpret_cast<std::byte*>(startOf(serial) + doubles), size);
    }
    end = start;
  }
}

[[gnu::always_inline]] inline ChunkEntry& Heap::entryFor(Serial serial) {
  while (serial >= nextSerial_ || chunks_[serial].size == 0) {
    const std::optional<Marker> marker = serial < nextSerial_ ? undone_.pop() : std::nullopt;
    if (!marker) [[unlikely]] {
      refuseUseAfterDeath();
    }
    undo(*marker);
  }
  return chunks_[serial];
}

inline std::uint64_t Heap::addStorage(Serial serial, Plane plane) {
  const Serial first = chunks_.firstSerial(serial);
  const std::size_t size = chunks_[first].size;
  const std::uint64_t shift =
      reinterpret_cast<std::uintptr_t>(storage_.allocate(size)) - startOf(first);
  setRebase(first, plane, shift);
  return shift;
}

// Nodes that died together are usually needed together, and one visit here is cheaper than many.
// With no birth between them, their markers can be undone early without releasing anything.
[[gnu::always_inline]] inline void Heap::undoNeighbours(Plane plane) {
  constexpr unsigned kMostNeighbours = 32;
  MarkerStack::Reader reader = undone_;
  const Serial nextSerial = nextSerial_;
  for (unsigned k = 0; k < kMostNeighbours; ++k) {
    MarkerStack::Reader ahead = reader;
    const std::optional<Marker> marker = ahead.pop();
    if (!marker || marker->nextSerial != nextSerial || marker->size > kLargestNode) break;
    ChunkPage* page = &chunks_.pageOf(marker->serial);
    ChunkEntry& entry = page->entries[marker->serial % kSerialsPerPage];
    if (page->inUse == 0 || entry.size != 0) break;
    std::byte* storage = storage_.tryReuse(marker->size);
    if (storage == nullptr) break;
    entry.size = static_cast<std::int64_t>(marker->size);
    entry.rebase[static_cast<unsigned>(plane)] =
        reinterpret_cast<std::uintptr_t>(storage) - startOf(marker->serial);
    ++page->inUse;
    reader = ahead;
  }
  undone_ = reader;
}

std::byte* Heap::rebase(PseudoAddress at, Plane plane) {
  if (at < sharing_.below && at >= kCallerTag) [[unlikely]] {
    return sharedStorage(at, plane);
  }
  if (inChunk(at)) [[likely]] {
    std::uint64_t shift = entryFor(serialOf(at)).rebase[static_cast<unsigned>(plane)];
    if (shift == 0) {
      shift = addStorage(serialOf(at), plane);
      undoNeighbours(plane);
    }
    return reinterpret_cast<std::byte*>(at + shift);
  }
  if ((at & kCallerTag) != 0) return caller_.storage(at - kCallerTag, plane);
  if (at == 0) return nullptr;  // A lookup that the forward sweep never reached.
  const FarBase& far = readBases_[at - kFarTag];
  return reinterpret_cast<std::byte*>(
      reinterpret_cast<std::uintptr_t>(rebase(far.accessed, plane)) + far.distance);
}

std::byte* Heap::storedAt(PseudoAddress at, Plane plane) {
  if (!inChunk(at)) return rebaseIfStored(at, plane);
  const std::uint64_t shift = chunks_[serialOf(at)].rebase[static_cast<unsigned>(plane)];
  return shift != 0 ? reinterpret_cast<std::byte*>(at + shift) : nullptr;
}

std::byte* Heap::rebaseUnusualIfStored(PseudoAddress at, Plane plane) {
  if (at < sharing_.below) return rebase(at, plane);
  if (!inChunk(at)) return caller_.hasStorage(at - kCallerTag, plane) ? rebase(at, plane) : nullptr;
  const std::uint64_t shift = entryFor(serialOf(at)).rebase[static_cast<unsigned>(plane)];
  return shift != 0 ? reinterpret_cast<std::byte*>(at + shift) : nullptr;
}

}  // namespace revenant::detail
