#include "prepare/cut_steps.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/clocks.hpp"
#include "prepare/kink.hpp"
#include "prepare/levels.hpp"
#include "prepare/orderings.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A choice between a step that is cut and a full one, or between the times after them.
struct Cut {
  Value *cut, *full;
  // What the rounding of the steps' sum goes by.
  Value* scale;
  // A full step's. It is `full`, unless the choice is of times.
  Value* length;
  // The clock may then stop just short of the end, or on it, and leave a *sliver* of a step.
  bool ignoresCut = false;
};

// A stock that is only drawn on, or a sum that is only capped, has no test.
bool isTested(const Value* clock, const Value& choice) {
  return any_of(clock->users(), [&](const User* each) {
    return isa<FCmpInst>(each) && !is_contained(each->users(), &choice);
  });
}

// Whether it compares `time + step` with the end, or the step with the rest.
bool asksIfPastEnd(Value* condition, Value* rest) {
  auto* comparison = dyn_cast<FCmpInst>(condition);
  if (comparison == nullptr || comparison->isEquality() ||
      all_of(comparison->operand_values(), IsaPred<Constant>))
    return false;
  const std::optional<Rest> parts = Rest::at(rest);
  const auto isTime = [&](const Value* each) { return isSpelledAlike(each, parts->clock); };
  const auto asks = [&](const Value* side, Value* other) {
    if (isSpelledAlike(side, rest)) return !match(other, m_AnyZeroFP());
    if (!parts) return isClock(side) && stepTo(other) != nullptr;
    if (!isSpelledAlike(side, parts->end) || stepTo(other) == nullptr) return false;
    return parts->clock == nullptr || isWholeSteps(parts->clock) || any_of(termsOf(*other), isTime);
  };
  const Edge edge = edgeWithoutMargin(*comparison);
  return asks(edge.a, edge.b) || asks(edge.b, edge.a);
}

// Otherwise the end is a level whose kinks must all take one side (clamps.hpp).
bool hasNoOtherKink(const Value* end, Instruction& choice) {
  const auto isMadeFrom = [](Instruction& step, Value* source) {
    return sliceOf(&step, formulaOf).contains(source);
  };
  return none_of(instructions(*choice.getFunction()), [&](Instruction& step) {
    return step.getType() == choice.getType() &&
           (isa<SelectInst>(step) || isLargestOrLeast(step)) &&
           any_of(dataOf(step), [&](Value* arm) { return riseWith(end, arm) != 0; }) &&
           !isMadeFrom(step, &choice) && !isMadeFrom(choice, &step);
  });
}

// `step` is the length that the choice comes to.
std::optional<Cut> ifOfClock(Cut cut, Instruction& choice, const Value& step, Value* clock) {
  cut.ignoresCut = ignoresStep(clock, choice);
  return (cut.ignoresCut ? takesSteps(clock) && hasNoOtherKink(cut.scale, choice)
                         : advancesClock(step))
             ? std::optional(cut)
             : std::nullopt;
}

// As in `t = min(t + h, end)` and `step = min(t + h, end) - t`.
std::optional<Cut> cutOfNextTime(Instruction& choice, Value* end, Value* next) {
  Cut cut{end, next, end, stepTo(next)};
  if (cut.length == nullptr) return std::nullopt;
  for (Value* time : termsOf(*next)) {
    if (isa<PHINode>(time) && is_contained(cast<PHINode>(time)->incoming_values(), &choice))
      return isTested(&choice, choice) || isTested(time, choice) ? std::optional(cut)
                                                                 : std::nullopt;
  }
  for (User* step : choice.users()) {
    const std::optional<Rest> rest = Rest::at(step);
    if (!rest || rest->end != &choice) continue;
    const auto isTime = [&](const Value* each) { return isSpelledAlike(each, rest->clock); };
    if (rest->clock == nullptr || isWholeSteps(rest->clock) || any_of(termsOf(*next), isTime))
      return ifOfClock(cut, choice, *step, rest->clock);
  }
  return std::nullopt;
}

