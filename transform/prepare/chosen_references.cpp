#include "prepare/chosen_references.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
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

}  // namespace

void chooseNumbersForReferences(Function& copy) {
  bool isChanged = false;
  for (const WeakVH& each : SmallVector<WeakVH>(ArrayRef<LoadInst*>(all<LoadInst>(copy)))) {
    if (each != nullptr) isChanged |= chooseNumber(*cast<LoadInst>(each));
  }
  if (isChanged) promoteSlots(copy);
}

}  // namespace revenant::transform
