// What twins tell the runtime about numbers that become text, or come from it. Not for users.
#pragma once

#include <cstdarg>
#include <cstdint>

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

// What a library call is given to print to, or has opened.
enum class Channel : std::uint8_t {
  Memory,
  StandardOutput,
  File,
  Descriptor,
  Stream,
  StreamBuffer
};

// The arguments of each operation below. Twins fill in those that it reads.
struct TextEvent {
  double number;
  // The program adds this zero to a parsed number, and so takes on its derivative.
  double carrier;
  std::uintptr_t handle;
  // With these, what is printed is the numbers of the list.
  const void* format;
  std::va_list* list;
  // For a scan by that format: where it was to write, and its result.
  void* const* targets;
  std::int32_t assigned;
  const Site* site;
  Channel channel;
  bool mayBeActive;
  bool isWide;
};

extern "C" {
#pragma GCC visibility push(default)

extern const Operation revenant_text_printed;
extern const Operation revenant_text_parsed;
// A scan whose format only the run can read.
extern const Operation revenant_text_scanned;
// The `handle` bytes at `format` have been found equal to a key.
extern const Operation revenant_key_found;
extern const Operation revenant_text_opened;
// Another program has run. It may have read any text, and written any.
extern const Operation revenant_text_handed_over;

#pragma GCC visibility pop
}

}  // namespace revenant::detail
