// A *shortcut* skips work where a number is exactly zero. The value is right, but the branch taken
// drops that number's derivative. Each is marked, and the run is refused if the zero has a slope
// (runtime/task/shortcuts.cpp).
#pragma once

#include "diagnostics/diagnostics.hpp"

namespace revenant::transform {

// From Library on, a mark also makes the number useful, since there may be no other use for it.
enum class ShortcutKind : std::uint8_t {
  Term,
  Patch,
  Interval,
  Iteration,
  // No shortcut, but the root that scales a step (step_sizes.hpp). Its allowance is its value.
  StepSize,
  // Nor is this (cancellations.hpp). Its allowance is its relative rounding, or 0 if that is
  // harmless.
  Cancellation,
  // It is one only where its adjoint is huge, which is then dropped (self_pairs.hpp).
  SelfPair,
  Library,
  AllZero,
  Decomposition,
  Residual,
  SpecialCase,
  Direction,
  // It is one only if its divisor, which is given for an allowance, may change with the inputs.
  Ratio,
  Hue,
  SignedRoot,
  SharedEdge,
  End,
  Key,
  Hash,
  FineRounding,
  Residue,
  Bisection,
  Search,
  Series,
  Step,
  IdleSolve,
  // Their allowance only says whether the loop moves.
  IdleStart,
  IdleLoop
};
// For a relative change of 1 in an input, the number may have the slope of the largest allowance at
// its line. A negative one is for each solve there that has taken steps.
CallInst& markShortcut(IRBuilderBase& builder, Value* number, Value* isTaken, ShortcutKind kind,
                       Value* allowance = nullptr);
// Where that allowance is not zero (ZeroTest::emitResidueAllowance). Nothing for a null one.
void markResidue(IRBuilderBase& builder, Value* number, Value* allowance, Value* counts);
// Once nothing more is simplified, a mark must keep no loop from being planned.
void sealShortcuts(Function& copy);

struct Shortcut {
  Value* number;
  Value* isTaken;
  Value* allowance;
  ShortcutKind kind;
  const DILocation* line;
  // That of a ratio.
  Value* divisor = nullptr;

  [[nodiscard]] bool isTiedToIteration() const;
  // See TrialStep. Empty for an ordinary one.
  [[nodiscard]] StringRef trial() const;
  [[nodiscard]] Refusal refusal() const;
  // For its slope, relative to those of the other numbers at the same test.
  [[nodiscard]] double tolerance() const;
};
std::optional<Shortcut> shortcutOf(const Instruction& mark);

bool isMultiplyAdd(const Instruction& step);
// Those of a sum, which say how large the noise in its slope can be.
SmallVector<Value*> termsOf(Value& number);
// One of those of a difference, which says how large its rounding is. Null for any other number.
Value* termOfDifference(Value* number);
// As `a[i][k]` is twice, even where a store between might have changed `a[i]`.
bool isSpelledAlike(const Value* a, const Value* b);

}  // namespace revenant::transform
