#include "prepare/patches.hpp"

#include <llvm/Analysis/PostDominators.h>

#include "prepare/patch_sides.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr std::size_t kMostBlocks = 16;
constexpr std::size_t kMostComponents = 4;

// False unless the number is a sum of squares, or the root of one.
bool addComponents(Value* number, SetVector<Value*>& found) {
  Value* a = nullptr;
  Value* b = nullptr;
  const StringRef callee = calleeName(number);
  if (is_contained({"hypot", "hypotf"}, callee)) {
    found.insert(cast<CallBase>(number)->arg_begin(), cast<CallBase>(number)->arg_end());
    return true;
  }
  if (is_contained({"sqrt", "sqrtf"}, callee) || callee.starts_with("llvm.sqrt."))
    return addComponents(cast<CallBase>(number)->getArgOperand(0), found);
  if (match(number, m_FAdd(m_Value(a), m_Value(b))))
    return addComponents(a, found) && addComponents(b, found);
  if (!match(number, m_FMul(m_Value(a), m_Deferred(a))) &&
      !match(number, m_Intrinsic<Intrinsic::fmuladd>(m_Value(a), m_Deferred(a), m_Value(b))))
    return match(number, m_AnyZeroFP());
  found.insert(a);
  return found.size() <= kMostComponents && (b == nullptr || addComponents(b, found));
}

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

std::optional<Patch> patchOfBranch(FCmpInst& test, BranchInst& branch, unsigned special,
                                   DominatorTree& dominators) {
  BasicBlock& first = *branch.getParent();
  const PostDominatorTree joins(*test.getFunction());
  BasicBlock* join = joins.getNode(&first)->getIDom()->getBlock();
  if (join == nullptr || dominators.dominates(join, &first) || regionBetween(first, join).empty())
    return std::nullopt;
  BasicBlock* edge = SplitEdge(&first, branch.getSuccessor(special), &dominators);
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

void markPatch(FCmpInst& test, Instruction& decision, unsigned special, DominatorTree& dominators) {
  std::optional<Patch> patch;
  if (auto* branch = dyn_cast<BranchInst>(&decision)) {
    patch = patchOfBranch(test, *branch, special, dominators);
  } else if (isa<SelectInst>(decision) && decision.getType()->isFloatingPointTy()) {
    patch = Patch{&test, {}, &decision, {&decision}};
  }
  if (!patch) return;
  IRBuilder<> builder(patch->place);
  builder.SetCurrentDebugLocation(test.getDebugLoc());
  Value* isEqual = holdsIfEqual(test) ? &test : builder.CreateNot(&test);
  Value* a = test.getOperand(0);
  Value* b = test.getOperand(1);

  // A norm has no slope at zero, but what it is made of has.
  SetVector<Value*> components;
  if (match(b, m_AnyZeroFP()) && addComponents(a, components)) {
    for (Value* each : components) {
      if (Value* parts = emitSidesPart(*patch, *each, isEqual, dominators))
        markShortcut(builder, each, parts, Author::Patch);
    }
    return;
  }
  // The formula may use the terms of a difference, and not only the difference.
  const SmallVector<Value*> terms = isa<Constant>(b) ? termsOf(*a) : SmallVector<Value*>{a, b};
  const auto* variable = find_if(terms, [](Value* each) { return !isa<Constant>(each); });
  Value* parts =
      emitSidesPart(*patch, variable != terms.end() ? **variable : *a, isEqual, dominators);
  if (parts == nullptr) return;
  for (Value* term : terms) markShortcut(builder, term, builder.getFalse(), Author::Patch);
  markShortcut(builder, isa<Constant>(b) ? a : builder.CreateFSub(a, b), parts, Author::Patch);
}

}  // namespace revenant::transform
