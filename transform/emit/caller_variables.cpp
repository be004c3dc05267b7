#include "emit/caller_variables.hpp"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Transforms/Utils/EscapeEnumerator.h>

#include "emit/caller_globals.hpp"
#include "emit/emit.hpp"
#include "revenant/detail/exposure_abi.hpp"

namespace revenant::transform {

namespace {

bool followsPointers(Module& program) {
  const Function* expose = program.getFunction("revenant_expose");
  return any_of(std::array{"revenant_expose_globals", "revenant_expose_library",
                           "revenant_expose_to_threads"},
                [&](const char* name) { return program.getFunction(name) != nullptr; }) ||
         (expose != nullptr && any_of(expose->users(), [](const User* call) {
            constexpr unsigned kFollowPointers = 3;
            return !PatternMatch::match(call->getOperand(kFollowPointers), PatternMatch::m_Zero());
          }));
}

// Naming a function counts as calling it: that is how an optimiser gets its objective.
SmallVector<Function*> findCallersOfEntries(Module& program) {
  SetVector<Constant*> leading = twinsOfEntries(program);
  addUsers(leading, [](const Constant& /*user*/) { return true; });
  SmallVector<Function*> callers;
  for (Constant* each : leading) {
    if (auto* function = dyn_cast<Function>(each)) callers.push_back(function);
  }
  return callers;
}

// Returns its size without the padding.
Value* pad(AllocaInst& slot) {
  IRBuilder<> builder(&slot);
  Value* bytes = builder.CreateMul(
      builder.CreateZExt(slot.getArraySize(), builder.getInt64Ty()),
      builder.getInt64(slot.getDataLayout().getTypeAllocSize(slot.getAllocatedType())));
  slot.setOperand(0, builder.CreateAdd(bytes, builder.getInt64(detail::kVariablePadding)));
  slot.setAllocatedType(builder.getInt8Ty());
  return bytes;
}

Value* endOfFrame(IRBuilderBase& builder) {
  return builder.CreatePtrAdd(
      builder.CreateIntrinsic(Intrinsic::addressofreturnaddress, {builder.getPtrTy()}, {}),
      builder.getInt64(sizeof(void*)));
}

void reportSlots(ArrayRef<AllocaInst*> slots, Instruction& before, bool isWholeFrame) {
  IRBuilder<> builder(&before);
  SmallVector<Value*> fields;
  for (AllocaInst* slot : slots) {
    fields.append({slot, pad(*slot)});
    // What earlier frames left in it would be taken for pointers.
    builder.CreateMemSet(slot, builder.getInt8(0), fields.back(), MaybeAlign());
  }
  Value* table = newSlot(*before.getFunction(), ArrayType::get(builder.getPtrTy(), fields.size()));
  storeWords(builder, table, fields);
  Value* first = builder.CreateStackSave();
  callRuntime(
      builder, "revenant_add_variables",
      {first, isWholeFrame ? endOfFrame(builder) : first, table, builder.getInt64(slots.size())});
}

void reportFrame(Function& function) {
  SmallVector<AllocaInst*> slots = all<AllocaInst>(function);
  erase_if(slots, [](AllocaInst* slot) { return !PointerMayBeCaptured(slot, true, true); });
  BasicBlock& entry = function.getEntryBlock();
  SmallVector<AllocaInst*> fixed;
  for (AllocaInst* slot : slots) {
    // Disjoint scopes would share an address.
    for (User* user : to_vector(slot->users())) {
      if (auto* mark = dyn_cast<LifetimeIntrinsic>(user)) mark->eraseFromParent();
    }
    if (slot->isStaticAlloca()) {
      slot->moveBefore(entry, entry.begin());
      fixed.push_back(slot);
    } else {
      reportSlots(slot, *slot->getNextNode(), false);
    }
  }
  // A callee may point at an argument that is passed in this frame.
  reportSlots(fixed, *entry.getFirstNonPHIOrDbgOrAlloca(),
              none_of(all<CallBase>(function), std::mem_fn(&CallBase::hasByValArgument)));

  const auto removeBelow = [](IRBuilderBase& builder, Value* end) {
    callRuntime(builder, "revenant_remove_variables", {builder.CreateStackSave(), end});
  };
  for (IntrinsicInst* call : all<IntrinsicInst>(function)) {
    IRBuilder<> builder(call);
    if (call->getIntrinsicID() == Intrinsic::stackrestore)
      removeBelow(builder, call->getArgOperand(0));
  }
  EscapeEnumerator exits(function);
  while (IRBuilder<>* exit = exits.Next()) removeBelow(*exit, endOfFrame(*exit));
}

// Any other thread counts as a library's.
void reportThreadStart(CallBase& call, StringRef name) {
  const auto* start = dyn_cast<Function>(call.getArgOperand(name == "pthread_create" ? 2 : 1));
  IRBuilder<> builder(&call);
  if (start == nullptr || !start->isDeclaration())
    callRuntime(builder, "revenant_starts_compiled_thread", {});
}

void reportMapping(CallBase& call, StringRef name) {
  IRBuilder<> builder(&call);
  Value* first = call.getArgOperand(0);
  Value* bytes = call.getArgOperand(1);
  if (name == "munmap" || name == "mremap") {
    callRuntime(builder, "revenant_remove_variables", {first, builder.CreatePtrAdd(first, bytes)});
  } else if (isa<CallInst>(call) && isa<ConstantPointerNull>(first)) {
    builder.SetInsertPoint(placeAfter(call));
    callRuntime(builder, "revenant_add_mapping", {&call, bytes});
  }
}

void reportSystemCalls(Module& program) {
  for (Function& function : program) {
    const StringRef name = function.getName();
    const bool starts = detail::startsThread(name);
    if (!starts && !is_contained({"mmap", "mmap64", "munmap", "mremap"}, name)) continue;
    for (User* user : function.users()) {
      auto* call = dyn_cast<CallBase>(user);
      if (call != nullptr && call->getCalledFunction() == &function)
        (starts ? reportThreadStart : reportMapping)(*call, name);
    }
  }
}

}  // namespace

void reportCallerVariables(Module& program, const Prepared& prepared) {
  const bool searches = followsPointers(program);
  if (!searches && !prepared.open) return;
  if (searches) for_each(findCallersOfEntries(program), [](Function* each) { reportFrame(*each); });
  reportSystemCalls(program);
  reportGlobals(program, prepared.nativeSymbols, searches && prepared.mayMeetLibraries);
}

}  // namespace revenant::transform
