// What finalizers and other threads, which have no twins, tell the runtime. Not for users.
#pragma once

#include <atomic>
#include <cstddef>

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

struct MovingEvent {
  // Whether any memory that a callback can reach may be active.
  std::uint64_t isActive;
  const Site* site;
};

extern "C" {
#pragma GCC visibility push(default)

// It is set before the synchronisation that hands out any work, so it needs none of its own.
extern std::atomic<bool> revenant_strays_are_heard;
// `writer` is null for a read.
void revenant_stray_access(const void* first, std::size_t bytes, const Site* writer) noexcept;
// A thread prints or writes, perhaps to this stream; or it has parsed or read.
void revenant_stray_sends(const void* stream, const Site* site) noexcept;
void revenant_stray_receives() noexcept;
// A finalizer gives 1 as it begins, and -1 as it returns.
void revenant_stray_finalizes(int change) noexcept;
// How many finalizers and callbacks are running, on all threads.
extern std::atomic<int> revenant_strays_finalizing;

// A signal's handler begins, and may pass a number on.
void revenant_stray_handles(const Site* site) noexcept;

// A callback moves these bytes, or lends them to a stream. That counts only between the last two.
void revenant_stray_moves(const void* first, std::size_t bytes) noexcept;
bool revenant_stray_moves_count() noexcept;
void revenant_call_watches_moves() noexcept;
extern const Operation revenant_stray_moved;

// Where this is true, twins go on to the operation.
bool revenant_call_meets_strays() noexcept;
extern const Operation revenant_stray_meeting;

#pragma GCC visibility pop
}

}  // namespace revenant::detail
