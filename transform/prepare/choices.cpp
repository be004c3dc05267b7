#include "prepare/choices.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

using namespace PatternMatch;

bool isMarkedConstant(const Value* value) {
  const StringRef callee = calleeName(value);
  return callee == "revenant_mark_constant" || callee.contains("revenant_stop_gradient");
}

bool writes(const Instruction& step) {
  const auto* call = dyn_cast<CallBase>(&step);
  return step.mayWriteToMemory() &&
         (call == nullptr || (!shortcutOf(step) && !isAssumeLikeIntrinsic(call) &&
                              effectOf(*call).kind != Effect::Computes));
}

SmallVector<Value*> conditionsOf(Instruction& choice, const DominatorTree& dominators,
                                 const BasicBlock* top) {
  if (auto* select = dyn_cast<SelectInst>(&choice)) return {select->getCondition()};
  const DomTreeNode* above = dominators[choice.getParent()]->getIDom();
  if (above == nullptr || !isa<PHINode, StoreInst>(choice)) return {};
  if (top == nullptr) top = above->getBlock();
  SetVector<Value*> conditions;
  for (const BasicBlock* from : predecessors(choice.getParent())) {
    for (const DomTreeNode* node = dominators[from];
         node != nullptr && dominators.dominates(top, node->getBlock()); node = node->getIDom()) {
      const Instruction* exit = node->getBlock()->getTerminator();
      if (isa<BranchInst, SwitchInst>(exit) && exit->getNumSuccessors() > 1)
        conditions.insert(exit->getOperand(0));
    }
  }
  return to_vector(conditions);
}

SetVector<Value*> sliceOf(ArrayRef<Value*> values,
                          function_ref<SmallVector<Value*>(Instruction&)> sourcesOf) {
  constexpr std::size_t kMostSteps = 2048;
  SetVector<Value*> slice(values.begin(), values.end());
  for (Value* each : growing(slice) | std::views::take(kMostSteps)) {
    auto* step = dyn_cast<Instruction>(each);
    if (step == nullptr) continue;
    for (Value* source : sourcesOf(*step)) {
      if (isa<Instruction, Argument>(source)) slice.insert(source);
    }
  }
  return slice;
}

SmallVector<Value*> dataOf(Instruction& step) {
  return {step.value_op_begin() + (isa<SelectInst>(step) ? 1 : 0), step.value_op_end()};
}

bool yieldsNumber(const Loop& loop) {
  SetVector<const Value*> numbers;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& step : *block) {
      if (isa<CallBase>(step) && writes(step)) return true;
      if (step.getType()->isFloatingPointTy() && !isMarkedConstant(&step)) numbers.insert(&step);
    }
  }
  for (const Value* number : growing(numbers)) {
    for (const User* user : number->users()) {
      const auto* step = cast<Instruction>(user);
      if (isa<FCmpInst, FPToSIInst, FPToUIInst>(step) || shortcutOf(*step) ||
          isMarkedConstant(step))
        continue;
      if (!step->getType()->isFloatingPointTy() || writes(*step)) return true;
      numbers.insert(step);
    }
  }
  return false;
}

bool isTrial(const Value& number) {
  const auto* call = dyn_cast<CallBase>(&number);
  if (call != nullptr && effectOf(*call).kind != Effect::Computes) return true;
  return isa<Instruction>(number) && !isa<LoadInst>(number) && !isLibm(&number, "fabs") &&
         any_of(number.users(), IsaPred<StoreInst, PHINode>);
}

Pair Pair::of(Value* a, Value* b) {
  const auto times = [](int sign, Pair pair) {
    pair.sign *= sign;
    return pair;
  };
  Value* zero = Constant::getNullValue(a->getType());
  if (isa<Constant>(a) && !isa<Constant>(b)) return times(-1, of(b, a));
  if (match(b, m_FNeg(m_Specific(a))) || match(a, m_FNeg(m_Specific(b)))) return of(a, zero);
  Value* x = nullptr;
  Value* y = nullptr;
  const APFloat* constant = nullptr;
  if (const APFloat* bound = nullptr;
      match(b, m_APFloat(bound)) && match(a, m_FAdd(m_Value(x), m_APFloat(constant))))
    return of(x, ConstantFP::get(a->getType(), *bound - *constant));
  if (!match(b, m_AnyZeroFP())) return {a, b, 1};
  if (match(a, m_FNeg(m_Value(x)))) return times(-1, of(x, zero));
  if (match(a, m_FSub(m_Value(x), m_Value(y)))) return of(x, y);
  if (match(a, m_CombineOr(m_FMul(m_Value(x), m_APFloat(constant)),
                           m_FDiv(m_Value(x), m_APFloat(constant)))) &&
      constant->isFiniteNonZero())
    return times(constant->isNegative() ? -1 : 1, of(x, zero));
  return {a, zero, 1};
}

