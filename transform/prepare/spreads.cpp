#include "prepare/spreads.hpp"

#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/guards.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr std::size_t kMostContests = 32;

// The steps that weigh two numbers on the way to a largest or least one, or to its address.
SmallVector<Instruction*> contestsFor(Value* extreme, const DominatorTree& dominators) {
  SetVector<Instruction*> contests;
  sliceOf(extreme, [&](Instruction& step) -> SmallVector<Value*> {
    if (isa<LoadInst>(step)) return dataOf(step);
    const bool choosesPlace = isa<SelectInst, PHINode>(step) && step.getType()->isPointerTy();
    if (!choosesPlace && !isLargestOrLeast(step))
      return isa<PHINode>(step) ? dataOf(step) : SmallVector<Value*>();
    if (isa<CallBase>(step)) contests.insert(&step);
    for (Value* condition : conditionsOf(step, dominators)) {
      if (isa<FCmpInst>(condition)) contests.insert(cast<Instruction>(condition));
    }
    return dataOf(step);
  });
  return to_vector(contests);
}

// The ends of an overlap are a largest and a least number too, but of different ones.
bool areOfSameNumbers(ArrayRef<Instruction*> some, ArrayRef<Instruction*> others) {
  const auto areOne = [](Value* a, Value* b) {
    if (isa<Constant>(a)) return false;
    if (isSpelledAlike(a, b)) return true;
    const Value* first = getLoadStorePointerOperand(a);
    const Value* second = getLoadStorePointerOperand(b);
    return isa_and_nonnull<PHINode>(first) && isa_and_nonnull<PHINode>(second) &&
           objectsOf(first) == objectsOf(second);
  };
  return any_of(some, [&](Instruction* one) {
    return any_of(others, [&](Instruction* other) {
      return any_of(ArrayRef{0, 1}, [&](int k) {
        return areOne(one->getOperand(k), other->getOperand(0)) ||
               areOne(one->getOperand(k), other->getOperand(1));
      });
    });
  });
}

// With the two ends as its numbers.
std::optional<ZeroTest> asTestOfEnds(FCmpInst& comparison) {
  ZeroTest test{&comparison, comparison.getOperand(0), comparison.getOperand(1),
                (comparison.getPredicate() & FCmpInst::FCMP_OEQ) != 0};
  for (const unsigned k : {0, 1}) {
    Value* gap = comparison.getOperand(k);
    Value* bound = comparison.getOperand(1 - k);
    if (!match(gap, m_FSub(m_Value(), m_Value())) ||
        !mayBeTolerance(factorOf(bound), gap, largestTolerance(*gap->getType())))
      continue;
    test.a = cast<User>(gap)->getOperand(0);
    test.b = cast<User>(gap)->getOperand(1);
    if (match(bound, m_AnyZeroFP())) break;
    test.tolerance = factorOf(bound);
    test.holdsIfEqual =
        (comparison.getPredicate() & (k == 0 ? FCmpInst::FCMP_OLT : FCmpInst::FCMP_OGT)) != 0;
  }
  return test.a->getType()->isFloatingPointTy() ? std::optional(test) : std::nullopt;
}

// Where all are equal, every contest is a tie. Its gap has a slope unless the two move together.
Value* emitGaps(FCmpInst& test, ArrayRef<Instruction*> contests, DominatorTree& dominators) {
  // So that the slopes of neighbours do not cancel.
  constexpr double kWeightOfEarlier = 0.9999;
  Type* type = test.getOperand(0)->getType();
  Constant* zero = ConstantFP::getZero(type);
  AllocaInst* sum = newSlot(*test.getFunction(), type);
  IRBuilder<> builder(sum->getNextNode());
  builder.CreateStore(zero, sum);
  for (Instruction* contest : contests) {
    builder.SetInsertPoint(contest);
    Value* a = contest->getOperand(0);
    Value* b = contest->getOperand(1);
    if (a->getType() != type) continue;
    Value* gap = builder.CreateSelect(builder.CreateFCmpOEQ(a, b), builder.CreateFSub(a, b), zero);
    Value* earlier =
        builder.CreateFMul(builder.CreateLoad(type, sum), ConstantFP::get(type, kWeightOfEarlier));
    builder.CreateStore(builder.CreateFAdd(earlier, gap), sum);
  }
  builder.SetInsertPoint(&test);
  const WeakTrackingVH gaps = builder.CreateLoad(type, sum);
  builder.CreateStore(zero, sum);
  PromoteMemToReg(sum, dominators);
  return gaps;
}

