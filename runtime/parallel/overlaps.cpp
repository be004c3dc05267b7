#include "parallel/overlaps.hpp"

#include <algorithm>

namespace revenant::detail {

namespace {

// With fewer, half of them would leave threads idle.
constexpr std::size_t kFewestBlocksForPhases = 8;

enum class Overlap : std::uint8_t { None, BetweenPhases, WithinAPhase };

Overlap add(PageUse& use, const SharedPage& page, std::size_t parity) {
  std::uint64_t within = 0;
  std::uint64_t between = 0;
  for (std::size_t k = 0; k < page.touched.size(); ++k) {
    within |= use.touched[parity][k] & page.touched[k];
    between |= use.touched[1 - parity][k] & page.touched[k];
    use.again[k] |= (use.touched[0][k] | use.touched[1][k]) & page.touched[k];
    use.touched[parity][k] |= page.touched[k];
    use.written[k] |= page.written[k];
  }
  if (within != 0) return Overlap::WithinAPhase;
  return between != 0 ? Overlap::BetweenPhases : Overlap::None;
}

}  // namespace

Overlaps::Overlaps(Heap& heap, const ParallelLoop& loop, PlaneSet planes) {
  absl::flat_hash_map<Serial, Overlap> worst;
  std::size_t mostPages = 0;
  for (const BlockRecord& block : loop.blocks) mostPages += block.pages.size();
  uses_.reserve(mostPages);
  for (std::size_t index = 0; index < loop.blocks.size(); ++index) {
    for (const SharedPage& page : loop.blocks[index].pages) {
      const auto [entry, isNew] = uses_.try_emplace(page.first);
      forEachPlane(isNew ? planes : 0, [&](Plane plane) {
        entry->second.adjoints[static_cast<unsigned>(plane)] = heap.rebase(page.first, plane);
      });
      const Overlap overlap = add(entry->second, page, index % 2);
      if (overlap == Overlap::None || (page.first & kChunkTag) == 0) continue;
      Overlap& known = worst[heap.chunkOf(page.first).serial];
      known = std::max(known, overlap);
    }
  }
  for (auto& [first, use] : uses_) {
    if ((first & kChunkTag) == 0) continue;
    const Serial serial = heap.chunkOf(first).serial;
    const auto found = worst.find(serial);
    const bool needsPhases = found != worst.end() && found->second == Overlap::BetweenPhases &&
                             loop.blocks.size() >= kFewestBlocksForPhases;
    if (needsPhases) phases_ = 2;
    use.isBorrowed = found == worst.end() || needsPhases;
    if (use.isBorrowed) borrowed_.insert(serial);
  }
}

}  // namespace revenant::detail
