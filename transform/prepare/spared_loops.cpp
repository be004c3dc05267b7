#include "prepare/spared_loops.hpp"

#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

bool isOfFloor(const Instruction& step) {
  const std::optional<Shortcut> mark = shortcutOf(step);
  return mark && is_contained({ShortcutKind::SelfPair, ShortcutKind::Direction}, mark->kind);
}

// One that the mark needs in order to be taken, and that the loop does not change. Null if none.
FCmpInst* fixedTestOf(const Instruction& mark, const Loop& loop) {
  const auto conditions = sliceOf(shortcutOf(mark)->isTaken, [](Instruction& step) {
    return step.getOpcode() == Instruction::And ? dataOf(step) : SmallVector<Value*>();
  });
  for (Value* each : conditions) {
    auto* test = dyn_cast<FCmpInst>(each);
    if (test != nullptr && test->isRelational() && loop.hasLoopInvariantOperands(test)) return test;
  }
  return nullptr;
}

void spare(Loop& loop, DominatorTree& dominators, LoopInfo& loops) {
  SmallVector<Instruction*> marks;
  for (BasicBlock* block : loop.blocks()) {
    if (!isa<BranchInst>(block->getTerminator())) return;
    for (Instruction& step : *block) {
      if (shortcutOf(step)) marks.push_back(&step);
    }
  }
  const auto canBeSpared = [&](const Instruction& mark) {
    return fixedTestOf(mark, loop) != nullptr;
  };
  if (none_of(make_pointee_range(marks), isOfFloor) ||
      !all_of(make_pointee_range(marks), canBeSpared))
    return;
  simplifyLoop(&loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
  formLCSSA(loop, dominators, &loops, nullptr);
  BasicBlock* before = loop.getLoopPreheader();
  BasicBlock* start = SplitBlock(before, before->getTerminator(), &dominators, &loops);
  ValueToValueMapTy map;
  SmallVector<BasicBlock*> blocks;
  cloneLoopWithPreheader(start, before, &loop, map, "", &loops, &dominators, blocks);
  remapInstructionsInBlocks(blocks, map);
  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  for (const auto [from, to] : exits) {
    for (PHINode& result : to->phis()) {
      Value* value = result.getIncomingValueForBlock(from);
      result.addIncoming(map.count(value) != 0 ? &*map[value] : value, cast<BasicBlock>(map[from]));
    }
  }
  IRBuilder<> builder(before->getTerminator());
  Value* counts = builder.CreateOr(map_to_vector(marks, [&](const Instruction* mark) -> Value* {
    return builder.Insert(fixedTestOf(*mark, loop)->clone());
  }));
  ReplaceInstWithInst(before->getTerminator(),
                      BranchInst::Create(start, cast<BasicBlock>(map[start]), counts));
  for (Instruction* mark : marks) cast<Instruction>(map[mark])->eraseFromParent();
  dominators.recalculate(*before->getParent());
}

}  // namespace

void spareLoops(Function& copy) {
  if (none_of(instructions(copy), isOfFloor)) return;
  DominatorTree dominators(copy);
  LoopInfo loops(dominators);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->isInnermost()) spare(*loop, dominators, loops);
  }
}

}  // namespace revenant::transform
