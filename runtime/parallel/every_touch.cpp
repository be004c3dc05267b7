#include "parallel/every_touch.hpp"

#include "task/cell_bits.hpp"

namespace revenant::detail {

void EveryTouch::beginLoop() {
  pages_.clear();
  indexOf_.clear();
  recent_ = {};
  conflicts_ = 0;
}

void EveryTouch::check(Task& worker, std::uintptr_t address, std::size_t bytes, bool writes,
                       Spacing spacing) {
  if (worker.isOnOwnStack(address)) return;
  const std::optional<Chunk> chunk = worker.heap.chunkAt(address);
  if (chunk && chunk->serial >= worker.ownSerials) return;
  add(address, bytes, writes, spacing);
}

void EveryTouch::endBlock(std::span<const Survivor> survivors) {
  for (const Survivor& each : survivors) add(each.chunk.address, each.chunk.size, true, kSolid);
  ++block_;
  recent_ = {};
}

// Only whole cells count: neighbouring bytes may be different blocks' own.
void EveryTouch::add(std::uintptr_t address, std::size_t bytes, bool writes, Spacing spacing) {
  Page* page = nullptr;
  std::uintptr_t pageNumber = 0;
  forEachWord(address, bytes, spacing, [&](std::uintptr_t number, std::uint64_t bits) {
    const std::size_t word = number % kWordsPerPage;
    if (page == nullptr || number / kWordsPerPage != pageNumber) {
      pageNumber = number / kWordsPerPage;
      page = &pageAt(pageNumber);
    }
    conflicts_ |= bits & (writes ? page->earlier.touched : page->earlier.written)[word];
    page->all.touched[word] |= bits;
    if (writes) page->all.written[word] |= bits;
  });
}

EveryTouch::Page& EveryTouch::pageAt(std::uintptr_t number) {
  auto& [known, index] = recent_[number % recent_.size()];
  if (known == number) return pages_[index];
  const auto [entry, isNew] = indexOf_.try_emplace(number, pages_.size());
  if (isNew) pages_.push_back({block_, {}, {}});
  std::tie(known, index) = *entry;
  Page& page = pages_[index];
  if (std::exchange(page.block, block_) != block_) page.earlier = page.all;
  return page;
}

}  // namespace revenant::detail
