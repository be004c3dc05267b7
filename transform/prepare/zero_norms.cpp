#include "prepare/zero_norms.hpp"

#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/work.hpp"
#include "prepare/zero_tests.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

bool isBoundedBy(const BoundTest& test, double largest) {
  return isAtMost(*test.bound, largest).value_or(false) &&
         !cast<ConstantFP>(test.bound)->isNegative() && !isSettled(*test.comparison) &&
         !isa<UnreachableInst>(test.favoured->getTerminator());
}

// As where a cache compares its last point. The bound may be relative.
bool isOfTinyBound(const BoundTest& test) {
  BoundTest share = test;
  share.bound = factorOf(test.bound);
  return isBoundedBy(share, largestTolerance(*test.bound->getType()));
}

bool mayTestDistance(const BoundTest& test, const LoopInfo& loops) {
  const Loop* around = loops.getLoopFor(test.branch->getParent());
  return isOfTinyBound(test) && (around == nullptr || !test.leaves(*around));
}

bool isDistance(const Measure& measure) {
  using namespace PatternMatch;
  return all_of(measure.components(), [](Value* each) {
    return match(each, m_FSub(m_Value(), m_Value())) &&
           any_of(cast<User>(each)->operand_values(), IsaPred<LoadInst>);
  });
}

// As where a matrix loses its last row, once that is as good as zero.
bool deflates(const BoundTest& test) {
  using namespace PatternMatch;
  const BasicBlock* from = test.branch->getParent();
  const BasicBlock* join = test.favoured;
  if (join->getSinglePredecessor() != nullptr)
    from = std::exchange(join, join->getSingleSuccessor());
  const auto isCounted = [&](const PHINode& size) {
    Value* next = size.getIncomingValueForBlock(from);
    return match(next, m_Add(m_Value(), m_CombineOr(m_One(), m_AllOnes()))) &&
           is_contained(size.incoming_values(), cast<User>(next)->getOperand(0)) &&
           any_of(size.users(), IsaPred<ICmpInst>);
  };
  return isOfTinyBound(test) && join != nullptr && any_of(join->phis(), isCounted);
}

bool guardsLoop(const BoundTest& test, const DominatorTree& dominators, const LoopInfo& loops) {
  // A larger bound may leave a flat part of a field alone, where its normal has no limit.
  constexpr double kLargestBound = 1e-30;
  if (!isBoundedBy(test, kLargestBound)) return false;
  const Loop* around = loops.getLoopFor(test.branch->getParent());
  const auto& beside = around != nullptr ? around->getSubLoops() : loops.getTopLevelLoops();
  return any_of(beside, [&](const Loop* each) { return test.guards(*each, dominators, loops); });
}

// However it scales its terms, as BLAS's does.
bool endsInRoot(Value* size, unsigned depth = 6) {
  auto* step = dyn_cast<Instruction>(size);
  if (step == nullptr || depth == 0) return false;
  if (isLibm(step, "sqrt") || isLibm(step, "hypot")) return true;
  SmallVector<Value*> sources;
  if (isa<PHINode, SelectInst>(step) || step->getOpcode() == Instruction::FMul)
    sources = dataOf(*step);
  if (auto* call = dyn_cast<CallBase>(step); call && effectOf(*call).kind == Effect::Body) {
    for (ReturnInst* exit : all<ReturnInst>(*call->getCalledFunction()))
      sources.push_back(exit->getReturnValue());
  }
  return any_of(sources, [&](Value* each) { return endsInRoot(each, depth - 1); });
}

// As in `norm <= epsilon * largest`. One that is no measure is judged by its own slope.
void markIfOfRank(const BoundTest& test, const std::optional<Measure>& measure,
                  const LoopInfo& loops) {
  if (factorOf(test.bound) == test.bound || !endsInRoot(test.size) ||
      ZeroTest::of(*test.comparison))
    return;
  ZeroTest ofNorm{test.comparison, test.size, Constant::getNullValue(test.size->getType()),
                  test.holdsIfSmall, factorOf(test.bound)};
  ofNorm.bound = test.bound;
  IRBuilder<> builder(test.comparison->getNextNode());
  builder.SetCurrentDebugLocation(lineOf(*test.comparison));
  Value* sample = measure.value_or(Measure::opaque(*test.size))
                      .emitSample(builder, loops, loops.getLoopFor(builder.GetInsertBlock()));
  markResidue(builder, sample, ofNorm.emitResidueAllowance(builder), builder.getTrue());
}

}  // namespace

bool mayTestZeroNorm(const BoundTest& test, const DominatorTree& dominators,
                     const LoopInfo& loops) {
  return guardsLoop(test, dominators, loops) || mayTestDistance(test, loops);
}

void markZeroNorms(Function& copy) {
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  for (const BoundTest& test : findBoundTests(copy, dominators)) {
    if (!mayTestZeroNorm(test, dominators, loops)) continue;
    const std::optional<Measure> measure = Measure::of(*test.size, nullptr);
    if (mayTestDistance(test, loops) && !(measure && (deflates(test) || isDistance(*measure))))
      markIfOfRank(test, measure, loops);
    // A patch's trial can move a few numbers that are at hand.
    if (!measure || (none_of(measure->steps(), IsaPred<PHINode>) &&
                     measure->components().size() <= ZeroTest::kMostComponents))
      continue;
    const bool isOfKey = !guardsLoop(test, dominators, loops) && !deflates(test);
    if (isOfKey && !(isDistance(*measure) && decidesWork(*test.comparison, dominators))) continue;
    settle(*test.comparison);
    IRBuilder<> builder(test.comparison->getNextNode());
    builder.SetCurrentDebugLocation(lineOf(*test.comparison));
    // These say how large the noise in the slopes of the differences can be.
    for (Value* each : isOfKey ? measure->components() : SmallVector<Value*>()) {
      IRBuilder<> beside(cast<Instruction>(each));
      beside.SetCurrentDebugLocation(lineOf(*test.comparison));
      markShortcut(beside, cast<User>(each)->getOperand(0), beside.getFalse(), ShortcutKind::Key);
    }
    Value* isZero = builder.CreateFCmpOEQ(test.size, Constant::getNullValue(test.size->getType()));
    Value* sample = measure->emitSample(builder, loops, loops.getLoopFor(builder.GetInsertBlock()));
    markShortcut(builder, sample, isZero, isOfKey ? ShortcutKind::Key : ShortcutKind::AllZero);
    if (isOfKey || test.comparison->isEquality()) continue;
    const SmallVector<Value*> components = measure->components();
    ZeroTest ofNorm{test.comparison,
                    test.size,
                    Constant::getNullValue(test.size->getType()),
                    test.holdsIfSmall,
                    factorOf(test.bound),
                    {components.begin(), components.end()}};
    if (ofNorm.tolerance != test.bound) ofNorm.bound = test.bound;
    markResidue(builder, sample, ofNorm.emitResidueAllowance(builder), builder.getTrue());
  }
}

}  // namespace revenant::transform
