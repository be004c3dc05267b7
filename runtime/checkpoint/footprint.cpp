#include "checkpoint/footprint.hpp"

#include <algorithm>
#include <bit>

#include "revenant/detail/replay_abi.hpp"
#include "system/thread_stack.hpp"

namespace revenant::detail {

namespace {

constexpr std::size_t kLargestWholeChunk = std::size_t{1} << 20;
constexpr std::size_t kBlockBytes = std::size_t{1} << 16;
constexpr std::size_t kShortestSavedRead = 1024;

}  // namespace

void Touched::add(const Extent& extent) {
  const std::span<std::byte> now = bytesAt(extent.address, extent.bytes);
  firstValues.insert(firstValues.end(), now.begin(), now.end());
  Extent* last = extents.empty() ? nullptr : &extents.back();
  if (last != nullptr && last->at + last->bytes == extent.at) {
    last->bytes += extent.bytes;
  } else {
    extents.push_back(extent);
  }
}

void Footprint::list(const Chunk& chunk) {
  if (listed_.insert(chunk.serial).second) chunks.push_back(chunk);
}

void Footprint::add(const Extent& extent, bool writes) {
  if (!writes) readBytes += extent.bytes;
  if (writes || extent.bytes < kShortestSavedRead) {
    (writes ? written : read).add(extent);
  } else {
    savedReads.push_back(
        {extent, task_.ranges.save(reinterpret_cast<void*>(extent.address), extent.bytes)});
  }
}

void Footprint::touch(std::uintptr_t address, std::size_t bytes, bool writes, bool /*isExact*/) {
  if (isAbandoned) return;
  const std::optional<Chunk> chunk = task_.heap.chunkAt(address);
  if (!chunk) return touchCaller(address, bytes, writes);
  if (chunk->serial >= task_.ownSerials) return;
  ChunkTag& tag = task_.heap.tagOf(chunk->serial);
  const unsigned touched = writes ? 2 : 1;
  if (tag.touched >= touched) return;
  if (tag.origin == Origin::Collected && !listed_.contains(chunk->serial)) roots_.add(address);
  list(*chunk);
  if (chunk->size > kLargestWholeChunk) {
    return touchBlocks(*chunk, address - chunk->address, bytes, writes);
  }
  tag.touched = touched;
  add({chunk->address, chunk->size, startOf(chunk->serial)}, writes);
}

void Footprint::touchBlocks(const Chunk& chunk, std::size_t offset, std::size_t bytes,
                            bool writes) {
  const std::size_t end = offset + std::min(bytes, chunk.size - std::min(offset, chunk.size));
  const unsigned touched = writes ? 2 : 1;
  for (std::size_t at = offset / kBlockBytes * kBlockBytes; at < end; at += kBlockBytes) {
    unsigned& before = blocks_[startOf(chunk.serial) + at];
    if (before >= touched) continue;
    before = touched;
    add({chunk.address + at, std::min(kBlockBytes, chunk.size - at), startOf(chunk.serial) + at},
        writes);
  }
}

void Footprint::touchCaller(std::uintptr_t address, std::size_t bytes, bool writes) {
  if (bytes == kUnknownBytes) return;
  Extent fresh{};
  const auto flush = [&] {
    if (fresh.bytes == 0) return;
    roots_.add(fresh.address);
    add(fresh, writes);
  };
  Page* page = nullptr;
  for (std::uintptr_t at = address, end = address + bytes; at < end;) {
    if (page == nullptr || at % kPageBytes == 0) page = &pages_[at / kPageBytes];
    const std::size_t word = at % kPageBytes / 64;
    const std::size_t count = std::min(end - at, 64 - at % 64);
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - count) << (at % 64);
    std::uint64_t news = mask & ~(writes ? page->written : page->touched)[word];
    page->touched[word] |= mask;
    if (writes) page->written[word] |= mask;
    while (news != 0) {
      const int start = std::countr_zero(news);
      const int length = std::countr_one(news >> start);
      const std::uintptr_t first = at / 64 * 64 + start;
      if (fresh.address + fresh.bytes != first) {
        flush();
        fresh = {first, 0, kCallerTag + first};
      }
      fresh.bytes += length;
      news &= ~(~std::uint64_t{0} >> (64 - length) << start);
    }
    at += count;
  }
  flush();
}

void Footprint::finish() noexcept {
  for (const Chunk& chunk : chunks) {
    if (task_.heap.isAlive(chunk.serial)) task_.heap.tagOf(chunk.serial).touched = 0;
  }
  listed_ = decltype(listed_)();
  blocks_ = decltype(blocks_)();
  pages_ = decltype(pages_)();
  treeNodes_ = decltype(treeNodes_)();
}

void Footprint::requireWhole() const {
  if (!isAbandoned) return;
  throw Error(
      "a fixed point's or a checkpoint's step threw or caught an exception, which the C++ "
      "library frees unseen under a sanitizer, with another allocator or in a library that is "
      "loaded late: return a status instead, or use a plain loop");
}

Advancing::Advancing(Task& task, Footprint& footprint, std::uintptr_t frame)
    : task_(task), footprint_(footprint) {
  const ThreadStack& stack = threadStack();
  if (!stack.contains(frame)) {
    throw Error(
        "cannot checkpoint on a stack that is not the thread's own, such as a fiber's: take the "
        "gradient from an ordinary function");
  }
  task.witness = &footprint;
  task.reportsTouches = task.isCheckpointed = true;
  task.ownSerials = task.holds.resetBelow = task.heap.nextSerial();
  task.ownStack = stack.lowest;
  task.ownStackBytes = frame - stack.lowest;
  task.applyHolds();
  task.heap.setAdvancing(true);
}

Advancing::~Advancing() {
  const Unwatched unwatched(task_);
  task_.heap.setAdvancing(false);
  task_.witness = nullptr;
  task_.reportsTouches = false;
  footprint_.finish();
}

}  // namespace revenant::detail
