#include "prepare/rotations.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/zero_tests.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Null unless it is a difference of two variables.
Value* termOfGap(Value* number) {
  Value* term = termOfDifference(withoutFactor(number));
  return isa_and_nonnull<Constant>(term) ? nullptr : term;
}

// Whether one of the next few steps from it passes the test.
bool leadsTo(Value& number, function_ref<bool(const Use&)> test) {
  constexpr std::size_t kMostSteps = 12;
  SetVector<Value*> reached;
  reached.insert(&number);
  for (Value* each : growing(reached) | std::views::take(kMostSteps)) {
    for (const Use& use : each->uses()) {
      if (test(use)) return true;
      const bool isSizeOrSign = isLibm(use.getUser(), "fabs") || isLibm(use.getUser(), "copysign");
      if (isa<BinaryOperator, UnaryOperator, SelectInst>(use.getUser()) || isSizeOrSign ||
          isMultiplyAdd(*cast<Instruction>(use.getUser())))
        reached.insert(use.getUser());
    }
  }
  return false;
}

// As in `sqrt(1 + t * t)`, `hypot(t, 1)` or `atan(t)`.
bool isTangent(Instruction& quotient) {
  const auto isSquared = [&](const User* each) {
    return (isMultiplyAdd(*cast<Instruction>(each)) ||
            Operator::getOpcode(each) == Instruction::FMul) &&
           each->getOperand(0) == each->getOperand(1);
  };
  const bool hasSquare = any_of(quotient.users(), isSquared);
  return leadsTo(quotient, [&](const Use& use) {
    const User* user = use.getUser();
    return isLibm(user, "atan") || (hasSquare && isLibm(user, "sqrt")) ||
           (isLibm(user, "hypot") && isa<Constant>(user->getOperand(1 - use.getOperandNo())));
  });
}

// Those of a vector whose angle the step takes, or whose length it finds in order to divide by it.
SmallVector<Value*> sidesOf(Instruction& step) {
  if (isLibm(&step, "atan2") || (step.getOpcode() == Instruction::FDiv && isTangent(step)))
    return {step.getOperand(0), step.getOperand(1)};
  if (!isLibm(&step, "hypot") && !isLibm(&step, "sqrt")) return {};
  const std::optional<Measure> length = Measure::of(step, nullptr);
  const auto divides = [](const Use& use) {
    return Operator::getOpcode(use.getUser()) == Instruction::FDiv && use.getOperandNo() == 1;
  };
  return length && none_of(length->steps(), IsaPred<PHINode, SelectInst>) && leadsTo(step, divides)
             ? length->components()
             : SmallVector<Value*>();
}

}  // namespace

void markRotations(Function& copy) {
  for (Instruction* step : all<Instruction>(copy)) {
    if (!step->getType()->isFloatingPointTy()) continue;
    SmallVector<Value*> sides = sidesOf(*step);
    if (sides.size() != 2 || any_of(sides, IsaPred<Constant>)) continue;
    if (termOfGap(sides[0]) == nullptr) std::swap(sides[0], sides[1]);
    Value* term = termOfGap(sides[0]);
    // Two differences lead from one point to another.
    if (term == nullptr || termOfGap(sides[1]) != nullptr || !isWatched(step->getDebugLoc()))
      continue;
    IRBuilder<> builder(step);
    builder.SetCurrentDebugLocation(lineOf(*step));
    const auto sizeOf = [&](Value* number) {
      return builder.CreateUnaryIntrinsic(Intrinsic::fabs, emitConstant(builder, number));
    };
    const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
    const Residue residue = Residue::of(*step->getType());
    const double repeatedWithin = step->getType()->isFloatTy() ? 2e-5 : 4e-11;
    Value* size = builder.CreateFAdd(sizeOf(sides[0]), sizeOf(sides[1]));
    // A repeated value of zero has no scale of its own.
    Value* scale = builder.CreateMaxNum(sizeOf(term), number(residue.size / repeatedWithin));
    Value* isResidue = builder.CreateAnd(
        builder.CreateFCmpOGT(size, number(0)),
        builder.CreateFCmpOLT(size, builder.CreateFMul(scale, number(repeatedWithin))));
    Value* allowance = builder.CreateSelect(
        isResidue, builder.CreateFMul(scale, number(residue.slope)), number(0));
    for (Value* side : sides)
      markShortcut(builder, side, isResidue, ShortcutKind::Decomposition, allowance);
  }
}

}  // namespace revenant::transform
