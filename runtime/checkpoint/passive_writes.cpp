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

// In the log, its bytes follow it. One of no bytes ends a call's.
struct Change {
  PseudoAddress at;
  std::size_t bytes;
};

bool isInChunk(PseudoAddress at) { return (at & kChunkTag) != 0; }

// All other blocks are held until the run ends, if their deaths can be seen.
bool mayMoveInReplay(Task& task, std::uintptr_t word) {
  if (word >> 47 != 0 || word == 0) return false;
  const auto isOwn = [&](std::uintptr_t address) {
    const std::optional<Chunk> chunk = task.heap.chunkAt(address);
    return chunk && chunk->serial >= task.ownSerials;
  };
  return word - task.ownStack < task.ownStackBytes || isOwn(word) || isOwn(word - 1) ||
         (!allocatorHooksWork() && word >> 44 != 0);
}

}  // namespace

void refuseNewPointers(Task& task, std::span<const std::byte> written, const std::byte* before) {
  for (std::size_t k = -addressOf(written.data()) % 8; k + 8 <= written.size(); k += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, &written[k], sizeof word);
    if (std::memcmp(&word, before + k, 8) == 0 || !mayMoveInReplay(task, word)) continue;
    throw Error(
        "a passive function wrote a pointer to what a checkpointed step has made, and replays do "
        "not call it again: do not declare it passive, or call it outside the loop");
  }
}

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

void PassiveWrites::log(Task& task) {
  task.collected.settleIfFlagged();
  std::byte* before = watched_.firstValues.data();
  for (const Extent& extent : watched_.extents) {
    if (!isInChunk(extent.at) || task.heap.isAlive(serialOf(extent.at)))
      logChange(task, extent, before);
    before += extent.bytes;
  }
  Change end{};
  revenant_log(&task, &end, sizeof end);
}

void PassiveWrites::logChange(Task& task, const Extent& extent, std::byte* before) {
  const std::span<std::byte> now = bytesAt(extent.address, extent.bytes);
  if (std::memcmp(now.data(), before, now.size()) == 0) return;
  refuseNewPointers(task, now, before);
  calls_[place_].haveWritten = true;
  for (std::size_t first = 0; first < now.size(); ++first) {
    if (now[first] == before[first]) continue;
    // Equal bytes within a word are part of the change, so that an array makes one.
    std::size_t end = first + 1;
    for (std::size_t k = end; k < now.size() && k < end + sizeof(double); ++k) {
      if (now[k] != before[k]) end = k + 1;
    }
    const std::span<std::byte> changed = now.subspan(first, end - first);
    Change change{extent.at + first, changed.size()};
    revenant_log(&task, &change, sizeof change);
    revenant_log(&task, changed.data(), changed.size());
    first = end;
  }
  // The footprint must find what was there before.
  std::swap_ranges(now.begin(), now.end(), before);
  revenant_touch(&task, now.data(), now.size(), true);
  std::swap_ranges(now.begin(), now.end(), before);
}

void PassiveWrites::replay(Task& task) {
  for (;;) {
    Change change{};
    revenant_log(&task, &change, sizeof change);
    if (change.bytes == 0) return;
    std::uintptr_t address = change.at - kCallerTag;
    if (isInChunk(change.at)) {
      if (!task.heap.isAlive(serialOf(change.at))) refuseDeparture("it made other allocations");
      const Chunk chunk = task.heap.chunkOf(change.at);
      const std::size_t offset = change.at - startOf(chunk.serial);
      if (offset + change.bytes > chunk.size) refuseDeparture("it made other allocations");
      address = chunk.address + offset;
    }
    const std::span<std::byte> changed = bytesAt(address, change.bytes);
    revenant_touch(&task, changed.data(), changed.size(), true);
    revenant_log(&task, changed.data(), changed.size());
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
