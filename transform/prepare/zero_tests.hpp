// A test of whether two numbers are equal, exactly or to a tolerance so small that it means the
// same, as in `fabs(x) < 1e-12`.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Below the step of any finite difference. A larger one may be meant as a dead zone.
double largestTolerance(const Type& type);
// What rounding may leave of a zero, and the slope that it may then have, as shares of its scale.
struct Residue {
  double size, slope;

  static Residue of(const Type& type) {
    return type.isFloatTy() ? Residue{1e-6, 3e-2} : Residue{1e-13, 1e-4};
  }
};
// Within this, one may still keep a formula from dividing zero by zero. It is then *wide*.
inline constexpr double kWidestTolerance = 1.1e-3;
bool mayBeTolerance(Value* bound, Value* size, double largest);
// That of a relative bound, and otherwise the bound itself.
Value* factorOf(Value* bound);

struct ZeroTest {
  FCmpInst* comparison;
  Value *a, *b;
  bool holdsIfEqual;
  // Null for an exact test.
  Value* tolerance = nullptr;
  // If it tests a norm, what that is made of.
  SetVector<Value*> components{};
  // For a band (bands.hpp), its earlier ordering, and whether that holds inside it.
  FCmpInst* otherEdge = nullptr;
  bool otherEdgeHolds = false;
  // What is tested is left over from far larger numbers.
  bool isRemainder = false;
  // For a relative tolerance: the whole bound, or the number that absorbs what is tested.
  Value* bound = nullptr;
  Value* absorber = nullptr;

  // Each is moved in a trial of its own.
  static constexpr std::size_t kMostComponents = 4;

  // It may be wide.
  static std::optional<ZeroTest> of(FCmpInst& comparison);
  // For a strict comparison whose other side is left only with the tie.
  static std::optional<ZeroTest> ofTie(FCmpInst& comparison);

  [[nodiscard]] bool isWide() const;
  [[nodiscard]] bool isRelative() const { return bound != nullptr || absorber != nullptr; }
  // A branch's successor, or a select's arm.
  [[nodiscard]] unsigned equalSide() const { return holdsIfEqual ? 0 : 1; }
  [[nodiscard]] unsigned unequalSide() const { return 1 - equalSide(); }

  // Never by a wide tolerance, unless that is asked for.
  Value* emitIsEqual(IRBuilderBase& builder, bool evenIfWide = false) const;
  // Exactly, or but for the rounding of a difference. A number that is only small tends to have a
  // small slope, and a probe would cost whole sweeps.
  Value* emitHasVanished(IRBuilderBase& builder) const;
  // What the tolerance is relative to, as a constant in the units of the numbers.
  Value* emitScale(IRBuilderBase& builder) const;
  // A number that is not zero may still be only what rounding has left of one, and have a slope as
  // large as any. This is 0 unless it is that small, and otherwise the slope that it may have.
  // Null for an exact test.
  Value* emitResidueAllowance(IRBuilderBase& builder) const;
  // A number with the slope of `a - b`.
  Value* emitDifference(IRBuilderBase& builder) const {
    return isa<Constant>(b) ? a : builder.CreateFSub(a, b);
  }
};

}  // namespace revenant::transform
