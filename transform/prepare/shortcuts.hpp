// A *shortcut* skips work where a number is exactly zero. The value is right, but the branch taken
// drops that number's derivative. Each is marked, and the run is refused if the zero has a slope
// (runtime/task/shortcuts.cpp).
#pragma once

#include "diagnostics/diagnostics.hpp"

namespace revenant::transform {

// A library's mark also makes the number useful, since the library may have no other use for it.
enum class Author : std::uint8_t { User, Library, Decomposition };
void markShortcut(IRBuilderBase& builder, Value* number, Value* isTaken, Author author);

struct Shortcut {
  Value* number;
  Value* isTaken;
  Author author;

  [[nodiscard]] Refusal refusal() const;
  // For its slope, relative to those of the other numbers at the same test.
  [[nodiscard]] double tolerance() const;
};
std::optional<Shortcut> shortcutOf(const Instruction& mark);

// Finds those of the form `if (a != 0) y += a * x`, in a simplified copy.
void markSkippedTerms(Function& copy);

}  // namespace revenant::transform
