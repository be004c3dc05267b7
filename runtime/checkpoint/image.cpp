#include "checkpoint/image.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>

#include "system/thread_stack.hpp"

// Null if oneTBB was loaded after the runtime. What a replay abandons then stays allocated.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void tbbFree(void*) __asm__(
    "_ZN3tbb6detail2r117deallocate_memoryEPv");
[[gnu::weak, gnu::visibility("default")]] void tbbFreeCacheAligned(void*) __asm__(
    "_ZN3tbb6detail2r124cache_aligned_deallocateEPv");
[[gnu::weak, gnu::visibility("default")]] void scalable_free(void*);
}

namespace revenant::detail {

namespace {

template <class Number>
void checkNumbers(Heap& heap, PseudoAddress at, const std::byte* expected, const std::byte* found,
                  std::size_t bytes) {
  const std::size_t skipped = roundUp(at, sizeof(Number)) - at;
  if (skipped + sizeof(Number) > bytes) return;
  const auto* adjoints =
      reinterpret_cast<const Number*>(heap.storedAt(at + skipped, kPlaneOf<Number>));
  for (std::size_t k = skipped; adjoints != nullptr && k + sizeof(Number) <= bytes;
       k += sizeof(Number), ++adjoints) {
    // Poison also lands on words that are no numbers.
    if (*adjoints == 0 || std::isnan(*adjoints)) continue;
    if (found == nullptr) refuseDeparture("it freed an object that later steps use");
    Number a;
    Number b;
    std::memcpy(&a, expected + k, sizeof a);
    std::memcpy(&b, found + k, sizeof b);
    // Libraries sum in an order that depends on alignment.
    constexpr Number kRounding = 64 * std::numeric_limits<Number>::epsilon();
    if (a != b && std::isnan(a) + std::isnan(b) < 2 &&
        !(std::abs(a - b) <= kRounding * std::abs(a)))
      refuseDeparture("it computed another number");
  }
}

void check(Heap& heap, PseudoAddress at, const std::byte* expected, const std::byte* found,
           std::size_t bytes) {
  if (bytes == 0 || (found != nullptr && std::memcmp(expected, found, bytes) == 0)) return;
  checkNumbers<double>(heap, at, expected, found, bytes);
  checkNumbers<float>(heap, at, expected, found, bytes);
}

}  // namespace

std::span<const Serial> Census::alive() {
  Heap& heap = task_.heap;
  task_.collected.settleIfFlagged();
  std::erase_if(alive_, [&](Serial serial) { return !heap.isAlive(serial); });
  const auto older = static_cast<std::ptrdiff_t>(alive_.size());
  heap.forEachAlive(from_, [&](Serial serial) { alive_.push_back(serial); });
  std::reverse(alive_.begin() + older, alive_.end());
  from_ = heap.nextSerial();
  return alive_;
}

// Scans as the collector does. The marks go where older chunks say that they were touched.
void Census::markReachable() {
  Heap& heap = task_.heap;
  std::vector<Extent> pending = footprint_.written.extents;
  const auto reach = [&](const Chunk& chunk) {
    heap.tagOf(chunk.serial).touched = 1;
    pending.push_back({chunk.address, chunk.size, 0});
  };
  for (const Serial serial : alive_) {
    if (heap.tagOf(serial).origin != Origin::Collected) reach(heap.chunk(serial));
  }
  while (!pending.empty()) {
    const Extent extent = pending.back();
    pending.pop_back();
    for (std::uintptr_t at = roundUp(extent.address, sizeof at);
         at + sizeof at <= extent.address + extent.bytes; at += sizeof at) {
      const std::uintptr_t word = *reinterpret_cast<const std::uintptr_t*>(at);
      if (word == 0 || word >> 47 != 0) continue;
      std::optional<Chunk> chunk = heap.chunkAt(word);
      if (!chunk) chunk = heap.chunkAt(word - 1);
      if (chunk && chunk->serial >= firstSerial_ && heap.tagOf(chunk->serial).touched == 0) {
        reach(*chunk);
      }
    }
  }
}

void Census::abandon(Serial serial) noexcept {
  Heap& heap = task_.heap;
  if (!heap.isAlive(serial)) return;
  if (serial >= task_.holds.borrowedBelow) freeAbandoned(heap.chunk(serial), heap.tagOf(serial));
  heap.forget(serial);
}

void Census::capture(Image& image, Roots* roots) {
  Heap& heap = task_.heap;
  const auto isCollected = [&](Serial serial) {
    return heap.tagOf(serial).origin == Origin::Collected;
  };
  const bool anyCollected = std::ranges::any_of(alive(), isCollected);
  if (anyCollected) markReachable();
  if (anyCollected && roots != nullptr) {
    for (const Serial serial : alive_) {
      if (isCollected(serial) && heap.tagOf(serial).touched != 0)
        roots->add(heap.chunk(serial).address);
    }
    // Making roots may have set off a collection, which knows better what is a pointer.
    alive();
  }
  image.nextSerial = heap.nextSerial();
  image.logPosition = task_.root().log.position;
  image.writtenBytes = footprint_.written.firstValues.size();
  image.chunks.clear();
  std::size_t bytes = image.writtenBytes;
  for (const Serial serial : alive_) {
    ChunkTag& tag = heap.tagOf(serial);
    if (anyCollected && tag.touched == 0) continue;
    tag.touched = 0;
    image.chunks.add(heap.chunk(serial), tag);
    bytes += heap.chunk(serial).size;
  }
  image.contents.resize(bytes);
  std::byte* to = image.contents.data();
  const auto copy = [&](std::uintptr_t address, std::size_t size) {
    to = std::ranges::copy(bytesAt(address, size), to).out;
  };
  for (const Extent& extent : footprint_.written.extents) copy(extent.address, extent.bytes);
  image.chunks.forEach(
      [&](const Chunk& chunk, ChunkTag /*tag*/) { copy(chunk.address, chunk.size); });
}

void Census::restore(const Image& image, std::span<const std::byte> contents) {
  const auto put = [](std::uintptr_t address, const std::byte* from, std::size_t bytes) {
    // What only might have been written may be read-only.
    void* to = reinterpret_cast<void*>(address);
    if (bytes != 0 && std::memcmp(to, from, bytes) != 0) std::memcpy(to, from, bytes);
  };
  std::size_t offset = 0;
  for (const Extent& extent : footprint_.written.extents) {
    const std::size_t start = std::min(offset, image.writtenBytes);
    const std::size_t known = std::min(extent.bytes, image.writtenBytes - start);
    put(extent.address, contents.data() + start, known);
    put(extent.address + known, footprint_.written.firstValues.data() + offset + known,
        extent.bytes - known);
    offset += extent.bytes;
  }
  task_.heap.resumeAt(from_ = image.nextSerial);
  task_.root().log.position = image.logPosition;
  offset = image.writtenBytes;
  image.chunks.forEach([&](const Chunk& chunk, ChunkTag tag) {
    std::memcpy(reinterpret_cast<void*>(chunk.address), contents.data() + offset, chunk.size);
    offset += chunk.size;
    alive_.push_back(chunk.serial);
    task_.heap.enter(chunk, tag);
  });
}

void Census::discard() noexcept {
  const auto discard = [&](Serial serial) { abandon(serial); };
  // What has been collected already must not be freed.
  task_.collected.settleIfFlagged();
  task_.collected.forget();
  task_.heap.forEachAlive(from_, discard);
  std::ranges::for_each(alive_, discard);
  alive_.clear();
}

void freeAbandoned(const Chunk& chunk, ChunkTag tag) noexcept {
  void* block = reinterpret_cast<void*>(chunk.address);
  const bool isAligned = tag.alignmentBits != 0;
  const std::align_val_t alignment{(std::size_t{1} << tag.alignmentBits) / 2};
  switch (tag.origin) {
    case Origin::Malloc:
      // An exception that nothing was to catch leaves its slots behind.
      if (!threadStack().contains(chunk.address)) std::free(block);
      return;
    case Origin::New:
      // Not a conditional expression, of which clang 19 would run both arms.
      if (isAligned) return operator delete(block, alignment);
      return operator delete(block);
    case Origin::NewArray:
      if (isAligned) return operator delete[](block, alignment);
      return operator delete[](block);
    case Origin::Mapped:
      munmap(block, chunk.size);
      return;
    case Origin::Collected:
      return programCollector.load(std::memory_order_relaxed)->free(block);
    case Origin::TbbPlain:
      return tbbFree != nullptr ? tbbFree(block) : void();
    case Origin::TbbCacheAligned:
      return tbbFreeCacheAligned != nullptr ? tbbFreeCacheAligned(block) : void();
    case Origin::TbbScalable:
      return scalable_free != nullptr ? scalable_free(block) : void();
  }
}

void checkReplay(Task& task, const Footprint& footprint, const Image& expected, const Image& found,
                 bool threw) {
  if (found.nextSerial != expected.nextSerial) refuseDeparture("it made other allocations");
  if (found.logPosition != expected.logPosition) refuseDeparture("it made other library calls");
  std::size_t offset = 0;
  for (const Extent& extent : footprint.written.extents) {
    check(task.heap, extent.at, expected.contents.data() + offset, found.contents.data() + offset,
          extent.bytes);
    offset += extent.bytes;
  }
  ChunkList::Reader others(found.chunks);
  std::size_t otherOffset = offset;
  expected.chunks.forEach([&](const Chunk& chunk, ChunkTag /*tag*/) {
    const TaggedChunk* other = others.seek(
        chunk.serial, [&](const TaggedChunk& passed) { otherOffset += passed.chunk.size; });
    if (other != nullptr && other->chunk.size != chunk.size)
      refuseDeparture("it made other allocations");
    // A replay's exception has already been destroyed.
    if (other != nullptr || !threw) {
      check(task.heap, startOf(chunk.serial), expected.contents.data() + offset,
            other != nullptr ? found.contents.data() + otherOffset : nullptr, chunk.size);
    }
    offset += chunk.size;
  });
}

}  // namespace revenant::detail
