// A printf copies bytes too: those of its characters and strings and, to a program that parses
// them again, those of its integers. Each counts as a binary write.
#include <printf.h>

#include <cstring>
#include <vector>

#include "revenant/detail/file_abi.hpp"
#include "text/operations.hpp"

namespace revenant::detail {

namespace {

constexpr std::size_t kArgumentBytes = 8;

struct Copied {
  std::uint32_t offset;
  // If so, the argument points to them.
  bool isText;
  std::size_t bytes;
  // They are not copied, but %n writes over them.
  bool isCount = false;
};

const char* textAt(const std::byte* argument) {
  return *reinterpret_cast<const char* const*>(argument);
}

// With a precision, text need not end in a zero. Read-only memory holds nothing active.
std::size_t lengthOf(Heap& heap, const char* text, std::size_t printed) {
  const std::optional<Chunk> chunk = heap.chunkAt(addressOf(text));
  const std::uintptr_t end = chunk ? chunk->address + chunk->size
                                   : addressOf(text) + heap.caller().writableAt(addressOf(text));
  return end > addressOf(text) ? strnlen(text, std::min(printed, end - addressOf(text))) : 0;
}

std::vector<Copied> findCopied(Heap& heap, const FormattingEvent& event) {
  const auto* area = static_cast<const std::byte*>(event.writing.first);
  std::vector<Copied> all;
  std::uint32_t offset = 0;
  for (const int type : argumentTypesOf(event.format)) {
    if (type == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE)) {
      offset += addressOf(area + offset) % alignof(long double) + kArgumentBytes;
    } else if (type == PA_STRING) {
      all.push_back({offset, true, lengthOf(heap, textAt(area + offset), event.writing.bytes)});
    } else if ((type & PA_FLAG_PTR) != 0) {
      all.push_back({offset, true, sizeof(int), true});
      // It may be wider, and printf.h does not say. Then it is aligned as such.
      if (addressOf(textAt(area + offset)) % sizeof(long) == 0) all.back().bytes = sizeof(long);
    } else if (type == PA_CHAR || (event.parsesIntegers != 0 && (type & ~PA_FLAG_MASK) == PA_INT)) {
      all.push_back({offset, false, kArgumentBytes});
    }
    offset += kArgumentBytes;
  }
  return all;
}

// Returns how many writes it has passed to `step`.
std::size_t forEachWrite(TaskState* state, void* arguments, void (*step)(TaskState*, void*)) {
  const auto& event = *static_cast<const FormattingEvent*>(arguments);
  if ((event.writing.planes | event.textPlanes) == 0) return 0;
  Task& task = Task::of(state);
  return task.attempt([&] {
    // A replay prints nothing, and may have no format to look at.
    std::vector<Copied> all;
    if (!revenant_replays(state)) all = findCopied(task.heap, event);
    logAll(task, all);
    for (const auto [offset, isText, bytes, isCount] : all) {
      const std::byte* argument = static_cast<const std::byte*>(event.writing.first) + offset;
      WritingEvent writing = event.writing;
      writing.first = isText ? static_cast<const void*>(textAt(argument)) : argument;
      writing.bytes = bytes;
      if (isText) writing.planes = event.textPlanes;
      if (isCount) writing.channel = static_cast<std::uint64_t>(Channel::Memory);
      step(state, &writing);
    }
    return all.size();
  });
}

void forward(TaskState* state, void* arguments) {
  Task::of(state).push(forEachWrite(state, arguments, revenant_binary_written.forward));
}

void reverse(TaskState* state) {
  for (auto count = Task::of(state).pop<std::size_t>(); count > 0; --count) {
    revenant_binary_written.reverse(state);
  }
}

void tangent(TaskState* state, void* arguments) {
  forEachWrite(state, arguments, revenant_binary_written.tangent);
}

void advance(TaskState* state, void* arguments) {
  forEachWrite(state, arguments, revenant_binary_written.advance);
}

}  // namespace

const Operation revenant_binary_formatted{kNothing, forward, reverse,
                                          tangent,  advance, /*allowsThreads=*/true};

}  // namespace revenant::detail
