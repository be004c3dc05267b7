// The table of library calls through which a number can become text, and come back.
#pragma once

#include "ir.hpp"
#include "revenant/detail/text_abi.hpp"

namespace revenant::transform {

struct TextUse {
  enum Kind : std::uint8_t {
    None,
    Prints,         // Its floating-point arguments.
    PrintsList,     // Its last two arguments are a format and a va_list.
    PrintsInteger,  // Its last argument.
    ParsesInteger,
    Parses,  // Its result, or what its scanf format says.
    Reads,   // Characters, as they are.
    Opens,   // With no channel, any file.
    RunsProgram,
  };

  Kind kind = None;
  // Its first argument or, where a C function opens it, its result.
  detail::Channel channel = detail::Channel::Memory;
  // If `count` is not 0, the numbers lie behind that argument instead, each of `bytes`.
  unsigned pointer = 0;
  unsigned bytes = 0;
  unsigned count = 0;
};

// Stands before the inline functions that print an integer, until binary_data.hpp takes it out.
inline constexpr StringLiteral kPrintsIntegerMark = "revenant_call_prints_integer";

TextUse textUseOf(const CallBase& call);

}  // namespace revenant::transform
