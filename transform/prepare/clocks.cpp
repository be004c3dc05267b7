#include "prepare/clocks.hpp"

#include <llvm/Analysis/CFG.h>

#include "prepare/choices.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A loop that may be skipped has converted it, or else gives zero.
bool isCount(const Value* number) {
  const auto* join = dyn_cast<PHINode>(number);
  return isa<SIToFPInst, UIToFPInst>(number) ||
         (join != nullptr &&
          all_of(join->incoming_values(), IsaPred<SIToFPInst, UIToFPInst, Constant>));
}

bool advancesClock(const Value& step, bool isChosen) {
  return any_of(step.users(), [&](const User* each) {
    if (Operator::getOpcode(each) == Instruction::FAdd)
      return any_of(each->operand_values(), isClock);
    // As where the direction of time decides between the least and the largest.
    if (isa<SelectInst>(each)) return !isChosen && advancesClock(*each, true);
    return isa<ReturnInst, PHINode>(each) ||
           (isa<StoreInst>(each) && !isIndexed(each->getOperand(1)));
  });
}

SmallVector<Value*> valuesGivenTo(Value* clock) {
  if (auto* variable = dyn_cast<PHINode>(clock)) {
    SmallVector<Value*> values;
    // It may be read again on only one branch.
    for (Value* each : variable->incoming_values())
      append_range(values,
                   isa<PHINode>(each) ? dataOf(*cast<PHINode>(each)) : SmallVector<Value*>{each});
    return values;
  }
  auto* time = dyn_cast<LoadInst>(clock);
  if (time == nullptr) return {};
  const Place place = placeOf(time->getPointerOperand(), *time);
  return map_to_vector(accessesOf<StoreInst>(*time->getFunction(), place, time->getType()),
                       [](StoreInst* each) { return each->getValueOperand(); });
}

bool isAddedTo(Value* next, const Value* clock) {
  return any_of(termsOf(*next), [&](Value* term) { return isSpelledAlike(term, clock); });
}

// Null unless `rest` is `end` less some time, which may be zero.
Value* timeOf(Value* rest, const Value* end) {
  if (rest == end) return Constant::getNullValue(rest->getType());
  Value* time = nullptr;
  return match(rest, m_FSub(m_Specific(end), m_Value(time))) ? time : nullptr;
}

void restateIfRest(PHINode& rest, const Loop& loop) {
  BasicBlock* before = nullptr;
  BasicBlock* latch = nullptr;
  Value* end = nullptr;
  Value* next = nullptr;
  if (!loop.getIncomingAndBackEdge(before, latch) ||
      !match(rest.getIncomingValueForBlock(latch), m_FSub(m_Value(end), m_Value(next))) ||
      !loop.isLoopInvariant(end))
    return;
  Value* start = timeOf(rest.getIncomingValueForBlock(before), end);
  if (start == nullptr) return;
  const auto variables = loop.getHeader()->phis();
  const auto found = find_if(variables, [&](const PHINode& each) {
    return each.getIncomingValueForBlock(before) == start &&
           each.getIncomingValueForBlock(latch) == next;
  });
  PHINode* clock = found != variables.end() ? &*found : nullptr;
  if (clock == nullptr) {
    clock = PHINode::Create(rest.getType(), 2, "", rest.getIterator());
    clock->addIncoming(start, before);
    clock->addIncoming(next, latch);
  }
  Instruction* restated =
      BinaryOperator::CreateFSub(end, clock, "", loop.getHeader()->getFirstInsertionPt());
  restated->setDebugLoc(cast<Instruction>(rest.getIncomingValueForBlock(latch))->getDebugLoc());
  replaceAndErase(rest, restated);
}

}  // namespace

bool isClock(const Value* number) {
  return isa<PHINode, Argument>(number) ||
         (isa<LoadInst>(number) && !isIndexed(getLoadStorePointerOperand(number)));
}

bool isWholeSteps(const Value* time) {
  const auto* product = dyn_cast<Instruction>(time);
  return product != nullptr &&
         (product->getOpcode() == Instruction::FMul || isMultiplyAdd(*product)) &&
         (isCount(product->getOperand(0)) || isCount(product->getOperand(1)));
}

std::optional<Rest> Rest::at(Value* number) {
  Value* end = nullptr;
  Value* a = nullptr;
  Value* b = nullptr;
  if (match(number, m_FSub(m_Value(end), m_Value(a))))
    return isClock(a) || isWholeSteps(a) ? std::optional(Rest{end, a}) : std::nullopt;
  if (!match(number, m_Intrinsic<Intrinsic::fmuladd>(m_Value(a), m_Value(b), m_Value(end))))
    return std::nullopt;
  const auto isNegated = [](Value*& factor) {
    return match(factor, m_FNeg(m_Value(factor))) ||
           (isa<ConstantFP>(factor) && cast<ConstantFP>(factor)->isNegative());
  };
  return isNegated(a) != isNegated(b) && (isCount(a) || isCount(b))
             ? std::optional(Rest{end, nullptr})
             : std::nullopt;
}

Value* endOfCarriedRest(Value* number) {
  if (!isa<PHINode>(number)) return nullptr;
  for (Value* next : cast<PHINode>(number)->incoming_values()) {
    Value* end = nullptr;
    Value* time = nullptr;
    if (match(next, m_FSub(m_Value(end), m_Value(time))) && end != number &&
        (isClock(time) || stepTo(time) != nullptr))
      return end;
  }
  return nullptr;
}

Value* stepTo(Value* time) {
  const auto* step = dyn_cast<Instruction>(time);
  if (isWholeSteps(time)) return step->getOperand(isCount(step->getOperand(0)) ? 1 : 0);
  if (Operator::getOpcode(time) != Instruction::FAdd) return nullptr;
  for (const unsigned k : {0, 1}) {
    const Value* term = step->getOperand(k);
    if (isa<PHINode>(term) || isWholeSteps(term)) return step->getOperand(1 - k);
  }
  return any_of(step->operand_values(), isClock) ? step->getOperand(1) : nullptr;
}

bool advancesClock(const Value& step) { return advancesClock(step, false); }

bool ignoresStep(Value* clock, Instruction& choice) {
  if (clock == nullptr || isWholeSteps(clock)) return true;
  if (isa<Argument>(clock) || any_of(choice.users(), IsaPred<StoreInst>)) return false;
  const SmallVector<Value*> values = valuesGivenTo(clock);
  if (sliceOf(values, dataOf).contains(&choice)) return false;
  if (isa<LoadInst>(clock))
    return any_of(values,
                  [&](Value* next) { return isAddedTo(next, clock) || isWholeSteps(next); });
  // Other code may have moved one that is read again.
  return none_of(values, [&](Value* next) {
    if (const std::optional<Rest> rest = Rest::at(next)) next = rest->clock;
    return isa_and_nonnull<LoadInst>(next) && isClock(next) &&
           isPotentiallyReachable(&choice, cast<Instruction>(next));
  });
}

bool takesSteps(Value* clock) {
  return clock == nullptr || isWholeSteps(clock) || any_of(valuesGivenTo(clock), [](Value* next) {
           return stepTo(next) != nullptr || Rest::at(next);
         });
}

void restateRests(Function& copy) {
  if (none_of(instructions(copy), IsaPred<FCmpInst>)) return;
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  for (PHINode* variable : all<PHINode>(copy)) {
    if (loops.isLoopHeader(variable->getParent()))
      restateIfRest(*variable, *loops.getLoopFor(variable->getParent()));
  }
}

}  // namespace revenant::transform
