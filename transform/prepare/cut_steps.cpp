#include "prepare/cut_steps.hpp"

#include <llvm/Analysis/CFG.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/kink.hpp"
#include "prepare/orderings.hpp"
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

// As in `t += longest`, after which the next step would have the end's slope again.
bool ignoresStep(Value* clock, Instruction& choice) {
  const auto isMovedBy = [&](Value* next) { return sliceOf(next, dataOf).contains(&choice); };
  if (any_of(choice.users(), IsaPred<StoreInst>)) return false;
  if (auto* time = dyn_cast<LoadInst>(clock)) {
    const auto stores = accessesOf<StoreInst>(
        *time->getFunction(), placeOf(time->getPointerOperand(), *time), time->getType());
    return any_of(stores,
                  [&](StoreInst* each) {
                    return any_of(termsOf(*each->getValueOperand()),
                                  [&](Value* term) { return isSpelledAlike(term, time); });
                  }) &&
           none_of(stores, [&](StoreInst* each) { return isMovedBy(each->getValueOperand()); });
  }
  // Other code may have moved one that is read again.
  const auto isReadAgain = [&](Value* next) {
    if (isRest(next)) next = cast<User>(next)->getOperand(1);
    return isa<LoadInst>(next) && isClock(next) &&
           isPotentiallyReachable(&choice, cast<Instruction>(next));
  };
  return isa<PHINode>(clock) && !isMovedBy(clock) &&
         none_of(cast<PHINode>(clock)->incoming_values(), isReadAgain);
}

// Then there is no next step, as in `while (t < end - 1e-12)`.
bool endsWithMargin(Value* clock) {
  SmallVector<Value*> times{clock};
  if (auto* variable = dyn_cast<PHINode>(clock)) append_range(times, variable->incoming_values());
  return any_of(times, [](Value* time) {
    return !isa<Constant>(time) && any_of(time->users(), [&](User* each) {
      auto* test = dyn_cast<FCmpInst>(each);
      if (test == nullptr || !isDecisiveOrdering(*test)) return false;
      const Edge edge = edgeWithoutMargin(*test);
      return edge.offset.sign != 0 && !isa<Constant>(edge.b) &&
             (edge.side() > 0) == (test->getOperand(0) == time);
    });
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
  if (isRest(cut) && (isOfLeast || asksIfPastEnd(choice.getOperand(0), *cast<User>(cut)))) {
    Value* clock = cast<User>(cut)->getOperand(1);
    if (ignoresStep(clock, choice) ? endsWithMargin(clock) : advancesClock(choice))
      return cast<User>(cut)->getOperand(0);
  }
  if (!isOfLeast) return nullptr;
  // The loop's test has computed the next rest.
  if (isa<PHINode>(cut) &&
      all_of(cast<PHINode>(cut)->incoming_values(),
             [](const Value* each) { return Operator::getOpcode(each) == Instruction::FSub; }) &&
      advancesClock(choice) && !ignoresStep(cut, choice))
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

// The branch that leads to a store of the rest, if it asks whether the step would pass the end.
BranchInst* branchThatCuts(StoreInst& cut) {
  BasicBlock* before = cut.getParent()->getSinglePredecessor();
  auto* branch = before != nullptr ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  return branch != nullptr && branch->isConditional() && isRest(cut.getValueOperand()) &&
                 !isIndexed(cut.getPointerOperand()) &&
                 asksIfPastEnd(branch->getCondition(), *cast<User>(cut.getValueOperand()))
             ? branch
             : nullptr;
}

void markIfCut(StoreInst& cut) {
  BranchInst* branch = branchThatCuts(cut);
  if (branch == nullptr) return;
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

bool cutsStep(FCmpInst& test) {
  return any_of(test.users(), [](User* each) {
    if (auto* choice = dyn_cast<SelectInst>(each)) {
      Value* a = choice->getTrueValue();
      Value* b = choice->getFalseValue();
      return scaleIfCut(*choice, a, b) != nullptr || scaleIfCut(*choice, b, a) != nullptr;
    }
    return isa<BranchInst>(each) &&
           any_of(successors(cast<BranchInst>(each)), [&](BasicBlock* block) {
             return any_of(*block, [&](Instruction& step) {
               return isa<StoreInst>(step) && branchThatCuts(cast<StoreInst>(step)) == each;
             });
           });
  });
}

void followCutSteps(Function& copy) {
  for (Instruction* step : all<Instruction>(copy)) {
    if (auto* store = dyn_cast<StoreInst>(step)) {
      markIfCut(*store);
    } else if (step->getType()->isFloatingPointTy() && (isa<SelectInst>(step) || isLeast(*step))) {
      followIfCut(*step);
    }
  }
}

}  // namespace revenant::transform
