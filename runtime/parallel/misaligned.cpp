#include "parallel/misaligned.hpp"

namespace revenant::detail {

void copyMisalignedIn(Task& owner, Task& worker, const BlockRecord& block) {
  if (!owner.planes.hasMisaligned()) return;
  const auto copy = [&](Range from, PseudoAddress to) {
    forEachPlane(kAllPlanes, [&](Plane plane) {
      for (const auto& [lastByte, adjoint] : entriesIn(owner.planes.misaligned(plane), from)) {
        worker.planes.misaligned(plane)[lastByte - from.first + to] = adjoint;
      }
    });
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
  forEachPlane(kAllPlanes, [&](Plane plane) {
    const Planes::Misaligned& before = owner.planes.misaligned(plane);
    const Planes::Misaligned& after = worker.planes.misaligned(plane);
    for (const SharedPage& page : block.pages) {
      for (const auto& [lastByte, adjoint] : entriesIn(before, {page.first, kSharedPageBytes})) {
        const auto kept = after.find(lastByte);
        changes.push_back({lastByte, plane, adjoint, kept != after.end() ? kept->second : 0});
      }
      for (const auto& [lastByte, adjoint] : entriesIn(after, {page.first, kSharedPageBytes})) {
        if (!before.contains(lastByte)) changes.push_back({lastByte, plane, 0, adjoint});
      }
    }
  });
  return changes;
}

}  // namespace revenant::detail
