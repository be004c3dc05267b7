#include "prepare/clamp_forms.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "prepare/choices.hpp"

namespace revenant::transform {

namespace {

// Null unless the step is the choice that std::min or std::max makes between two references.
FCmpInst* testOfReferences(const Value* step, StringRef function) {
  const auto* choice = dyn_cast<SelectInst>(step);
  const DILocation* line = choice != nullptr ? choice->getDebugLoc().get() : nullptr;
  return line != nullptr && line->getFilename().ends_with("/bits/stl_algobase.h") &&
                 line->getScope()->getSubprogram()->getName().starts_with(function)
             ? dyn_cast<FCmpInst>(choice->getOperand(0))
             : nullptr;
}

// Where they are nested, as in std::clamp, an address is chosen and the number loaded again.
bool chooseNumber(LoadInst& load) {
  FCmpInst* least = testOfReferences(load.getPointerOperand(), "min<");
  FCmpInst* test = least != nullptr ? least : testOfReferences(load.getPointerOperand(), "max<");
  if (test == nullptr || test->getOperand(0)->getType() != load.getType()) return false;
  // Nothing may have been written since the test read its numbers.
  const auto numbers = sliceOf(to_vector(test->operand_values()), [](Instruction& step) {
    return isa<SelectInst>(step) ? dataOf(step) : SmallVector<Value*>();
  });
  const auto isRead = [&](Instruction* each) {
    // A temporary is not read back.
    if (auto* store = dyn_cast_if_present<StoreInst>(each))
      return isa<AllocaInst>(store->getPointerOperand()) &&
             numbers.contains(store->getValueOperand()) &&
             store->getParent() == test->getParent() && store->comesBefore(test);
    return isa_and_present<LoadInst, PHINode>(each) && numbers.contains(each);
  };
  for (Instruction* step = load.getPrevNode(); !isRead(step); step = step->getPrevNode()) {
    if (step == nullptr || (step->mayWriteToMemory() && !step->isLifetimeStartOrEnd()))
      return false;
  }
  const bool holdsBelow = (test->getPredicate() & FCmpInst::FCMP_OLT) != 0;
  const unsigned first = holdsBelow == (least != nullptr) ? 0 : 1;
  Value* address = load.getPointerOperand();
  replaceAndErase(load, IRBuilder<>(&load).CreateSelect(test, test->getOperand(first),
                                                        test->getOperand(1 - first)));
  RecursivelyDeleteTriviallyDeadInstructions(address);
  return true;
}

// `x < low ? low : (x >= high ? high : x)` keeps its branch while the second test is hidden.
void foldBranch(PHINode& join) {
  if (join.getNumIncomingValues() != 2 || !hasSingleElement(join.getParent()->phis())) return;
  const unsigned own = isLargestOrLeast(*join.getIncomingValue(0)) ? 0 : 1;
  BasicBlock* arm = join.getIncomingBlock(own);
  BasicBlock* head = join.getIncomingBlock(1 - own);
  auto* branch = dyn_cast<BranchInst>(head->getTerminator());
  const auto isPure = [](const Instruction& each) {
    return isa<FCmpInst, SelectInst, BranchInst>(each);
  };
  if (!isLargestOrLeast(*join.getIncomingValue(own)) || branch == nullptr ||
      arm == join.getParent() || arm->getSinglePredecessor() != head ||
      arm->getSingleSuccessor() == nullptr || !all_of(*arm, isPure))
    return;
  auto* test = dyn_cast<FCmpInst>(branch->getCondition());
  if (test == nullptr || test->isEquality() || !isContinuous(join, *test)) return;
  while (!arm->front().isTerminator()) arm->front().moveBefore(branch);
  const unsigned ifTrue = branch->getSuccessor(0) == arm ? own : 1 - own;
  replaceAndErase(join, IRBuilder<>(branch).CreateSelect(test, join.getIncomingValue(ifTrue),
                                                         join.getIncomingValue(1 - ifTrue)));
  ReplaceInstWithInst(branch, BranchInst::Create(arm));
}

}  // namespace

void restateClamps(Function& copy) {
  for (PHINode* join : all<PHINode>(copy)) foldBranch(*join);
  bool isChanged = false;
  for (const WeakVH& each : SmallVector<WeakVH>(ArrayRef<LoadInst*>(all<LoadInst>(copy)))) {
    if (each != nullptr) isChanged |= chooseNumber(*cast<LoadInst>(each));
  }
  if (isChanged) promoteSlots(copy);
}

}  // namespace revenant::transform
