// libstdc++ calls a user's stream buffer with no twin, so no byte that it moves may be active.
#include <span>
#include <utility>
#include <vector>

#include "revenant/detail/stray_abi.hpp"
#include "task/task.hpp"
#include "text/operations.hpp"

namespace revenant::detail {

namespace {

thread_local bool isWatching = false;
// Not looked up yet, because the callback may free them.
thread_local std::vector<AddressSpan> moved;

struct Kept : DriverRecord {
  std::vector<Range> ranges;
};

struct Moves {
  std::span<const Range> ranges;
  const Site* site;
};

std::vector<Range> take(Task& task, const MovingEvent& event) {
  std::vector<Range> ranges;
  if (event.isActive == 0) return ranges;
  for (const AddressSpan span : moved) {
    const std::optional<Chunk> chunk = task.heap.chunkAt(span.first);
    if (!chunk && !task.heap.caller().cover(span.first)) continue;
    const std::uintptr_t end =
        chunk ? chunk->address + chunk->size : span.first + task.heap.caller().roomAt(span.first);
    if (span.first < end) {
      ranges.push_back({task.heap.lookup(span.first), std::min(span.end, end) - span.first});
    }
  }
  // A replay makes no call.
  logAll(task, ranges);
  return ranges;
}

template <class Step>
auto afterCall(TaskState* state, void* arguments, Step step) {
  if (!std::exchange(isWatching, false)) moved.clear();
  Task& task = Task::of(state);
  const auto& event = *static_cast<const MovingEvent*>(arguments);
  return task.attempt([&] { return step(task, take(task, event), event.site); });
}

void forward(TaskState* state, void* arguments) {
  Task::of(state).push(
      afterCall(state, arguments, [](Task& task, std::vector<Range> ranges, const Site* site) {
        if (ranges.empty()) return Moves{};
        return Moves{task.keep<Kept>().ranges = std::move(ranges), site};
      }));
}

void reverse(TaskState* state) {
  Task& task = Task::of(state);
  const auto moves = task.pop<Moves>();
  for (const Range range : moves.ranges) {
    forEachPlane(kAllPlanes,
                 [&](Plane plane) { task.planes.fill(range, plane, moves.site->poison); });
  }
}

void tangent(TaskState* state, void* arguments) {
  afterCall(state, arguments, [](Task& task, const std::vector<Range>& ranges, const Site* site) {
    for (const Range range : ranges) {
      forEachPlane(kAllPlanes, [&](Plane plane) {
        if (!task.planes.nonzero(range, plane).empty()) task.refuse(*site);
      });
    }
  });
}

void advance(TaskState* state, void* arguments) {
  afterCall(state, arguments, [](const auto&... /*unused*/) {});
}

}  // namespace

void revenant_call_watches_moves() noexcept {
  isWatching = runningTask != nullptr;
  if (isWatching) runningTask->attempt([] { moved.clear(); });
}

bool revenant_stray_moves_count() noexcept { return isWatching && runningTask != nullptr; }

void revenant_stray_moves(const void* first, std::size_t bytes) noexcept {
  if (!revenant_stray_moves_count() || bytes == 0) return;
  runningTask->attempt([&] {
    // A loop mostly reads one run of bytes, and writes another.
    for (AddressSpan& run : std::span(moved).last(std::min<std::size_t>(moved.size(), 2))) {
      if (run.end != addressOf(first)) continue;
      run.end += bytes;
      return;
    }
    moved.push_back({addressOf(first), addressOf(first) + bytes});
  });
}

const Operation revenant_stray_moved{kNothing, forward, reverse,
                                     tangent,  advance, /*allowsThreads=*/true};

}  // namespace revenant::detail
