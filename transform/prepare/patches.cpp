#include "prepare/patches.hpp"

#include <llvm/Analysis/PostDominators.h>

#include "prepare/patch_sides.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

constexpr std::size_t kMostBlocks = 16;

// The blocks from `first` up to `join`, each after all that lead to it. Empty if they loop, or do
// not just branch.
SetVector<BasicBlock*> regionBetween(BasicBlock& first, const BasicBlock* join) {
  SetVector<BasicBlock*> reached;
  reached.insert(&first);
  for (BasicBlock* block : growing(reached)) {
    if (reached.size() > kMostBlocks || !isa<BranchInst>(block->getTerminator())) return {};
    for (BasicBlock* next : successors(block)) {
      if (next == &first && next != join) return {};
      if (next != join) reached.insert(next);
    }
  }
  SetVector<BasicBlock*> ordered;
  ordered.insert(&first);
  while (ordered.size() < reached.size()) {
    const auto isWaiting = [&](BasicBlock* each) {
      return reached.contains(each) && !ordered.contains(each);
    };
    const auto* ready = find_if(reached, [&](BasicBlock* each) {
      return isWaiting(each) && none_of(predecessors(each), isWaiting);
    });
    if (ready == reached.end()) return {};
    ordered.insert(*ready);
  }
  return ordered;
}

std::optional<Patch> patchOfBranch(const ZeroTest& test, BranchInst& branch,
                                   DominatorTree& dominators, LoopInfo& loops) {
  BasicBlock& first = *branch.getParent();
  const PostDominatorTree joins(*first.getParent());
  BasicBlock* join = joins.getNode(&first)->getIDom()->getBlock();
  if (join == nullptr || dominators.dominates(join, &first) || regionBetween(first, join).empty())
    return std::nullopt;
  BasicBlock* edge = SplitEdge(&first, branch.getSuccessor(test.equalSide()), &dominators, &loops);
  Patch patch{&test, regionBetween(first, join), edge->getTerminator(), {}};
  for (PHINode& phi : join->phis()) {
    if (phi.getType()->isFloatingPointTy()) patch.results.push_back(&phi);
  }
  for (BasicBlock* block : drop_begin(patch.region)) {
    for (Instruction& step : *block) {
      if (isa<StoreInst>(step) && getLoadStoreType(&step)->isFloatingPointTy())
        patch.results.push_back(&step);
    }
  }
  return patch;
}

}  // namespace

void markPatch(const ZeroTest& test, Instruction& decision, DominatorTree& dominators,
               LoopInfo& loops) {
  std::optional<Patch> patch;
  if (auto* branch = dyn_cast<BranchInst>(&decision)) {
    patch = patchOfBranch(test, *branch, dominators, loops);
  } else if (isa<SelectInst>(decision) && decision.getType()->isFloatingPointTy()) {
    patch = Patch{&test, {}, &decision, {&decision}};
  }
  if (!patch) return;
  IRBuilder<> builder(patch->place);
  builder.SetCurrentDebugLocation(test.comparison->getDebugLoc());
  Value* isEqual = test.emitIsEqual(builder);
  Value* a = test.a;
  Value* b = test.b;
  Value* zero = ConstantFP::getZero(a->getType());

  // A norm has no slope at zero, but what it is made of has.
  for (Value* each : test.components) {
    if (Value* parts = emitSidesPart(*patch, *each, zero, isEqual, dominators))
      markShortcut(builder, each, parts, ShortcutKind::Patch);
  }
  if (!test.components.empty()) return;
  // The formula may use the terms of a difference, and not only the difference.
  const SmallVector<Value*> terms = isa<Constant>(b) ? termsOf(*a) : SmallVector<Value*>{a, b};
  const auto* variable = find_if(terms, [](Value* each) { return !isa<Constant>(each); });
  Value* parts = variable != terms.end()
                     ? emitSidesPart(*patch, **variable, *variable, isEqual, dominators)
                     : emitSidesPart(*patch, *a, b, isEqual, dominators);
  if (parts == nullptr) return;
  for (Value* term : terms) markShortcut(builder, term, builder.getFalse(), ShortcutKind::Patch);
  markShortcut(builder, isa<Constant>(b) ? a : builder.CreateFSub(a, b), parts,
               ShortcutKind::Patch);
}

}  // namespace revenant::transform
