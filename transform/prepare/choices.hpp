// Which comparisons choose a value, and what they compare.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Whether the loop carries it from pass to pass.
inline bool isVariable(const Value* value, const Loop& loop) {
  return isa<PHINode>(value) && cast<PHINode>(value)->getParent() == loop.getHeader();
}

// Or loaded from a fixed place, which the loop is taken not to write; or a sum of such numbers.
inline bool isFixedIn(const Loop& loop, const Value* value, unsigned depth = 2) {
  const Value* address = getLoadStorePointerOperand(value);
  if (loop.isLoopInvariant(address != nullptr ? address : value)) return true;
  return depth > 0 &&
         is_contained({Instruction::FAdd, Instruction::FSub}, Operator::getOpcode(value)) &&
         all_of(cast<User>(value)->operand_values(),
                [&](const Value* each) { return isFixedIn(loop, each, depth - 1); });
}

// Those of a select; or those of the branches that lead to a phi or a store, from `top` on.
SmallVector<Value*> conditionsOf(Instruction& choice, const DominatorTree& dominators,
                                 const BasicBlock* top = nullptr);

// The values, and all that they are computed from. `sourcesOf` gives one instruction's. It stops
// short where there are thousands.
SetVector<Value*> sliceOf(ArrayRef<Value*> values,
                          function_ref<SmallVector<Value*>(Instruction&)> sourcesOf);
// Its operands, but for a select's condition.
SmallVector<Value*> dataOf(Instruction& step);
// The same, but none for a variable, a load or a number that is made an integer.
inline SmallVector<Value*> formulaOf(Instruction& step) {
  return isa<PHINode, LoadInst, FPToSIInst, FPToUIInst>(step) ? SmallVector<Value*>()
                                                              : dataOf(step);
}

// It comes from stop_gradient, or the like of ours.
bool isMarkedConstant(const Value* value);

// Marks and libm's functions do not.
bool writes(const Instruction& step);

// False if the loop's numbers only decide things, as those do that make a Morton key, or end in
// stop_gradient.
bool yieldsNumber(const Loop& loop);

// Whether it may be a search's new value: one that a function gives, or that is computed and kept.
bool isTrial(const Value& number);

// Two numbers, whose order is what a comparison of `a` with `b` comes to: `-2 * (x - y) < 0` is
// about x and y.
struct Pair {
  Value *first, *second;
  // 1 if `a` is the larger where the first is, and otherwise -1.
  int sign;

  static Pair of(Value* a, Value* b);
  // For a test: `min(1, x) > 0` is about x.
  static Pair beyondClamp(Value* a, Value* b);
  // 1 for the same order, -1 for the opposite one, and 0 for other numbers.
  [[nodiscard]] int agreesWith(const Pair& other) const;
};

// What a search has found leaves its loop through a phi.
inline Value* withoutExit(Value* number) {
  const auto* exit = dyn_cast<PHINode>(number);
  return exit != nullptr && exit->getNumIncomingValues() == 1
             ? withoutExit(exit->getIncomingValue(0))
             : number;
}

// What is negated or multiplied by a constant.
Value* withoutFactor(Value* number);
// The same, or divided by any number, or multiplied by a load or a reciprocal.
Value* withoutScale(Value* number);

// A difference of two variables.
bool isGap(const Value* number);

// Of two numbers, which dataOf gives first.
bool isLeast(const Value& step);
bool isLargestOrLeast(const Value& step);
// What such a step holds to a constant, or null.
Value* clampedBy(Value* step);
// The other arm of a choice with zero, and otherwise the number itself.
Value* withoutFloor(Value* number);

// Whether the choice is between two numbers that are equal where the comparison changes, as the
// larger of two is.
bool isContinuous(const Instruction& choice, const FCmpInst& comparison);
// The larger or the smaller, or another such choice.
bool isKink(const Value& step);

}  // namespace revenant::transform