// The gap that it is a multiple of, but for a floor. Null if there is none.
Instruction* gapIn(Value* divisor) {
  if (auto* step = dyn_cast<Instruction>(divisor)) {
    const Floors floors = floorsOf(*step, largestTolerance(*step->getType()));
    if (!floors.empty() && isa<Constant>(floors.front().second)) divisor = floors.front().first;
  }
  divisor = withoutFactor(divisor);
  return isGap(divisor) ? cast<Instruction>(divisor) : nullptr;
}

// It is that of two numbers other than the ends, or of two of their shares.
bool isAcrossSpread(Instruction& quotient, const Instruction& spread,
                    ArrayRef<Instruction*> contests) {
  const auto isInside = [&](Value* number) {
    return !is_contained(spread.operand_values(), number) &&
           any_of(contests, [&](Instruction* each) {
             return isSpelledAlike(each->getOperand(0), number) ||
                    isSpelledAlike(each->getOperand(1), number);
           });
  };
  Value* numerator = withoutFactor(quotient.getOperand(0));
  if (!isGap(numerator)) return false;
  const auto share = m_FDiv(m_Value(), m_Specific(quotient.getOperand(1)));
  // A sensor of shocks has such a quotient too, but no sectors.
  const bool hasSectors = count_if(quotient.getOperand(1)->users(),
                                   [&](User* each) { return match(each, share); }) > 1 ||
                          any_of(quotient.users(), [](User* each) {
                            return match(each, m_FAdd(m_Value(), m_Value()));
                          });
  return (hasSectors && all_of(cast<User>(numerator)->operand_values(), isInside)) ||
         any_of(quotient.users(), [&](User* each) { return match(each, m_FSub(share, share)); });
}

}  // namespace

bool isSpread(const Instruction& gap, const DominatorTree& dominators) {
  const auto ofFirst = contestsFor(gap.getOperand(0), dominators);
  const auto ofSecond = contestsFor(gap.getOperand(1), dominators);
  return ofFirst.size() <= kMostContests && ofSecond.size() <= kMostContests &&
         areOfSameNumbers(ofFirst, ofSecond);
}

SmallVector<Instruction*> findContestsOfHues(Function& copy, const DominatorTree& dominators) {
  constexpr std::size_t kContestsOfThree = 4;
  SetVector<Instruction*> found;
  for (Instruction& step : instructions(copy)) {
    Instruction* spread =
        step.getOpcode() == Instruction::FDiv ? gapIn(step.getOperand(1)) : nullptr;
    if (spread == nullptr) continue;
    const auto least = contestsFor(spread->getOperand(1), dominators);
    if (least.empty()) continue;
    SetVector<Instruction*> contests(least.begin(), least.end());
    for (Instruction* each : contestsFor(spread->getOperand(0), dominators)) contests.insert(each);
    if (contests.size() > 1 && contests.size() <= kContestsOfThree &&
        isAcrossSpread(step, *spread, contests.getArrayRef()))
      found.set_union(contests);
  }
  return to_vector(found);
}

void markContestOfHue(Instruction& contest) {
  IRBuilder<> builder(&contest);
  builder.SetCurrentDebugLocation(lineOf(contest));
  Value* a = contest.getOperand(0);
  Value* b = contest.getOperand(1);
  markShortcut(builder, builder.CreateFSub(a, b), builder.CreateFCmpOEQ(a, b), ShortcutKind::Hue);
}

SmallVector<ZeroTest, 0> findSpreads(Function& copy, DominatorTree& dominators) {
  SmallVector<ZeroTest, 0> spreads;
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    std::optional<ZeroTest> test = mayTestBound(*comparison) && !isSettled(*comparison)
                                       ? asTestOfEnds(*comparison)
                                       : std::nullopt;
    if (!test) continue;
    const auto ofFirst = contestsFor(test->a, dominators);
    const auto ofSecond = contestsFor(test->b, dominators);
    // A search compares what it has kept with the next number, and is itself a contest.
    if (ofFirst.size() > kMostContests || ofSecond.size() > kMostContests ||
        is_contained(ofFirst, comparison) || is_contained(ofSecond, comparison) ||
        !areOfSameNumbers(ofFirst, ofSecond))
      continue;
    test->components.insert(emitGaps(*comparison, ofSecond, dominators));
    spreads.push_back(*test);
  }
  return spreads;
}

}  // namespace revenant::transform
