#include "prepare/library_threads.hpp"

#include <llvm/Analysis/MemoryLocation.h>

#include "bitcode/embedded.hpp"
#include "prepare/threads.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Null for a descriptor or a fence.
Value* placeOfHandOver(Instruction& at) {
  if (const std::optional<MemoryLocation> place = MemoryLocation::getOrNone(&at))
    return const_cast<Value*>(place->Ptr);
  auto* call = dyn_cast<CallBase>(&at);
  const bool isLock =
      call != nullptr && !call->arg_empty() && call->getArgOperand(0)->getType()->isPointerTy();
  return isLock ? call->getArgOperand(0) : ConstantPointerNull::get(IRBuilder<>(&at).getPtrTy());
}

}  // namespace

bool callsLibrary(Function& function, const CallTargets& targets,
                  const DenseSet<const Function*>& passive) {
  const auto isLibrarys = [&](const Function* callee) {
    return isUnknownLibraryFunction(*callee) && !passive.contains(callee);
  };
  // That is where std::thread calls a function that it was given. Other guesses are too loose.
  const bool guesses = function.getName().starts_with("_ZSt13__invoke_impl");
  return any_of(all<CallBase>(function), [&](const CallBase* call) {
    const Function* callee = call->getCalledFunction();
    return any_of(call->args(), [](const Use& each) { return each->getType()->isPointerTy(); }) &&
           (callee != nullptr ? isLibrarys(callee)
                              : guesses && any_of(targets.of(*call), isLibrarys));
  });
}

void exposeToLibraryThreads(ArrayRef<Function*> copies, ArrayRef<Function*> starts) {
  bool anyIsMarked = false;
  for (Function* copy : copies) {
    for (Instruction* at : all<Instruction>(*copy)) {
      if (!mayHandOver(*at)) continue;
      Value* place = placeOfHandOver(*at);
      if (!isa<ConstantPointerNull>(place) && !mayBeShared(place)) continue;
      IRBuilder<> builder(at);
      Value* countsOwners = builder.getInt1(at->isAtomic() && !ordersThreads(*at));
      markUnknown(builder, kHandOverMark, {place, countsOwners}).setOnlyAccessesArgMemory();
      anyIsMarked = true;
    }
  }
  if (!anyIsMarked) return;
  for (Function* start : starts) {
    IRBuilder<> entry(&*start->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    callSupport(entry, "revenant_thread_calls_library", {start, start->getArg(0)});
  }
}

}  // namespace revenant::transform
