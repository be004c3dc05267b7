#include "alloc/chunk_table.hpp"

#include <algorithm>
#include <new>

namespace revenant::detail {

void ChunkTable::reach(Serial serial) {
  if (hasPage(serial)) return;
  pages_.resize(serial / kSerialsPerPage + 1, &emptyPage);
  pageCount_ = pages_.size();
  directory_ = {pages_.data(), pageCount_};
}

bool ChunkTable::isPage(std::uintptr_t address) const {
  return std::ranges::any_of(owned_, [&](const auto& page) {
    return reinterpret_cast<std::uintptr_t>(page.get()) == address;
  });
}

void ChunkTable::trim() {
  if (spare_.size() < std::max<std::size_t>(owned_.size() / 2, 16)) return;
  std::erase_if(owned_, [](const auto& page) { return page->inUse == 0; });
  spare_.clear();
}

void ChunkTable::addPage(std::uint64_t index) {
  reach(index * kSerialsPerPage);
  if (spare_.empty()) {
    if (spare_.capacity() <= owned_.size()) spare_.reserve(2 * owned_.size() + 1);
    std::unique_ptr<ChunkPage, Free> page(
        static_cast<ChunkPage*>(std::calloc(1, sizeof(ChunkPage))));
    if (!page) throw std::bad_alloc();
    spare_.push_back(owned_.emplace_back(std::move(page)).get());
  }
  pages_[index] = spare_.back();
  spare_.pop_back();
  // Every run needs the first page, and a short one spends much of its time getting it.
  if (index == 0) ++pages_[index]->inUse;
}

void ChunkTable::recycle(ChunkPage*& page) noexcept {
  spare_.push_back(page);  // Never allocates: addPage reserved the room.
  page = &emptyPage;
}

void ChunkTable::eraseLaterSerials(Serial serial) noexcept {
  for (std::uint64_t k = serialsFor((*this)[serial].size); --k > 0;) vacate(serial + k);
}

void ChunkTable::insertLaterSerials(Serial serial, std::uint64_t size) {
  for (std::uint64_t k = 1; k < serialsFor(size); ++k) {
    claim(serial + k).size = -static_cast<std::int64_t>(k);
    tagOf(serial + k) = {};
  }
}

}  // namespace revenant::detail
