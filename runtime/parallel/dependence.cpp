#include "parallel/dependence.hpp"

#include <algorithm>
#include <bitset>
#include <optional>

namespace revenant::detail {

namespace {

struct Written {
  PseudoAddress first, end;
  std::size_t block;
};

// In order and disjoint. Nothing if two blocks have written one byte.
std::optional<std::vector<Written>> mergeWrites(std::span<const ExactTouches> blocks) {
  std::vector<Written> all;
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    for (const auto& [first, bytes] : blocks[block].writes)
      all.push_back({first, first + bytes, block});
  }
  std::ranges::sort(all, {}, &Written::first);
  std::vector<Written> merged;
  for (const Written& next : all) {
    if (merged.empty() || merged.back().end <= next.first) {
      merged.push_back(next);
    } else if (merged.back().block == next.block) {
      merged.back().end = std::max(merged.back().end, next.end);
    } else {
      return std::nullopt;
    }
  }
  return merged;
}

// Most reads are of chunks that no block writes, and this spares them the search.
class WrittenSerials {
 public:
  explicit WrittenSerials(std::span<const Written> writes) {
    for (const Written& each : writes) bits_.set(indexOf(each.first));
  }
  [[nodiscard]] bool mayHave(PseudoAddress address) const { return bits_[indexOf(address)]; }

 private:
  static constexpr std::size_t kBits = 256;
  static std::size_t indexOf(PseudoAddress address) { return (address >> kOffsetBits) % kBits; }

  std::bitset<kBits> bits_;
};

}  // namespace

bool anyDependOnEachOther(std::span<const ExactTouches> blocks) {
  const std::optional<std::vector<Written>> writes = mergeWrites(blocks);
  if (!writes) return true;
  const WrittenSerials serials(*writes);
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    for (const auto& [first, bytes] : blocks[block].reads) {
      if (!serials.mayHave(first)) continue;
      for (auto at = std::ranges::upper_bound(*writes, first, {}, &Written::end);
           at != writes->end() && at->first < first + bytes; ++at) {
        if (at->block != block) return true;
      }
    }
  }
  return false;
}

}  // namespace revenant::detail
