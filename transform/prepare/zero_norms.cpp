#include "prepare/zero_norms.hpp"

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

bool mayTestZeroNorm(const BoundTest& test, const DominatorTree& dominators,
                     const LoopInfo& loops) {
  // A larger bound may leave a flat part of a field alone, where its normal has no limit.
  constexpr double kLargestBound = 1e-30;
  if (!isAtMost(*test.bound, kLargestBound).value_or(false) ||
      cast<ConstantFP>(test.bound)->isNegative() || isSettled(*test.comparison) ||
      isa<UnreachableInst>(test.favoured->getTerminator()))
    return false;
  const Loop* around = loops.getLoopFor(test.branch->getParent());
  const auto& beside = around != nullptr ? around->getSubLoops() : loops.getTopLevelLoops();
  return any_of(beside, [&](const Loop* each) { return test.guards(*each, dominators, loops); });
}

void markZeroNorms(Function& copy) {
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  if (loops.empty()) return;
  for (const BoundTest& test : findBoundTests(copy, dominators)) {
    if (!mayTestZeroNorm(test, dominators, loops)) continue;
    const std::optional<Measure> measure = Measure::of(*test.size, nullptr);
    // A patch's trial can move a few numbers that are at hand.
    if (!measure || none_of(measure->steps(), IsaPred<PHINode>)) continue;
    settle(*test.comparison);
    IRBuilder<> builder(test.comparison);
    builder.SetCurrentDebugLocation(lineOf(*test.comparison));
    Value* isZero = builder.CreateFCmpOEQ(test.size, Constant::getNullValue(test.size->getType()));
    markShortcut(builder,
                 measure->emitSample(builder, loops, loops.getLoopFor(builder.GetInsertBlock())),
                 isZero, ShortcutKind::AllZero);
  }
}

}  // namespace revenant::transform
