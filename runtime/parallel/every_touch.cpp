#include "parallel/every_touch.hpp"

#include <algorithm>

namespace revenant::detail {

namespace {

constexpr std::size_t kCellBytes = sizeof(float);

// A bit for each cell that is used, from the start of a stride.
using Pattern = unsigned __int128;

Pattern patternOf(Spacing spacing) {
  Pattern pattern = (1U << spacing.width / kCellBytes) - 1;
  for (std::size_t length = spacing.stride / kCellBytes; length < 128; length *= 2)
    pattern |= pattern << length;
  return pattern;
}

}  // namespace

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
  if (spacing.width == spacing.stride ||
      (address | spacing.stride | spacing.width) % kCellBytes == 0)
    return add(address, bytes, writes, spacing);
  for (std::size_t at = 0; at < bytes; at += spacing.stride)
    add(address + at, spacing.width, writes, kSolid);
}

void EveryTouch::endBlock(std::span<const Survivor> survivors) {
  for (const Survivor& each : survivors) add(each.chunk.address, each.chunk.size, true, kSolid);
  ++block_;
  recent_ = {};
}

// Only whole cells count: neighbouring bytes may be different blocks' own.
void EveryTouch::add(std::uintptr_t address, std::size_t bytes, bool writes, Spacing spacing) {
  const std::uintptr_t first = (address + kCellBytes - 1) / kCellBytes;
  const std::uintptr_t end = (address + bytes) / kCellBytes;
  const unsigned stride = spacing.width == spacing.stride ? 1 : spacing.stride / kCellBytes;
  const auto pattern = stride == 1 ? ~Pattern{0} : patternOf(spacing);
  // How far into a stride each word begins.
  const unsigned advance = stride == 1 ? 0 : 64 % stride;
  unsigned phase = stride == 1 ? 0 : (stride - static_cast<unsigned>(first % 64) % stride) % stride;
  Page* page = nullptr;
  for (std::uintptr_t at = first; at < end; at = at / 64 * 64 + 64) {
    const std::size_t word = at / 64 % kWordsPerPage;
    if (page == nullptr || word == 0) page = &pageAt(at / 64 / kWordsPerPage);
    const std::size_t count = std::min(end - at, 64 - at % 64);
    const std::uint64_t bits = ~std::uint64_t{0} >> (64 - count) << (at % 64) &
                               static_cast<std::uint64_t>(pattern >> phase);
    conflicts_ |= bits & (writes ? page->earlier.touched : page->earlier.written)[word];
    page->all.touched[word] |= bits;
    if (writes) page->all.written[word] |= bits;
    phase += advance;
    if (phase >= stride) phase -= stride;
  }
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
