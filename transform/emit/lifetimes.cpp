#include "emit/lifetimes.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>

#include "bitcode/embedded.hpp"

namespace revenant::transform {

namespace {

// Volatile, because LLVM knows that malloc and free read no such memory, and ours do.
void setWatching(IRBuilderBase& builder, Value* task, bool watching) {
  Value* flag = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), task,
                                                   offsetof(detail::TaskState, watchesAllocator));
  builder.CreateStore(builder.getInt8(watching ? 1 : 0), flag, true);
}

// Two chunks must not share a granule, or an address. Returns the size that was asked for.
Value* giveOwnGranules(AllocaInst& slot) {
  IRBuilder<> builder(&slot);
  Value* bytes = builder.CreateMul(
      builder.CreateZExtOrTrunc(slot.getArraySize(), builder.getInt64Ty()),
      builder.getInt64(slot.getDataLayout().getTypeAllocSize(slot.getAllocatedType())));
  Value* padded =
      builder.CreateAnd(builder.CreateAdd(bytes, builder.getInt64(detail::kGranuleBytes)),
                        ~(detail::kGranuleBytes - 1));
  if (auto* fixed = dyn_cast<ConstantInt>(padded)) {
    slot.setAllocatedType(ArrayType::get(builder.getInt8Ty(), fixed->getZExtValue()));
    slot.setOperand(0, builder.getInt32(1));
  } else {
    slot.setAllocatedType(builder.getInt8Ty());
    slot.setOperand(0, padded);
  }
  slot.setAlignment(std::max(slot.getAlign(), Align(detail::kGranuleBytes)));
  return bytes;
}

// Otherwise slots in disjoint scopes would share an address.
void dropLifetimeMarkers(Twin& twin) {
  for (LifetimeIntrinsic* marker : all<LifetimeIntrinsic>(*twin.function)) {
    const AllocaInst* slot = findAllocaForValue(marker->getArgOperand(1));
    if (slot == nullptr || twin.fact(slot).isChunk) marker->eraseFromParent();
  }
}

void reportDynamicDeaths(Twin& twin) {
  IRBuilder<> builder(&*twin.function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value* onEntry = builder.CreateStackSave();
  const auto report = [&](Instruction* before, Value* stackPointer) {
    builder.SetInsertPoint(before);
    callSupport(builder, "revenant_dynamic_slots_death", {twin.task, stackPointer});
  };
  for (IntrinsicInst* call : all<IntrinsicInst>(*twin.function)) {
    if (call->getIntrinsicID() == Intrinsic::stackrestore) report(call, call->getArgOperand(0));
  }
  for (BasicBlock* exit : twin.exits()) report(exit->getTerminator(), onEntry);
}

void reportBirth(CallBase& call, const Effect& effect, const Twin& twin) {
  IRBuilder<> builder(placeAfter(call));
  Value* bytes = emitBytes(builder, call, effect.extent);
  const StringRef name = call.getCalledOperand()->getName();
  const detail::Origin origin =
      StringSwitch<detail::Origin>(name)
          .StartsWith("_Znw", detail::Origin::New)
          .StartsWith("_Zna", detail::Origin::NewArray)
          .StartsWith("mmap", detail::Origin::Mapped)
          .Case("_ZN3tbb6detail2r115allocate_memoryEm", detail::Origin::TbbPlain)
          .Case("_ZN3tbb6detail2r122cache_aligned_allocateEm", detail::Origin::TbbCacheAligned)
          .Case("scalable_malloc", detail::Origin::TbbScalable)
          .Default(detail::Origin::Malloc);
  if (!twin.instance->isStepCode || origin == detail::Origin::Malloc) {
    callSupport(builder, "revenant_birth", {twin.task, &call, bytes});
    return;
  }
  callSupport(builder, "revenant_birth_from",
              {twin.task, &call, bytes, builder.getInt8(static_cast<std::uint8_t>(origin)),
               name.contains("align_val_t") ? call.getArgOperand(1) : builder.getInt64(0)});
}

// A mapping that is held is unmapped for no bytes, which fails and does nothing.
void reportUnmap(CallInst& call, Value* task) {
  IRBuilder<> builder(&call);
  Value* bytes = call.getArgOperand(1);
  Value* goes = callSupport(builder, "revenant_unmap", {task, call.getArgOperand(0), bytes});
  call.setArgOperand(1, builder.CreateSelect(goes, bytes, builder.getInt64(0)));
  builder.SetInsertPoint(call.getNextNode());
  Value* result = builder.CreateSelect(goes, &call, builder.getInt32(0));
  call.replaceUsesWithIf(result, [&](const Use& use) { return use.getUser() != result; });
}

}  // namespace

void reportHeapEvent(CallBase& call, const Effect& effect, const Twin& twin) {
  Value* task = twin.task;
  IRBuilder<> builder(&call);
  if (effect.kind == Effect::Allocates) {
    setWatching(builder, task, false);
    reportBirth(call, effect, twin);
  } else if (effect.kind == Effect::Unmaps) {
    reportUnmap(asPlainCall(call), task);
  } else {
    SmallVector<Value*> arguments{task, call.getArgOperand(0), call.getCalledOperand()};
    for (const unsigned k : {1, 2}) {
      arguments.push_back(k < call.arg_size() ? builder.CreateBitOrPointerCast(
                                                    call.getArgOperand(k), builder.getInt64Ty())
                                              : builder.getInt64(0));
    }
    call.setArgOperand(0, callSupport(builder, "revenant_death", arguments));
    // The block may now be null.
    call.removeParamAttr(0, Attribute::NonNull);
    call.removeParamAttr(0, Attribute::Dereferenceable);
    builder.SetInsertPoint(asPlainCall(call).getNextNode());
    setWatching(builder, task, true);
  }
}

void reportSlots(Twin& twin) {
  SmallVector<AllocaInst*> slots = all<AllocaInst>(*twin.function);
  // Sizes and births may go in between, so the fixed slots gather at the top first.
  for (AllocaInst* slot : slots) {
    Instruction& top = twin.function->getEntryBlock().front();
    if (slot->isStaticAlloca() && slot != &top) slot->moveBefore(&top);
  }
  erase_if(slots, [&](const AllocaInst* slot) { return !twin.fact(slot).isChunk; });
  if (slots.empty()) return;
  dropLifetimeMarkers(twin);

  const SmallVector<BasicBlock*> exits = twin.exits();
  IRBuilder<> builder(twin.function->getContext());
  bool anyDynamic = false;
  for (AllocaInst* slot : slots) {
    const bool isFixed = slot->isStaticAlloca();
    Value* bytes = giveOwnGranules(*slot);
    anyDynamic |= !isFixed;
    builder.SetInsertPoint(isFixed ? &*slot->getParent()->getFirstNonPHIOrDbgOrAlloca()
                                   : slot->getNextNode());
    callSupport(builder, isFixed ? "revenant_birth" : "revenant_dynamic_slot_birth",
                {twin.task, slot, bytes});
    if (twin.fact(slot).startsWithZeros)
      builder.CreateMemSet(slot, builder.getInt8(0), bytes, slot->getAlign());
    if (!isFixed) continue;
    for (BasicBlock* exit : exits) {
      builder.SetInsertPoint(exit->getTerminator());
      callSupport(builder, "revenant_slot_death", {twin.task, slot});
    }
  }
  if (anyDynamic) reportDynamicDeaths(twin);
}

}  // namespace revenant::transform
