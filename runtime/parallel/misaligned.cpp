#include "parallel/misaligned.hpp"

namespace revenant::detail {

void copyMisalignedIn(Task& owner, Task& worker, const BlockRecord& block) {
  if (!owner.planes.hasMisaligned()) return;
  const auto copy = [&](Range from, PseudoAddress to) {
    for (unsigned table = 0; table < Planes::kTableCount; ++table) {
      for (const auto& [lastByte, adjoint] : entriesIn(owner.planes.table(table), from)) {
        worker.planes.setEntry(table, lastByte - from.first + to, adjoint);
      }
    }
  };
  for (const SharedPage& page : block.pages) copy({page.first, kSharedPageBytes}, page.first);
  for (const auto& [chunk, adopted] : block.survivors) {
    copy({startOf(adopted), chunk.size}, startOf(chunk.serial));
  }
}

std::vector<MisalignedChange> findMisalignedChanges(Task& owner, Task& worker,
                                                    const BlockRecord& block) {
  std::vector<MisalignedChange> changes;
  if (!owner.planes.hasMisaligned() && !worker.planes.hasMisaligned()) return changes;
  for (unsigned table = 0; table < Planes::kTableCount; ++table) {
    const Planes::Table& before = owner.planes.table(table);
    const Planes::Table& after = worker.planes.table(table);
    for (const SharedPage& page : block.pages) {
      for (const auto& [lastByte, adjoint] : entriesIn(before, {page.first, kSharedPageBytes})) {
        const auto kept = after.find(lastByte);
        changes.push_back({lastByte, table, adjoint, kept != after.end() ? kept->second : 0});
      }
      for (const auto& [lastByte, adjoint] : entriesIn(after, {page.first, kSharedPageBytes})) {
        if (!before.contains(lastByte)) changes.push_back({lastByte, table, 0, adjoint});
      }
    }
  }
  return changes;
}

}  // namespace revenant::detail
