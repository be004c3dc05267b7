#include "parallel/shared_pages.hpp"

#include <algorithm>

#include "revenant/detail/replay_abi.hpp"

namespace revenant::detail {

namespace {

// Noting one touch costs about as much as copying this many bytes of adjoints in and out.
constexpr std::size_t kBytesPerTouch = 256;
// After this many in one chunk, a touch counts for its whole line.
constexpr std::size_t kMostExactTouches = 128;
constexpr std::size_t kLineBytes = std::size_t{1} << kLineBits;

}  // namespace

void SharedPages::touch(std::uintptr_t address, std::size_t bytes, bool writes, bool isExact) {
  if (bytes == kUnknownBytes) return;
  Heap& heap = worker_->heap;
  const std::optional<Chunk> chunk = heap.chunkAt(address);
  if (chunk && chunk->serial >= worker_->ownSerials) return;
  const PseudoAddress first =
      chunk ? startOf(chunk->serial) + (address - chunk->address) : heap.lookup(address);
  if (isExact) exact_.add({first, bytes}, writes);
  if (!chunk) return add({first, bytes}, writes);
  if (heap.tagOf(chunk->serial).touched > (writes ? 1 : 0)) return;
  const std::size_t touches = chunk->size > kBytesPerTouch ? ++touchesOf_[chunk->serial] : 1;
  if (touches < chunk->size / kBytesPerTouch) {
    const std::uintptr_t line = address - address % kLineBytes;
    if (touches > kMostExactTouches && address + bytes <= line + kLineBytes &&
        line >= chunk->address && line + kLineBytes <= chunk->address + chunk->size) {
      worker_->touchedLine(address) = 2 * (line / kLineBytes) + (writes ? 1 : 0);
      address = line;
      bytes = kLineBytes;
    }
    const std::size_t offset = std::min(address - chunk->address, chunk->size);
    return add({startOf(chunk->serial) + offset, std::min(bytes, chunk->size - offset)}, writes);
  }
  // The tags stop twins from asking again.
  add({startOf(chunk->serial), chunk->size}, writes);
  for (Serial k = 0; k < ChunkTable::serialsFor(chunk->size); ++k) {
    whole_.push_back(chunk->serial + k);
    heap.tagOf(whole_.back()).touched = writes ? 2 : 1;
  }
}

void SharedPages::add(Range range, bool writes) {
  if (range.bytes == 0) return;
  constexpr std::size_t kGranulesPerPage = kSharedPageBytes / kGranuleBytes;
  const std::uint64_t end = (range.first + range.bytes - 1) / kGranuleBytes + 1;
  SharedPage* page = nullptr;
  for (std::uint64_t at = range.first / kGranuleBytes; at < end;) {
    if (page == nullptr || at % kGranulesPerPage == 0) {
      const PseudoAddress first = at / kGranulesPerPage * kSharedPageBytes;
      const auto [entry, isNew] = indexOf_.try_emplace(first, pages_.size());
      if (isNew) pages_.push_back({first, {}, {}});
      page = &pages_[entry->second];
    }
    const std::uint64_t count = std::min(end - at, 64 - at % 64);
    const std::uint64_t bits = ~std::uint64_t{0} >> (64 - count) << (at % 64);
    page->touched[at % kGranulesPerPage / 64] |= bits;
    if (writes) page->written[at % kGranulesPerPage / 64] |= bits;
    at += count;
  }
}

std::vector<SharedPage> SharedPages::take() {
  for (const Serial serial : whole_) worker_->heap.tagOf(serial).touched = 0;
  whole_.clear();
  worker_->touchedLines = {};
  indexOf_.clear();
  touchesOf_.clear();
  std::vector<SharedPage> pages = pages_;
  pages_.clear();
  return pages;
}

}  // namespace revenant::detail
