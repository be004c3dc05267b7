#include "prepare/third_cases.hpp"

#include <llvm/ADT/DepthFirstIterator.h>

#include "prepare/bound_tests.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// A branch on the order of a number and a constant.
struct Split {
  Value* edge;
  BasicBlockEdge withTie;
  bool isTieAbove;
};

SmallVector<Split> splitsOf(Value& number) {
  SmallVector<Split> splits;
  for (User* user : number.users()) {
    auto* test = dyn_cast<FCmpInst>(user);
    if (test == nullptr || !isa<ConstantFP>(test->getOperand(1))) continue;
    const auto holds = [&](unsigned where) { return (test->getPredicate() & where) != 0; };
    if (holds(FCmpInst::FCMP_OGT) == holds(FCmpInst::FCMP_OLT)) continue;
    for (User* each : test->users()) {
      const auto* branch = dyn_cast<BranchInst>(each);
      if (branch == nullptr) continue;
      splits.push_back(
          {test->getOperand(1),
           {branch->getParent(), branch->getSuccessor(holds(FCmpInst::FCMP_OEQ) ? 0 : 1)},
           holds(FCmpInst::FCMP_OEQ) == holds(FCmpInst::FCMP_OGT)});
    }
  }
  return splits;
}

bool isUsedAfter(const Value& number, const BasicBlock& first) {
  const auto later = to_vector(depth_first(&first));
  return any_of(number.users(), [&](const User* each) {
    return !isa<FCmpInst>(each) && is_contained(later, cast<Instruction>(each)->getParent());
  });
}

}  // namespace

void markThirdCases(Function& copy, const DominatorTree& dominators) {
  for (CallBase* call : all<CallBase>(copy)) {
    if (effectOf(*call).kind != Effect::Body || !isWatched(call->getDebugLoc())) continue;
    for (const auto [number, parameter] : zip(call->args(), call->getCalledFunction()->args())) {
      if (!number->getType()->isFloatingPointTy() || isa<Constant>(number)) continue;
      for (const Split& inner : splitsOf(parameter)) {
        const auto leavesOnlyTie = [&, use = &number](const Split& outer) {
          return outer.edge == inner.edge && outer.isTieAbove != inner.isTieAbove &&
                 dominators.dominates(outer.withTie, *use);
        };
        if (none_of(splitsOf(*number), leavesOnlyTie) ||
            isUsedAfter(parameter, *inner.withTie.getEnd()))
          continue;
        IRBuilder<> builder(call);
        markShortcut(builder, number, builder.CreateFCmpOEQ(number, inner.edge),
                     ShortcutKind::Patch);
      }
    }
  }
}

}  // namespace revenant::transform
