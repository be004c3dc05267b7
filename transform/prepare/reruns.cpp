#include "prepare/reruns.hpp"

namespace revenant::transform {

SetVector<BasicBlock*> readersBetween(BasicBlock& first, BasicBlock& last) {
  constexpr std::size_t kMostBlocks = 64;
  SetVector<BasicBlock*> blocks;
  blocks.insert(&last);
  const auto isUnsafe = [](const Instruction& each) {
    return (each.mayWriteToMemory() && !isa<AssumeInst, NoAliasScopeDeclInst, LoadInst>(each)) ||
           each.isAtomic() || isa<AllocaInst>(each) ||
           (each.isTerminator() && !isa<BranchInst, SwitchInst>(each));
  };
  for (BasicBlock* block : growing(blocks)) {
    if (blocks.size() > kMostBlocks || any_of(*block, isUnsafe)) return {};
    if (block != &first) blocks.insert(pred_begin(block), pred_end(block));
  }
  blocks.remove(&first);
  SetVector<BasicBlock*> ordered;
  ordered.insert(&first);
  for (BasicBlock* block : reverse(blocks)) ordered.insert(block);
  return ordered;
}

BasicBlock& rerun(ArrayRef<BasicBlock*> readers, BasicBlock& place, ValueToValueMapTy& map) {
  BasicBlock* after = place.getSingleSuccessor();
  SmallVector<std::pair<PHINode*, Value*>> given;
  for (PHINode& phi : readers.front()->phis()) {
    Value* value = map.lookup(&phi);
    given.emplace_back(&phi, value != nullptr ? value : &phi);
  }
  SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : readers) {
    copies.push_back(CloneBasicBlock(block, map, "", place.getParent()));
    map[block] = copies.back();
  }
  for (const auto& [phi, value] : given) {
    auto* copy = cast<Instruction>(map[phi]);
    map[phi] = value;
    copy->eraseFromParent();
  }
  copies.back()->getTerminator()->eraseFromParent();
  IRBuilder<>(copies.back()).CreateBr(after);
  remapInstructionsInBlocks(copies, map);
  for (BasicBlock* copy : copies) {
    for (Instruction& step : *copy) {
      if (auto* load = dyn_cast<LoadInst>(&step)) load->setVolatile(false);
    }
    Instruction* exit = copy->getTerminator();
    for (unsigned k = 0; k < exit->getNumSuccessors(); ++k) {
      if (!is_contained(drop_begin(copies), exit->getSuccessor(k))) exit->setSuccessor(k, after);
    }
  }
  place.getTerminator()->setSuccessor(0, copies.front());
  return *copies.back();
}

}  // namespace revenant::transform
