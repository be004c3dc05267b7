#include "prepare/cut_steps.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/kinks.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A variable of a loop or of an object, and not one of an array's many.
bool isClock(const Value* number) {
  return isa<PHINode, Argument>(number) ||
         (isa<LoadInst>(number) && !isIndexed(getLoadStorePointerOperand(number)));
}

bool isRest(const Value* number) {
  return Operator::getOpcode(number) == Instruction::FSub &&
         isClock(cast<User>(number)->getOperand(1));
}

// Null unless the step is subtracted from it.
const Value* restAfter(const Value& step, const Value* left) {
  for (const User* each : step.users()) {
    if (Operator::getOpcode(each) == Instruction::FSub && isSpelledAlike(each->getOperand(0), left))
      return each;
  }
  return nullptr;
}

// Or is handed on to other code, which may do so.
bool advancesClock(const Value& step, bool isChosen = false) {
  return any_of(step.users(), [&](const User* each) {
    if (Operator::getOpcode(each) == Instruction::FAdd)
      return any_of(each->operand_values(), isClock);
    // As where the direction of time decides between the least and the largest.
    if (isa<SelectInst>(each)) return !isChosen && advancesClock(*each, true);
    return isa<ReturnInst, PHINode>(each) ||
           (isa<StoreInst>(each) && !isIndexed(each->getOperand(1)));
  });
}

// A stock that is only drawn on, or a sum that is only capped, has no test.
bool isTested(const Value* clock, const Value& choice) {
  return clock != nullptr && any_of(clock->users(), [&](const User* each) {
           return isa<FCmpInst>(each) && !is_contained(each->users(), &choice);
         });
}

// Whether it compares `time + step` with the end, or the step with the rest.
bool asksIfPastEnd(const Value* condition, const User& rest) {
  const auto* comparison = dyn_cast<FCmpInst>(condition);
  return comparison != nullptr && !comparison->isEquality() &&
         any_of(comparison->operands(), [&](const Use& side) {
           const Value* other = comparison->getOperand(1 - side.getOperandNo());
           const auto isTime = [&](const Value* each) {
             return isSpelledAlike(each, rest.getOperand(1));
           };
           return (isSpelledAlike(side, &rest) && !match(other, m_AnyZeroFP())) ||
                  (isSpelledAlike(side, rest.getOperand(0)) &&
                   Operator::getOpcode(other) == Instruction::FAdd &&
                   any_of(cast<User>(other)->operand_values(), isTime));
         });
}

// What the rounding of the steps' sum goes by, if `cut` is the arm that cuts one. Otherwise null.
Value* scaleIfCut(Instruction& choice, Value* cut, Value* full) {
  const bool isOfLeast = isLeast(choice);
  if (isRest(cut) && (isOfLeast || asksIfPastEnd(choice.getOperand(0), *cast<User>(cut))) &&
      advancesClock(choice))
    return cast<User>(cut)->getOperand(0);
  if (!isOfLeast) return nullptr;
  // The loop's test has computed the next rest.
  if (isa<PHINode>(cut) &&
      all_of(cast<PHINode>(cut)->incoming_values(),
             [](const Value* each) { return Operator::getOpcode(each) == Instruction::FSub; }) &&
      advancesClock(choice))
    return full;
  // As in `left -= min(longest, left)`.
  if (const Value* left = isClock(cut) ? restAfter(choice, cut) : nullptr)
    return isTested(left, choice) || isTested(cut, choice) ? full : nullptr;
  // As in `t = min(t + h, end)`.
  const auto takesChoice = [&](const Value* each) {
    return isa<PHINode>(each) && is_contained(cast<PHINode>(each)->incoming_values(), &choice) &&
           (isTested(&choice, choice) || isTested(each, choice));
  };
  return Operator::getOpcode(full) == Instruction::FAdd &&
                 any_of(cast<User>(full)->operand_values(), takesChoice)
             ? cut
             : nullptr;
}

Value* emitIsWithin(IRBuilderBase& builder, Value* gap, double share, Value* whole) {
  const auto size = [&](Value* each) {
    return builder.CreateUnaryIntrinsic(Intrinsic::fabs, each);
  };
  return builder.CreateFCmpOLT(
      size(gap), builder.CreateFMul(size(whole), ConstantFP::get(gap->getType(), share)));
}

Value* emitLands(IRBuilderBase& builder, Value* gap, Value* scale) {
  return emitIsWithin(builder, gap, gap->getType()->isFloatTy() ? 1e-5 : 1e-10, scale);
}

void followIfCut(Instruction& choice) {
  const SmallVector<Value*> arms = dataOf(choice);
  for (const auto& [cut, full] : {std::pair{arms[0], arms[1]}, {arms[1], arms[0]}}) {
    Value* scale = scaleIfCut(choice, cut, full);
    if (scale == nullptr) continue;
    IRBuilder<> builder(choice.getNextNode());
    builder.SetCurrentDebugLocation(choice.getDebugLoc());
    Value* zero = ConstantFP::getZero(choice.getType());
    Value* gap = builder.CreateFSub(cut, full);
    // A short step far from zero may be all within the end's rounding.
    Value* lands =
        builder.CreateAnd(emitLands(builder, gap, scale), emitIsWithin(builder, gap, 1e-3, full));
    return replaceSlope(builder, choice, lands,
                        {ConstantFP::get(choice.getType(), 1), cut, zero, zero});
  }
}

void markIfCut(StoreInst& cut) {
  BasicBlock* before = cut.getParent()->getSinglePredecessor();
  auto* branch = before != nullptr ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  if (branch == nullptr || !branch->isConditional() || isIndexed(cut.getPointerOperand()) ||
      !asksIfPastEnd(branch->getCondition(), *cast<User>(cut.getValueOperand())))
    return;
  auto& test = *cast<FCmpInst>(branch->getCondition());
  IRBuilder<> builder(branch);
  builder.SetCurrentDebugLocation(lineOf(test));
  Value* gap = builder.CreateFSub(test.getOperand(0), test.getOperand(1));
  Value* isFull = branch->getSuccessor(0) == cut.getParent() ? builder.CreateNot(&test) : &test;
  // This says how large the noise in the gap's slope can be.
  markShortcut(builder, test.getOperand(0), builder.getFalse(), ShortcutKind::End);
  markShortcut(builder, gap, builder.CreateAnd(isFull, emitLands(builder, gap, test.getOperand(0))),
               ShortcutKind::End);
}

}  // namespace

void followCutSteps(Function& copy) {
  for (Instruction* step : all<Instruction>(copy)) {
    if (auto* store = dyn_cast<StoreInst>(step)) {
      if (isRest(store->getValueOperand())) markIfCut(*store);
    } else if (step->getType()->isFloatingPointTy() && (isa<SelectInst>(step) || isLeast(*step))) {
      followIfCut(*step);
    }
  }
}

}  // namespace revenant::transform
