// One kink, and the slope that it takes at a tie.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// A *side* is 1 where a pair's first number is the larger, -1 where its second is, and 0 for the
// mean of the two.
struct Kink {
  Instruction* step;
  // Where it takes its first arm, and what it does of itself at a tie.
  int firstSide, side;

  // An absolute value has only the first.
  [[nodiscard]] Value* arm(unsigned k) const {
    return step->getOperand(isa<SelectInst>(step) ? k + 1 : k);
  }
};

// That of a test, which may have a margin that only the run knows.
struct Side {
  int plain;
  // Null, or a number that moves a tie to the other side if it is a tolerance.
  Value* margin = nullptr;

  [[nodiscard]] Side times(int sign) const { return {plain * sign, margin}; }
  Value* emit(IRBuilderBase& builder) const;
};

// Emits just after a kink.
class TieBuilder : public IRBuilder<> {
 public:
  // Arms that differ by no more than the window count as tied.
  explicit TieBuilder(const Kink& kink, function_ref<Value*(IRBuilderBase&)> window = {});

  Value* number(double value) { return ConstantFP::get(getDoubleTy(), value); }
  [[nodiscard]] Value* isTie() const { return isTie_; }
  // The side on which the arms lie, or `ifEqual`.
  Value* ownSide(int ifEqual);
  void take(Value* side);

 private:
  Kink kink_;
  Value *x_, *y_, *isTie_;
};

// Where `isTie` holds, the step keeps its value and takes the slope of `p * x + q * y`.
void replaceSlope(IRBuilderBase& builder, Instruction& step, Value* isTie,
                  std::array<Value*, 4> pxqy);

}  // namespace revenant::transform
