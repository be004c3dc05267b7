#include "prepare/openmp_barriers.hpp"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/StackLifetime.h>
#include <llvm/Transforms/Utils/Local.h>

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Recursion would go on for ever.
constexpr unsigned kMostInlinedCalls = 256;

SmallVector<CallInst*> barriersOf(Function& function) {
  SmallVector<CallInst*> barriers = all<CallInst>(function);
  erase_if(barriers, [](const CallInst* call) { return calleeName(call) != kBarrier; });
  return barriers;
}

bool canInline(Function& callee, const Function& caller, const UserRules& rules) {
  return Workspace::canCopy(callee) && !callee.isVarArg() && !callee.isPresplitCoroutine() &&
         !rules.speaksFor(callee) && isInlineViable(callee).isSuccess() &&
         callee.getFnAttribute("target-features") == caller.getFnAttribute("target-features");
}

SmallVector<AllocaInst*> slotsAliveAt(ArrayRef<CallInst*> barriers, Function& function) {
  SmallVector<AllocaInst*> slots = all<AllocaInst>(function);
  const SmallVector<const AllocaInst*> asked(slots.begin(), slots.end());
  StackLifetime lifetimes(function, asked, StackLifetime::LivenessType::May);
  lifetimes.run();
  erase_if(slots, [&](const AllocaInst* slot) {
    return none_of(barriers, [&](CallInst* at) { return lifetimes.isAliveAfter(slot, at); });
  });
  return slots;
}

// They speak of one member's run, which another's now interrupts.
void dropLifetimesAndScopes(Function& function) {
  for (Instruction* instruction : all<Instruction>(function)) {
    instruction->setMetadata(LLVMContext::MD_alias_scope, nullptr);
    instruction->setMetadata(LLVMContext::MD_noalias, nullptr);
    if (instruction->isLifetimeStartOrEnd() || isa<NoAliasScopeDeclInst>(instruction))
      instruction->eraseFromParent();
  }
}

// A loop around the region's body. Each turn is one member's way to its next barrier, or its end.
class TurnLoop {
 public:
  explicit TurnLoop(Function& region)
      : region_(region),
        builder_(region.getContext()),
        start_(region.getEntryBlock()),
        entry_(newBlock()),
        header_(newBlock()),
        latch_(newBlock()),
        exit_(newBlock()) {
    const SmallVector<ReturnInst*> returns = all<ReturnInst>(region);
    entry_.moveBefore(&start_);
    if (DISubprogram* source = region.getSubprogram())
      builder_.SetCurrentDebugLocation(
          DILocation::get(region.getContext(), source->getLine(), 0, source));
    builder_.SetInsertPoint(&entry_);
    size_ = callRuntime(builder_, "omp_get_num_threads", {}, builder_.getInt32Ty());
    builder_.CreateBr(&header_);
    for (AllocaInst* slot : all<AllocaInst>(region)) slot->moveBefore(size_);
    builder_.SetInsertPoint(&exit_);
    builder_.CreateRetVoid();
    buildLoop();
    for (ReturnInst* exit : returns) endTurn(*exit, kEnded);
  }

  void switchAt(CallInst& barrier) {
    const unsigned point = resume_->getNumCases();
    BasicBlock* before = barrier.getParent();
    resume_->addCase(builder_.getInt32(point), before->splitBasicBlock(&barrier));
    barrier.eraseFromParent();
    endTurn(*before->getTerminator(), point);
  }

  // A value that is used after a barrier no longer dominates that use.
  SmallVector<AllocaInst*> spillValuesThatCross() {
    const DominatorTree dominators(region_);
    SmallVector<Instruction*> crossing = all<Instruction>(region_);
    erase_if(crossing, [&](Instruction* value) {
      return all_of(value->uses(),
                    [&](const Use& use) { return dominators.dominates(value, use); });
    });
    return map_to_vector(crossing, [](Instruction* value) { return DemoteRegToStack(*value); });
  }

  void giveEachMemberItsOwn(AllocaInst& slot) {
    const Align alignment = slot.getAlign();
    const std::uint64_t bytes = *slot.getAllocationSize(region_.getDataLayout());
    replaceAndErase(slot,
                    ownElement(alignTo(std::max<std::uint64_t>(bytes, 1), alignment), alignment));
  }

 private:
  static constexpr unsigned kEnded = ~0U;

  BasicBlock& newBlock() { return *BasicBlock::Create(region_.getContext(), "", &region_); }

