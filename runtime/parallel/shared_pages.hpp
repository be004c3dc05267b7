// Where one block of a parallel loop may have derivatives in memory that it shares with the others.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "parallel/dependence.hpp"
#include "task/task.hpp"

namespace revenant::detail {

inline constexpr std::size_t kSharedPageBytes = 4096;
// A bit for each granule of a page of pseudo-addresses.
using Granules = std::array<std::uint64_t, kSharedPageBytes / kGranuleBytes / 64>;

struct SharedPage {
  PseudoAddress first;
  Granules touched, written;
};

// Calls `visit(offset, bytes)` for stretches that together are the granules.
template <class Visit>
void forEachStretch(const Granules& granules, Visit visit) {
  for (std::size_t word = 0; word < granules.size(); ++word) {
    for (std::uint64_t bits = granules[word]; bits != 0;) {
      const int start = std::countr_zero(bits);
      const int length = std::countr_one(bits >> start);
      visit((word * 64 + start) * kGranuleBytes, length * kGranuleBytes);
      bits &= ~(~std::uint64_t{0} >> (64 - length) << start);
    }
  }
}

class SharedPages final : public Witness, public Attachment {
 public:
  void begin(Task& worker) {
    worker_ = &worker;
    // A block that failed may have left some.
    worker.touchedLines = {};
    exact_ = {};
  }
  void touch(std::uintptr_t address, std::size_t bytes, bool writes, bool isExact) override;
  void dies(const Chunk& /*chunk*/) override {}
  void add(Range range, bool writes);
  // Ends the block.
  std::vector<SharedPage> take();
  ExactTouches takeExact() { return std::exchange(exact_, {}); }

 private:
  Task* worker_ = nullptr;
  std::vector<SharedPage> pages_;
  absl::flat_hash_map<PseudoAddress, std::size_t> indexOf_;
  absl::flat_hash_map<Serial, std::size_t> touchesOf_;
  std::vector<Serial> whole_;
  ExactTouches exact_;
};

}  // namespace revenant::detail
