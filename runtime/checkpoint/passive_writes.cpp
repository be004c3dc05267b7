#include "checkpoint/passive_writes.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "revenant/detail/replay_abi.hpp"

namespace revenant::detail {

namespace {

// Comparing this much costs about what a short step does.
constexpr std::size_t kShortReadBytes = std::size_t{1} << 16;

}  // namespace

void PassiveWrites::beginStep(Footprint& footprint, std::size_t step) {
  footprint_ = &footprint;
  step_ = step;
  if (step == 0) calls_.clear();
  for (auto& [place, calls] : calls_) calls.inStep = 0;
}

void PassiveWrites::watch(Task& task, const void* place) {
  place_ = place;
  watched_.extents.clear();
  watched_.firstValues.clear();
  Calls& calls = calls_[place];
  if (!std::has_single_bit(++calls.inStep) && !calls.haveWritten) return;
  for (const Extent& extent : footprint_->written.extents) watched_.add(extent);
  task.heap.forEachAlive(task.ownSerials, [&](Serial serial) {
    const Chunk chunk = task.heap.chunk(serial);
    watched_.add({chunk.address, chunk.size, startOf(serial)});
  });
  if (calls.haveWritten || std::has_single_bit(step_ + 1) ||
      footprint_->readBytes <= kShortReadBytes + watched_.firstValues.size()) {
    footprint_->forEachRead(
        [&](const Extent& extent, const std::byte* /*values*/) { watched_.add(extent); });
  }
}

void PassiveWrites::log(Task& task, std::span<const Written> given) {
  task.collected.settleIfFlagged();
  std::byte* before = watched_.firstValues.data();
  for (const Extent& extent : watched_.extents) {
    std::byte* own = std::exchange(before, before + extent.bytes);
    if ((extent.at & kChunkTag) != 0 && !task.heap.isAlive(serialOf(extent.at))) continue;
    for (const Written& each : given) {
      const std::uintptr_t first = std::max(extent.address, addressOf(each.bytes.data()));
      const std::uintptr_t end =
          std::min(extent.address + extent.bytes, addressOf(each.bytes.data()) + each.bytes.size());
      if (first < end)
        std::ranges::copy(bytesAt(first, end - first), own + (first - extent.address));
    }
    logChange(task, extent, own);
  }
  Range end{};
  revenant_log(&task, &end, sizeof end);
}

void PassiveWrites::logChange(Task& task, const Extent& extent, std::byte* before) {
  const std::span<std::byte> now = bytesAt(extent.address, extent.bytes);
  if (std::memcmp(now.data(), before, now.size()) == 0) return;
  calls_[place_].haveWritten = true;
  Range changed{extent.at, extent.bytes};
  revenant_log(&task, &changed, sizeof changed);
  logWritten(task, {now, true}, before);
  // The footprint must find what was there before.
  std::swap_ranges(now.begin(), now.end(), before);
  revenant_touch(&task, now.data(), now.size(), true);
  std::swap_ranges(now.begin(), now.end(), before);
}

void PassiveWrites::replay(Task& task) {
  for (;;) {
    Range change{};
    revenant_log(&task, &change, sizeof change);
    if (change.bytes == 0) return;
    const std::span<std::byte> changed = placeInReplay(task, change);
    revenant_touch(&task, changed.data(), changed.size(), true);
    replayWritten(task, changed);
  }
}

void PassiveWrites::expectNoneMissed() const {
  if (calls_.empty()) return;
  std::map<PseudoAddress, PseudoAddress> firstByEnd;
  for (const Extent& extent : footprint_->written.extents)
    firstByEnd[extent.at + extent.bytes] = extent.at;
  footprint_->forEachRead([&](const Extent& extent, const std::byte* values) {
    const std::span<const std::byte> now = bytesAt(extent.address, extent.bytes);
    for (auto next = now.begin();;) {
      next = std::mismatch(next, now.end(), values + (next - now.begin())).first;
      if (next == now.end()) return;
      const PseudoAddress at = extent.at + (next - now.begin());
      const auto written = firstByEnd.upper_bound(at);
      if (written == firstByEnd.end() || written->second > at) {
        throw Error(
            "a passive function or another thread has changed memory that checkpointed steps "
            "read, and replays would not see that: pass the function a pointer to what it writes, "
            "or call it outside the loop");
      }
      next += std::min<std::ptrdiff_t>(now.end() - next,
                                       static_cast<std::ptrdiff_t>(written->first - at));
    }
  });
}

}  // namespace revenant::detail
