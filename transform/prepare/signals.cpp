#include "prepare/signals.hpp"

#include "bitcode/embedded.hpp"

namespace revenant::transform {

namespace {

bool usesNumbers(Function* function) {
  return any_of(instructions(*function),
                [](const Instruction& each) { return each.getType()->isFloatingPointTy(); });
}

// A std::atomic<double> is moved as an integer.
bool mayShareNumber(Instruction* at) {
  return (at->isAtomic() && !isa<FenceInst>(at)) ||
         (isa<LoadInst, StoreInst>(at) && at->isVolatile() &&
          getLoadStoreType(at)->isFloatingPointTy());
}

}  // namespace

bool setsSignalHandler(const Function& function) {
  return is_contained({"signal", "__sysv_signal", "sigaction", "sigset"}, function.getName());
}

void addSignalHandlers(Function& setter, const CallTargets& targets,
                       SetVector<Function*>& handlers) {
  for (const char* parameters : {"i", "ipp"}) targets.addGiven(setter, 1, parameters, handlers);
  handlers.remove_if([](const Function* each) { return !each->getReturnType()->isVoidTy(); });
}

bool mayPassNumbersOn(ArrayRef<Function*> code) {
  SmallVector<Instruction*> accesses;
  for (Function* function : code)
    copy_if(all<Instruction>(*function), std::back_inserter(accesses), mayShareNumber);
  return any_of(code, usesNumbers) && !all_of(accesses, IsaPred<StoreInst>) &&
         !all_of(accesses, IsaPred<LoadInst>);
}

void reportHandler(Function& handler, Diagnostics& diagnostics) {
  const Refusal refusal{
      "a signal's handler",
      "it was called during the run, and may have passed on a number that depends on the inputs",
      "if it uses none, declare it with REVENANT_PASSIVE"};
  Instruction& first = *handler.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  IRBuilder<> builder(&first);
  callSupport(builder, "revenant_stray_handles",
              {diagnostics.site(*handler.getEntryBlock().getTerminator(), handler, refusal)});
}

}  // namespace revenant::transform
