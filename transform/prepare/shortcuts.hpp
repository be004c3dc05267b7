// A *shortcut* skips work where a number is exactly zero. The value is right, but the branch taken
// drops that number's derivative. Each is marked, and the run is refused if the zero has a slope
// (runtime/task/shortcuts.cpp).
#pragma once

#include "diagnostics/diagnostics.hpp"

namespace revenant::transform {

// A library's mark also makes the number useful, since the library may have no other use for it.
enum class Author : std::uint8_t { User, Patch, Iteration, Library, Decomposition, Bisection };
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

Value* emitIsFirstPass(const Loop& loop);
bool isMultiplyAdd(const Instruction& step);
// Those of a sum, which say how large the noise in its slope can be.
SmallVector<Value*> termsOf(Value& number);
// As `a[i][k]` is twice, even where a store between might have changed `a[i]`.
bool isSpelledAlike(const Value* a, const Value* b, unsigned depth = 8);

}  // namespace revenant::transform