  void buildLoop() {
    Type* integer = builder_.getInt32Ty();
    builder_.SetInsertPoint(&header_);
    member_ = builder_.CreatePHI(integer, 2);
    PHINode* hasBegun = builder_.CreatePHI(builder_.getInt1Ty(), 2);
    PHINode* running = builder_.CreatePHI(integer, 2);
    builder_.CreateCall(region_.getParent()->getFunction("revenant_play_member"), {member_});
    resume_ = builder_.CreateSwitch(builder_.getInt32(0), &latch_);
    resume_->addCase(builder_.getInt32(0), &start_);
    Value* ownPoint = ownElement(sizeof(kEnded), Align(sizeof(kEnded)));
    Value* point = builder_.CreateSelect(hasBegun, builder_.CreateLoad(integer, ownPoint),
                                         builder_.getInt32(0));
    resume_->setCondition(point);

    builder_.SetInsertPoint(&latch_);
    nextPoint_ = builder_.CreatePHI(integer, 2);
    nextPoint_->addIncoming(point, &header_);
    builder_.CreateStore(nextPoint_, ownPoint);
    Value* ended = builder_.getInt32(kEnded);
    Value* endsNow = builder_.CreateAnd(builder_.CreateICmpEQ(nextPoint_, ended),
                                        builder_.CreateICmpNE(point, ended));
    Value* stillRunning = builder_.CreateSub(running, builder_.CreateZExt(endsNow, integer));
    Value* next = builder_.CreateURem(builder_.CreateAdd(member_, builder_.getInt32(1)), size_);
    const auto loop = [&](PHINode* phi, Value* first, Value* later) {
      phi->addIncoming(first, &entry_);
      phi->addIncoming(later, &latch_);
    };
    loop(member_, builder_.getInt32(0), next);
    loop(hasBegun, builder_.getFalse(), builder_.CreateOr(hasBegun, builder_.CreateIsNull(next)));
    loop(running, size_, stillRunning);
    builder_.CreateCondBr(builder_.CreateIsNull(stillRunning), &exit_, &header_);
  }

  void endTurn(Instruction& terminator, unsigned point) {
    nextPoint_->addIncoming(builder_.getInt32(point), terminator.getParent());
    ReplaceInstWithInst(&terminator, BranchInst::Create(&latch_));
  }

  // On the heap, since one stack may be too small for a whole team. Leaves the builder before the
  // switch.
  Value* ownElement(std::uint64_t bytes, Align alignment) {
    const auto times = [&](Value* count) {
      return builder_.CreateMul(builder_.CreateZExt(count, builder_.getInt64Ty()),
                                builder_.getInt64(bytes));
    };
    moveBefore(*entry_.getTerminator());
    Value* array =
        callRuntime(builder_, "aligned_alloc", {builder_.getInt64(alignment.value()), times(size_)},
                    builder_.getPtrTy());
    moveBefore(*exit_.getTerminator());
    callRuntime(builder_, "free", {array});
    moveBefore(*resume_);
    return builder_.CreateInBoundsPtrAdd(array, times(member_));
  }

  // It keeps its line.
  void moveBefore(Instruction& place) {
    builder_.SetInsertPoint(place.getParent(), place.getIterator());
  }

  Function& region_;
  IRBuilder<> builder_;
  BasicBlock &start_, &entry_, &header_, &latch_, &exit_;
  Instruction* size_ = nullptr;
  PHINode* member_ = nullptr;
  PHINode* nextPoint_ = nullptr;
  SwitchInst* resume_ = nullptr;
};

}  // namespace

Function& withBarriersInlined(Function& region, const UserRules& rules) {
  SetVector<Constant*> leadToBarrier;
  if (Function* barrier = region.getParent()->getFunction(kBarrier)) leadToBarrier.insert(barrier);
  addUsers(leadToBarrier, [](Constant& user) { return isa<Function>(user); });
  ValueToValueMapTy map;
  Function& whole = *CloneFunction(&region, map);
  whole.setComdat(nullptr);
  SmallVector<CallBase*> calls = all<CallBase>(whole);
  for (unsigned inlined = 0; !calls.empty() && inlined < kMostInlinedCalls;) {
    CallBase* call = calls.pop_back_val();
    Function* callee = call->getCalledFunction();
    if (!leadToBarrier.contains(callee) || !canInline(*callee, whole, rules)) continue;
    InlineFunctionInfo info;
    InlineFunction(*call, info);
    calls.append(info.InlinedCallSites);
    ++inlined;
  }
  return whole;
}

bool canSwitchMembers(Function& region) {
  const DominatorTree dominators(region);
  const SmallVector<CallInst*> barriers = barriersOf(region);
  return Workspace::canCopy(region) && none_of(instructions(region), [&](Instruction& each) {
           if (const auto* slot = dyn_cast<AllocaInst>(&each)) return !slot->isStaticAlloca();
           return calleeName(&each) == "__cxa_begin_catch" &&
                  any_of(barriers, [&](CallInst* barrier) {
                    return dominators.isReachableFromEntry(barrier->getParent()) &&
                           dominators.dominates(&each, barrier);
                  });
         });
}

void switchMembersAtBarriers(Function& region) {
  removeUnreachableBlocks(region);
  promoteSlots(region);
  const SmallVector<CallInst*> barriers = barriersOf(region);
  SmallVector<AllocaInst*> kept = slotsAliveAt(barriers, region);
  dropLifetimesAndScopes(region);
  TurnLoop loop(region);
  for (CallInst* barrier : barriers) loop.switchAt(*barrier);
  kept.append(loop.spillValuesThatCross());
  for (AllocaInst* slot : kept) loop.giveEachMemberItsOwn(*slot);
}

}  // namespace revenant::transform
