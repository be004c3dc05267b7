#include "checkpoint/logged_writes.hpp"

#include <algorithm>
#include <cstring>

#include "checkpoint/footprint.hpp"
#include "revenant/detail/replay_abi.hpp"

namespace revenant::detail {

namespace {

// In the log, a true flag comes before each, and its bytes after.
struct Run {
  std::size_t offset, bytes;
};

bool isInOwnChunk(Task& task, std::uintptr_t address) {
  const std::optional<Chunk> chunk = task.heap.chunkAt(address);
  // Its last granule may reach the byte before the next block.
  return chunk && chunk->serial >= task.ownSerials && address - chunk->address < chunk->size;
}

// All other blocks are held until the run ends, if their deaths can be seen.
bool movesInReplay(Task& task, const std::byte* place) {
  std::uintptr_t word = 0;
  std::memcpy(&word, place, sizeof word);
  if (word >> 47 != 0 || word == 0) return false;
  return task.isOnOwnStack(word) || isInOwnChunk(task, word) || isInOwnChunk(task, word - 1) ||
         (!allocatorHooksWork() && word >> 44 != 0);
}

[[noreturn]] void refusePointer(const std::string& verb) {
  throw Error("a passive function " + verb +
              " a pointer to what a checkpointed step has made, and replays do not call it again: "
              "do not declare it passive, or call it outside the loop");
}

// An offset in one of the places that a call has written, or from 0 if the index lies past them.
// With no index, it is a pseudo-address.
struct Pointer {
  static constexpr std::size_t kNoIndex = ~std::size_t{0};

  std::size_t index = kNoIndex;
  PseudoAddress at = 0;
};

Pointer describe(Task& task, std::uintptr_t address, std::span<const Written> written) {
  for (std::size_t k = 0; k < written.size(); ++k) {
    const std::size_t offset = address - addressOf(written[k].bytes.data());
    if (offset < written[k].bytes.size()) return {k, offset};
  }
  // The second is for the end of an array.
  for (const std::uintptr_t inside : {address, address - 1}) {
    if (address != 0 && address >> 47 == 0 && isInOwnChunk(task, inside))
      return {.at = task.heap.lookup(inside) + (address - inside)};
  }
  if (task.isOnOwnStack(address)) refusePointer("returned");
  return {.index = written.size(), .at = address};
}

}  // namespace

void logWritten(Task& task, const Written& written, const std::byte* before) {
  const auto [now, mayHoldPointers] = written;
  // What was there may be left from an earlier step. For passive functions, new blocks are cleared.
  const bool logsAll = task.isOnOwnStack(addressOf(now.data())) ||
                       (!mayHoldPointers && isInOwnChunk(task, addressOf(now.data())));
  Run run{};
  const auto flush = [&] {
    bool follows = run.bytes != 0;
    if (!follows) return;
    revenant_log(&task, &follows, sizeof follows);
    revenant_log(&task, &run, sizeof run);
    revenant_log(&task, &now[run.offset], std::exchange(run.bytes, 0));
  };
  const bool logsAny = logsAll || !std::equal(now.begin(), now.end(), before);
  for (std::size_t k = 0, bytes = 0; logsAny && k < now.size(); k += bytes) {
    bytes = std::min(now.size() - k, sizeof(void*) - addressOf(&now[k]) % sizeof(void*));
    const bool hasChanged = std::memcmp(&now[k], before + k, bytes) != 0;
    const bool moves = (hasChanged || logsAll) && mayHoldPointers && bytes == sizeof(void*) &&
                       movesInReplay(task, &now[k]);
    if (moves && hasChanged) refusePointer("wrote");
    if (moves || !(hasChanged || logsAll)) {
      flush();
    } else {
      run = {run.bytes != 0 ? run.offset : k, run.bytes + bytes};
    }
  }
  flush();
  bool follows = false;
  revenant_log(&task, &follows, sizeof follows);
}

void replayWritten(Task& task, std::span<std::byte> bytes) {
  for (bool follows = false; revenant_log(&task, &follows, sizeof follows), follows;) {
    Run run{};
    revenant_log(&task, &run, sizeof run);
    if (run.offset > bytes.size() || run.bytes > bytes.size() - run.offset)
      refuseDeparture("it made other library calls");
    revenant_log(&task, bytes.data() + run.offset, run.bytes);
  }
}

void* logPointer(Task& task, void* result, std::span<const Written> written) {
  Pointer pointer;
  if (task.pass == Task::Pass::First) pointer = describe(task, addressOf(result), written);
  revenant_log(&task, &pointer, sizeof pointer);
  if (task.pass == Task::Pass::First) return result;
  if (pointer.index == Pointer::kNoIndex) return placeInReplay(task, {pointer.at, 0}).data();
  return pointer.index < written.size() ? written[pointer.index].bytes.data() + pointer.at
                                        : reinterpret_cast<void*>(pointer.at);
}

std::span<std::byte> placeInReplay(Task& task, Range range) {
  if ((range.first & kChunkTag) == 0) return bytesAt(range.first - kCallerTag, range.bytes);
  if (!task.heap.isAlive(serialOf(range.first))) refuseDeparture("it made other allocations");
  const Chunk chunk = task.heap.chunkOf(range.first);
  const std::size_t offset = range.first - startOf(chunk.serial);
  if (offset + range.bytes > chunk.size) refuseDeparture("it made other allocations");
  return bytesAt(chunk.address + offset, range.bytes);
}

}  // namespace revenant::detail
