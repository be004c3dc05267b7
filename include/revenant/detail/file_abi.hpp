// What twins tell the runtime about the bytes that go to files and streams. Not for users.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "revenant/detail/text_abi.hpp"

namespace revenant::detail {

// Every field of an event is one word.
struct MappingEvent {
  // The result of mmap, then its arguments in their order.
  std::int64_t result, hint, bytes, protection, flags, descriptor, offset;
  // Whether the code has calls that read files.
  std::int64_t readsFiles;
  const Site* comesBack;
  const Site* isReplayed;
};

struct ProtectionEvent {
  std::uintptr_t first;
  std::int64_t protection;
  const Site* site;
};

struct WritingEvent {
  const void* first;
  std::uint64_t bytes;
  // Those in which the bytes may be active.
  std::uint64_t planes;
  std::uint64_t channel;
  std::uintptr_t handle;
  const Site* site;
};

struct FormattingEvent {
  // `first` is where the arguments lie, as on the stack, and `bytes` is the call's result.
  WritingEvent writing;
  const char* format;
  // Those in which what the arguments point to may be active.
  std::uint64_t textPlanes;
  // Whether the code has calls that parse integers.
  std::uint64_t parsesIntegers;
};

extern "C" {
#pragma GCC visibility push(default)

extern const Operation revenant_file_mapped;
extern const Operation revenant_file_protected;
extern const Operation revenant_binary_written;
// The characters, strings and integers that a printf has just been given.
extern const Operation revenant_binary_formatted;
// Does what fgets does. Returns the bytes that it wrote, or 0 for its null.
std::size_t revenant_call_reads_line(char* line, int room, std::FILE* file) noexcept;
// These are no operations, so that reading byte by byte costs no tape.
void revenant_call_may_read() noexcept;
void revenant_call_may_have_opened() noexcept;
// Another program or an unknown library may take the bytes anywhere. A program may still be
// running when later ones are written.
void revenant_call_hands_files_over(bool toProgram) noexcept;

#pragma GCC visibility pop
}

}  // namespace revenant::detail
