#include "prepare/gathered_marks.hpp"

#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

bool isOfRatio(const Instruction& step) {
  const std::optional<Shortcut> mark = shortcutOf(step);
  return mark && mark->kind == ShortcutKind::Ratio;
}

// An exception would pass the mark by.
bool endsOnlyAtExits(const Loop& loop) {
  return all_of(loop.blocks(), [](const BasicBlock* block) {
    return isa<BranchInst>(block->getTerminator()) && none_of(*block, [](const Instruction& step) {
             return step.mayThrow() && !shortcutOf(step);
           });
  });
}

void gather(Instruction& mark, const Loop& loop, const LoopInfo& loops,
            SmallVectorImpl<AllocaInst*>& slots) {
  const Shortcut ratio = *shortcutOf(mark);
  IRBuilder<> builder(&mark);
  const auto accumulate = [&](Instruction::BinaryOps operation, Value* term) {
    AllocaInst* slot = slots.emplace_back(newSlotFor(loop, term->getType()));
    builder.CreateStore(
        builder.CreateBinOp(operation, builder.CreateLoad(term->getType(), slot), term), slot);
    return slot;
  };
  Value* term =
      builder.CreateFMul(ratio.number, emitSampleWeight(builder, loops, loop.getParentLoop(), 1));
  AllocaInst* all = accumulate(Instruction::FAdd, term);
  AllocaInst* zeros = accumulate(
      Instruction::FAdd,
      builder.CreateSelect(ratio.isTaken, term, Constant::getNullValue(term->getType())));
  AllocaInst* isTaken = accumulate(Instruction::Or, ratio.isTaken);
  AllocaInst* divisors = accumulate(Instruction::FAdd, ratio.divisor);
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  for (BasicBlock* exit : exits) {
    builder.SetInsertPoint(exit->getFirstInsertionPt());
    builder.SetCurrentDebugLocation(mark.getDebugLoc());
    const auto load = [&](AllocaInst* slot) {
      return builder.CreateLoad(slot->getAllocatedType(), slot);
    };
    // This says how large the noise in the slopes of the zeros can be.
    markShortcut(builder, load(all), builder.getFalse(), ShortcutKind::Ratio, load(divisors));
    markShortcut(builder, load(zeros), load(isTaken), ShortcutKind::Ratio, load(divisors));
  }
  mark.eraseFromParent();
}

}  // namespace

void gatherMarks(Function& copy) {
  SmallVector<Instruction*> marks = all<Instruction>(copy);
  erase_if(marks, [](const Instruction* each) { return !isOfRatio(*each); });
  if (marks.empty()) return;
  DominatorTree dominators(copy);
  LoopInfo loops(dominators);
  for (Loop* loop : to_vector(loops))
    simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
  SmallVector<AllocaInst*> slots;
  for (Instruction* mark : marks) {
    const Loop* loop = loops.getLoopFor(mark->getParent());
    if (loop != nullptr && loop->isInnermost() && loop->isLoopSimplifyForm() &&
        endsOnlyAtExits(*loop))
      gather(*mark, *loop, loops, slots);
  }
  PromoteMemToReg(slots, dominators);
}

}  // namespace revenant::transform
