// The bytes that a skipped call has written, on their way through the log.
#pragma once

#include <cstddef>
#include <span>

#include "task/task.hpp"

namespace revenant::detail {

struct Written {
  std::span<std::byte> bytes;
  bool mayHoldPointers;
};

// Logs the words that differ from `before`, or all where a replay may find others there. A pointer
// that a replay has at another address is left out, and it is an error if the call has changed one.
void logWritten(Task& task, const Written& written, const std::byte* before);
void replayWritten(Task& task, std::span<std::byte> bytes);

// In either pass: a call's result, which may point into what it has written or into a chunk.
void* logPointer(Task& task, void* result, std::span<const Written> written);

std::span<std::byte> placeInReplay(Task& task, Range range);

}  // namespace revenant::detail