Pair Pair::beyondClamp(Value* a, Value* b) {
  Value* held = isa<Constant>(b) ? clampedBy(a) : nullptr;
  return held != nullptr && !is_contained(cast<User>(a)->operand_values(), b) ? of(held, b)
                                                                              : of(a, b);
}

int Pair::agreesWith(const Pair& other) const {
  const auto areOne = [](Value* a, Value* b) {
    return isSpelledAlike(withoutExit(a), withoutExit(b));
  };
  if (areOne(second, other.second) && areOne(first, other.first)) return sign * other.sign;
  return areOne(first, other.second) && areOne(second, other.first) ? -sign * other.sign : 0;
}

Value* withoutFactor(Value* number) {
  Value* inner = nullptr;
  return match(number, m_CombineOr(m_FMul(m_Value(inner), m_ConstantFP()), m_FNeg(m_Value(inner))))
             ? withoutFactor(inner)
             : number;
}

Value* withoutScale(Value* number) {
  Value* inner = nullptr;
  const auto scale =
      m_CombineOr(m_Load(m_Value()), m_CombineOr(m_ConstantFP(), m_FDiv(m_FPOne(), m_Value())));
  return match(number, m_FDiv(m_Value(inner), m_Value())) ||
                 match(number, m_FNeg(m_Value(inner))) ||
                 match(number, m_c_FMul(m_Value(inner), scale))
             ? withoutScale(inner)
             : number;
}

bool isGap(const Value* number) {
  return Operator::getOpcode(number) == Instruction::FSub &&
         none_of(cast<User>(number)->operand_values(), IsaPred<Constant>);
}

bool isLeast(const Value& step) {
  return isLibm(&step, "minnum") || isLibm(&step, "fmin") ||
         match(&step,
               m_CombineOr(m_OrdFMin(m_Value(), m_Value()), m_UnordFMin(m_Value(), m_Value())));
}

bool isLargestOrLeast(const Value& step) {
  return isLeast(step) || isLibm(&step, "maxnum") || isLibm(&step, "fmax") ||
         match(&step,
               m_CombineOr(m_OrdFMax(m_Value(), m_Value()), m_UnordFMax(m_Value(), m_Value())));
}

Value* clampedBy(Value* step) {
  if (!isLargestOrLeast(*step)) return nullptr;
  const SmallVector<Value*> arms = dataOf(*cast<Instruction>(step));
  return isa<Constant>(arms[0]) ? arms[1] : (isa<Constant>(arms[1]) ? arms[0] : nullptr);
}

Value* withoutFloor(Value* number) {
  if (!isa<SelectInst>(number) && !isLargestOrLeast(*number)) return number;
  const SmallVector<Value*> arms = dataOf(*cast<Instruction>(number));
  if (match(arms[0], m_AnyZeroFP())) return arms[1];
  return match(arms[1], m_AnyZeroFP()) ? arms[0] : number;
}

bool isContinuous(const Instruction& choice, const FCmpInst& comparison) {
  const unsigned first = isa<SelectInst>(choice) ? 1 : 0;
  if (!choice.getType()->isFloatingPointTy() || choice.getNumOperands() != first + 2) return false;
  const Pair compared = Pair::of(comparison.getOperand(0), comparison.getOperand(1));
  const auto agrees = [&](Value* a, Value* b) { return Pair::of(a, b).agreesWith(compared) != 0; };
  // As in `x < low ? low : min(x, high)`.
  const auto clamps = [&](Value* bound, Value* inner) {
    return isLargestOrLeast(*inner) && any_of(dataOf(*cast<Instruction>(inner)),
                                              [&](Value* each) { return agrees(bound, each); });
  };
  Value* a = choice.getOperand(first);
  Value* b = choice.getOperand(first + 1);
  return agrees(a, b) || clamps(a, b) || clamps(b, a);
}

bool isKink(const Value& step) {
  const auto* choice = dyn_cast<SelectInst>(&step);
  const auto* test = choice != nullptr ? dyn_cast<FCmpInst>(choice->getCondition()) : nullptr;
  return isLargestOrLeast(step) || (test != nullptr && isContinuous(*choice, *test));
}

}  // namespace revenant::transform
