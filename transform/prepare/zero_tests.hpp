// A test of whether two numbers are equal, exactly or to a tolerance so small that it means the
// same, as in `fabs(x) < 1e-12`.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

struct ZeroTest {
  FCmpInst* comparison;
  // With a tolerance, the second is 0.
  Value *a, *b;
  bool holdsIfEqual;
  // Null for an exact test.
  Value* tolerance = nullptr;
  // If it tests a norm, what that is made of.
  SetVector<Value*> components;

  static std::optional<ZeroTest> of(FCmpInst& comparison);
  // For a strict comparison whose other side is left only with the tie.
  static std::optional<ZeroTest> ofTie(FCmpInst& comparison);

  // A branch's successor, or a select's arm.
  [[nodiscard]] unsigned equalSide() const { return holdsIfEqual ? 0 : 1; }
  [[nodiscard]] unsigned unequalSide() const { return 1 - equalSide(); }

  Value* emitIsEqual(IRBuilderBase& builder) const;
  // A number with the slope of `a - b`.
  Value* emitDifference(IRBuilderBase& builder) const {
    return isa<Constant>(b) ? a : builder.CreateFSub(a, b);
  }
};

}  // namespace revenant::transform