// If `cut` is the arm that cuts a step.
std::optional<Cut> cutOf(Instruction& choice, Value* cut, Value* full) {
  if (match(full, m_AnyZeroFP())) return std::nullopt;
  const bool isOfLeast = isLeast(choice);
  Value* rest = withoutFloor(cut);
  if (isOfLeast || asksIfPastEnd(choice.getOperand(0), rest)) {
    if (const std::optional<Rest> parts = Rest::at(rest))
      return ifOfClock({cut, full, parts->end, full}, choice, choice, parts->clock);
    if (Value* end = endOfCarriedRest(rest)) {
      if (std::optional<Cut> found = ifOfClock({cut, full, end, full}, choice, choice, rest)) {
        found->scale = full;
        return found;
      }
    }
  }
  if (!isOfLeast) return std::nullopt;
  // As in `left -= min(longest, left)`.
  for (const User* left : choice.users()) {
    if (isClock(cut) && Operator::getOpcode(left) == Instruction::FSub &&
        isSpelledAlike(left->getOperand(0), cut) &&
        (isTested(left, choice) || isTested(cut, choice)))
      return Cut{cut, full, full, full};
  }
  return cutOfNextTime(choice, cut, full);
}

std::optional<Cut> cutOf(Instruction& choice) {
  const SmallVector<Value*> arms = dataOf(choice);
  const std::optional<Cut> cut = cutOf(choice, arms[0], arms[1]);
  return cut ? cut : cutOf(choice, arms[1], arms[0]);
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

// `loop` is needed where the clock ignores the cut.
void follow(Instruction& choice, const Cut& step, const Loop* loop) {
  IRBuilder<> builder(choice.getNextNode());
  builder.SetCurrentDebugLocation(choice.getDebugLoc());
  Type* type = choice.getType();
  Value* zero = ConstantFP::getZero(type);
  // A short step far from zero may be all within the end's rounding.
  const auto emitIsEnd = [&](Value* point) {
    Value* gap = builder.CreateFSub(step.cut, point);
    return builder.CreateAnd(emitLands(builder, gap, step.scale),
                             emitIsWithin(builder, gap, 1e-3, step.length));
  };
  Value* isTie = emitIsEnd(step.full);
  Value* slope = step.cut;
  if (step.ignoresCut) {
    const auto exchange = [&](Value* now) {
      AllocaInst* slot = newSlotFor(*loop, now->getType());
      Value* before = builder.CreateLoad(now->getType(), slot);
      builder.CreateStore(now, slot);
      return before;
    };
    Value* start = step.length == step.full ? zero : exchange(step.full);
    // The step that landed has the end's slope already.
    Value* hasLanded = exchange(isTie);
    Value* isSliver = builder.CreateAnd(hasLanded, emitIsEnd(start));
    isTie = builder.CreateOr(isTie, isSliver);
    slope = builder.CreateSelect(isSliver, start, slope);
  }
  replaceSlope(builder, choice, isTie, {ConstantFP::get(type, 1), slope, zero, zero});
}

// The branch that leads to a store of the rest, if it asks whether the step would pass the end.
BranchInst* branchThatCuts(StoreInst& cut) {
  BasicBlock* before = cut.getParent()->getSinglePredecessor();
  auto* branch = before != nullptr ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  return branch != nullptr && branch->isConditional() && Rest::at(cut.getValueOperand()) &&
                 !isIndexed(cut.getPointerOperand()) &&
                 asksIfPastEnd(branch->getCondition(), cut.getValueOperand())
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
    if (auto* choice = dyn_cast<SelectInst>(each)) return cutOf(*choice).has_value();
    return isa<BranchInst>(each) &&
           any_of(successors(cast<BranchInst>(each)), [&](BasicBlock* block) {
             return any_of(*block, [&](Instruction& step) {
               return isa<StoreInst>(step) && branchThatCuts(cast<StoreInst>(step)) == each;
             });
           });
  });
}

void followCutSteps(Function& copy) {
  if (none_of(instructions(copy),
              [](Instruction& each) { return isa<FCmpInst>(each) || isLeast(each); }))
    return;
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  // All are found before any is rewritten.
  SmallVector<std::pair<Instruction*, Cut>> cuts;
  for (Instruction* step : all<Instruction>(copy)) {
    if (auto* store = dyn_cast<StoreInst>(step)) {
      markIfCut(*store);
    } else if (step->getType()->isFloatingPointTy() && (isa<SelectInst>(step) || isLeast(*step))) {
      const std::optional<Cut> cut = cutOf(*step);
      if (cut && (!cut->ignoresCut || loops.getLoopFor(step->getParent()) != nullptr))
        cuts.emplace_back(step, *cut);
    }
  }
  for (const auto& [choice, cut] : cuts)
    follow(*choice, cut, loops.getLoopFor(choice->getParent()));
  if (!cuts.empty()) promoteSlots(copy);
}

}  // namespace revenant::transform
