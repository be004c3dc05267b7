#include "prepare/spreads.hpp"

#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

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

}  // namespace

SmallVector<ZeroTest, 0> findSpreads(Function& copy, DominatorTree& dominators) {
  constexpr std::size_t kMostContests = 32;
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
