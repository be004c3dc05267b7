// Calls whose derivatives are written out, not generated: rules, messages and the loops that the
// runtime drives. Not for users.
//
// The transformer recognises the functions below by name. Outside a run they are plain calls.
#pragma once

#include <cstddef>
#include <cstdint>

#include "revenant/detail/entry.hpp"

namespace revenant::detail {

struct Site;

// Of a touch's bytes, the first `width` in every `stride` are used.
struct Spacing {
  std::uint8_t width, stride;
};
inline constexpr Spacing kSolid{1, 1};

// What each kind of twin calls in place of revenant_operate. They find derivatives by address, and
// keep what the reverse needs on the task's tape. None may throw, other than `reverse`.
struct Operation {
  void (*plain)(void* arguments);
  void (*forward)(TaskState* task, void* arguments);
  void (*reverse)(TaskState* task);
  void (*tangent)(TaskState* task, void* arguments);
  // A checkpointed step that is run with no tape.
  void (*advance)(TaskState* task, void* arguments);
  // Several sweeps of one tape may run its reverse at once.
  bool allowsThreads = false;
};

// Among the planes of revenant_mark_active: the operation may copy pointers in or out.
inline constexpr std::uint32_t kMayHoldAddresses = 1U << 31;

// One step of a driven loop. It returns false if there was none left to take.
using Step = bool (*)(void* closure, std::size_t index);

struct StepTwins {
  bool (*forward)(void* closure, std::size_t index, TaskState* task);  // Or the tangent twin.
  void (*reverse)(TaskState* task);
  bool (*advance)(void* closure, std::size_t index, TaskState* task);
  // Whether an exception can pass through every function between the run and the loop.
  bool mayThrow;
  // For a parallel loop: whether its blocks can each have a task, and the planes that they use.
  bool allowsThreads = false;
  std::uint32_t planes = 0;
  // For calls that turn out to depend on each other.
  const Site* dependence = nullptr;
};

// An operation that calls a step of the user's, as often and in whatever order it likes.
struct Driver {
  void (*plain)(void* arguments, Step step, void* closure);
  void (*forward)(TaskState* task, void* arguments, const StepTwins* step, void* closure);
  void (*reverse)(TaskState* task, const StepTwins* step);
  void (*tangent)(TaskState* task, void* arguments, const StepTwins* step, void* closure);
  void (*advance)(TaskState* task, void* arguments, const StepTwins* step, void* closure);
};

extern "C" {

// Every buffer that the operation reads or writes must first be given to revenant_mark_active.
[[gnu::noinline]] inline void revenant_operate(const Operation* operation,
                                               void* arguments) noexcept {
  // Or it would need a handler, from the C++ library, which a C program does not link.
  reinterpret_cast<void (*)(void*) noexcept>(operation->plain)(arguments);
}

// Says that operations read and write the object that `first` points into, and its derivatives in
// `planes`, which is a constant with a bit for each plane.
[[gnu::noinline]] inline void revenant_mark_active(const void* /*first*/,
                                                   std::uint32_t /*planes*/) noexcept {}

// `step` must be a constant.
[[gnu::noinline]] inline void revenant_drive(const Driver* driver, void* arguments, Step step,
                                             void* closure) {
  driver->plain(arguments, step, closure);
}

// What an operation does for the sake of checkpoints, in `forward` and in `advance`.

// Call before reading or writing the user's memory. A touch is exact if each of its bytes is
// certainly used as a number.
REVENANT_RUNTIME_API void revenant_touch(TaskState* task, const void* first, std::size_t bytes,
                                         bool writes, bool isExact = false) noexcept;
// Call too, if those bytes may be a number's.
REVENANT_RUNTIME_API void revenant_check_touch(TaskState* task, const void* first,
                                               std::size_t bytes, bool writes,
                                               Spacing spacing = kSolid) noexcept;
// True in a replay, which must do nothing that the outside world can see.
REVENANT_RUNTIME_API bool revenant_replays(TaskState* task) noexcept;
// The first pass through a checkpointed step appends these bytes to the log, and a replay gets them
// back in the same order. Elsewhere it does nothing.
REVENANT_RUNTIME_API void revenant_log(TaskState* task, void* first, std::size_t bytes) noexcept;
}

}  // namespace revenant::detail
