#include "prepare/series.hpp"

#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/convergence.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A loose tolerance ends a series near such a point too.
constexpr double kVanished = 1e-6;

// Whether it is made of fixed numbers and the count of passes, by sums.
bool goesWithCount(Value* number, const Loop& loop, unsigned depth = 0) {
  constexpr unsigned kDeepest = 4;
  if (loop.isLoopInvariant(number) || isa<SIToFPInst, UIToFPInst>(number)) return true;
  auto* step = cast<Instruction>(number);
  if (isVariable(step, loop)) {
    Value* next = cast<PHINode>(step)->getIncomingValueForBlock(loop.getLoopLatch());
    return match(next, m_FAdd(m_Specific(step), m_Constant()));
  }
  if (isa<SelectInst, PHINode>(step)) {
    return depth < kDeepest && any_of(
                                   dataOf(*step),
                                   [&](Value* arm) {
                                     return !isa<CastInst>(arm) &&
                                            goesWithCount(arm, loop, depth + 1);
                                   });
  }
  // A member is read anew on each pass.
  if (isa<LoadInst>(step)) return loop.isLoopInvariant(step->getOperand(0));
  const bool isSum =
      is_contained<unsigned>({Instruction::FAdd, Instruction::FSub}, step->getOpcode()) ||
      (isMultiplyAdd(*step) && isa<Constant>(step->getOperand(1)));
  return isSum && depth < kDeepest &&
         all_of(
             step->operand_values(),
             [&](Value* term) {
               return !term->getType()->isFloatingPointTy() || goesWithCount(term, loop, depth + 1);
             });
}

// Without it, the loads may be of what a callee has just written.
bool hasCount(Value* factor, const Loop& loop) {
  const auto terms = sliceOf(factor, [&](Instruction& step) {
    return loop.contains(&step) && !isa<LoadInst>(step) && !isVariable(&step, loop)
               ? dataOf(step)
               : SmallVector<Value*>();
  });
  return any_of(terms, [&](Value* each) {
    return !loop.isLoopInvariant(each) &&
           (isa<SIToFPInst, UIToFPInst>(each) || isVariable(each, loop));
  });
}

// Those of the pass that ends at the comparison.
SetVector<Value*> factorsOf(FCmpInst& comparison, const Loop& loop) {
  SetVector<Value*> factors;
  const auto sources = sliceOf(&comparison, [&](Instruction& step) -> SmallVector<Value*> {
    if (!loop.contains(&step) || isVariable(&step, loop) || isa<LoadInst>(step)) return {};
    const bool isProduct = step.getOpcode() == Instruction::FMul || isMultiplyAdd(step);
    const unsigned count = isProduct ? 2 : (step.getOpcode() == Instruction::FDiv ? 1 : 0);
    for (Value* factor : make_range(step.value_op_begin(), step.value_op_begin() + count)) {
      if (!isa<CastInst>(factor) && goesWithCount(factor, loop) && hasCount(factor, loop))
        factors.insert(factor);
    }
    return dataOf(step);
  });
  // Only a recurrence hands the zero on.
  const bool recurs = any_of(sources, [&](Value* each) {
    return isVariable(each, loop) && each->getType()->isFloatingPointTy() &&
           !goesWithCount(each, loop);
  });
  return recurs ? factors : SetVector<Value*>();
}

// Odd and even terms may have factors of their own. This is 1 in a pass without it.
Value* emitOfThisPass(IRBuilderBase& builder, Instruction& factor, const Loop& loop,
                      const DominatorTree& dominators) {
  if (dominators.dominates(&factor, &*builder.GetInsertPoint())) return &factor;
  SSAUpdater values;
  values.Initialize(factor.getType(), "");
  values.AddAvailableValue(loop.getHeader(), ConstantFP::get(factor.getType(), 1));
  values.AddAvailableValue(factor.getParent(), &factor);
  return values.GetValueAtEndOfBlock(builder.GetInsertBlock());
}

}  // namespace

void markSeriesEnds(Function& copy) {
  const SmallVector<FCmpInst*> comparisons = all<FCmpInst>(copy);
  if (comparisons.empty()) return;
  DominatorTree dominators(copy);
  LoopInfo loops(dominators);
  for (FCmpInst* comparison : comparisons) {
    const Loop* loop = loops.getLoopFor(comparison->getParent());
    if (loop == nullptr || loop->getLoopLatch() == nullptr || !mayTestBound(*comparison)) continue;
    const SetVector<Value*> factors = factorsOf(*comparison, *loop);
    if (factors.empty()) continue;
    for (const Steered& steered : branchesOn(*comparison, true, dominators)) {
      if (!loop->contains(steered.branch) ||
          loop->contains(steered.favoured) == loop->contains(steered.other))
        continue;
      BasicBlock* way =
          SplitBlockPredecessors(steered.leaves(*loop) ? steered.favoured : steered.other,
                                 steered.branch->getParent(), "", &dominators, &loops);
      IRBuilder<> builder(way->getTerminator());
      builder.SetCurrentDebugLocation(lineOf(*comparison));
      for (Value* each : factors) {
        Value* factor = emitOfThisPass(builder, *cast<Instruction>(each), *loop, dominators);
        Value* hasVanished =
            builder.CreateFCmpOLE(builder.CreateUnaryIntrinsic(Intrinsic::fabs, factor),
                                  ConstantFP::get(factor->getType(), kVanished));
        tieToIteration(markShortcut(builder, factor, hasVanished, ShortcutKind::Series), *loop);
      }
      break;
    }
  }
}

}  // namespace revenant::transform
