// Serial to chunk, in dense pages that are recycled when they empty.
//
// Invariant: the directory has a page for every serial given out. Pages with no chunk are all one
// shared page of zeros, so a rebase reads an entry without first testing for it.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

class ChunkTable {
 public:
  explicit ChunkTable(ChunkDirectory& directory) : directory_(directory) {}

  static std::uint64_t serialsFor(std::uint64_t size) {
    return ((kOffsetBias + size) >> kOffsetBits) + 1;
  }

  ChunkEntry& operator[](Serial serial) {
    return pages_[serial / kSerialsPerPage]->entries[serial % kSerialsPerPage];
  }

  ChunkTag& tagOf(Serial serial) { return pageOf(serial).tags[serial % kSerialsPerPage]; }
  [[nodiscard]] bool isPage(std::uintptr_t address) const;
  // Frees the spare pages, if they are most.
  void trim();
  // Keeps the invariant where serials are given out from the middle.
  void reach(Serial serial);

  // The first serial of the chunk that has `serial`.
  Serial firstSerial(Serial serial) {
    const std::int64_t size = (*this)[serial].size;
    return size < 0 ? serial + size : serial;
  }

  void insert(Serial serial, std::uintptr_t address, std::uint64_t size) {
    if (serialsFor(size) > 1) [[unlikely]] {
      insertLaterSerials(serial, size);
    }
    ChunkEntry& entry = claim(serial);
    entry.address = address;
    entry.size = static_cast<std::int64_t>(size);
    tagOf(serial) = {};
  }

  void erase(Serial serial) noexcept {
    if (serialsFor((*this)[serial].size) > 1) [[unlikely]] {
      eraseLaterSerials(serial);
    }
    vacate(serial);
  }

  // For the paths that make no call. The shared page of zeros has none in use.
  [[nodiscard]] bool hasPage(Serial serial) const { return serial / kSerialsPerPage < pageCount_; }
  ChunkPage& pageOf(Serial serial) { return *pages_[serial / kSerialsPerPage]; }

  // Calls `visit(serial)` for each chunk in [first, end), newest first. It may erase the chunk.
  template <class Visit>
  void forEach(Serial first, Serial end, Visit visit) {
    for (Serial serial = end; serial-- > first;) {
      if (pages_[serial / kSerialsPerPage] == &emptyPage) {
        serial -= serial % kSerialsPerPage;
      } else if ((*this)[serial].size > 0) {
        visit(serial);
      }
    }
  }

 private:
  struct Free {
    void operator()(ChunkPage* page) const { std::free(page); }
  };

  ChunkEntry& claim(Serial serial) {
    const std::uint64_t index = serial / kSerialsPerPage;
    if (index >= pageCount_ || pages_[index] == &emptyPage) [[unlikely]] {
      addPage(index);
    }
    ++pages_[index]->inUse;
    return (*this)[serial];
  }

  void vacate(Serial serial) noexcept {
    ChunkPage*& page = pages_[serial / kSerialsPerPage];
    page->entries[serial % kSerialsPerPage] = {};
    if (--page->inUse == 0) [[unlikely]] {
      recycle(page);
    }
  }

  [[gnu::noinline]] void addPage(std::uint64_t index);
  [[gnu::noinline]] void recycle(ChunkPage*& page) noexcept;
  [[gnu::noinline]] void insertLaterSerials(Serial serial, std::uint64_t size);
  [[gnu::noinline]] void eraseLaterSerials(Serial serial) noexcept;

  static inline ChunkPage emptyPage{};

  ChunkDirectory& directory_;
  std::vector<ChunkPage*> pages_;
  std::uint64_t pageCount_ = 0;
  std::vector<ChunkPage*> spare_;
  // From calloc: where operator new is a collector's, it would take the addresses for roots.
  std::vector<std::unique_ptr<ChunkPage, Free>> owned_;
};

}  // namespace revenant::detail
