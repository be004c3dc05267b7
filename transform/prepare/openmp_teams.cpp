#include "prepare/openmp_teams.hpp"

#include <llvm/Analysis/ValueTracking.h>

namespace revenant::transform {

namespace {

using namespace PatternMatch;

StringRef calleeName(const Value* value) {
  const auto* call = dyn_cast<CallBase>(value);
  return call != nullptr ? call->getCalledOperand()->getName() : "";
}

// 1 where a loop or sections begin, and -1 where they end.
int changeOfSharing(const CallBase* call) {
  const StringRef name = calleeName(call);
  if (name.starts_with("__kmpc_for_static_init") || name.starts_with("__kmpc_dispatch_init"))
    return 1;
  return is_contained({"__kmpc_for_static_fini", "__kmpc_dispatch_deinit"}, name) ? -1 : 0;
}

// Any thread may be given all of that work.
class SharedWork {
 public:
  explicit SharedWork(Function& function) : dominators_(function), ends_(all<CallBase>(function)) {
    erase_if(ends_, [](const CallBase* call) { return changeOfSharing(call) == 0; });
  }

  [[nodiscard]] bool has(const Instruction* instruction) const {
    int depth = 0;
    for (const CallBase* end : ends_)
      depth += dominators_.dominates(end, instruction) ? changeOfSharing(end) : 0;
    return depth > 0;
  }

 private:
  DominatorTree dominators_;
  SmallVector<CallBase*> ends_;
};

// To test for thread 0, to print the number, or to find that thread's data does nothing yet.
bool actsOnNumber(CallBase& number, const SharedWork& shared) {
  SetVector<Value*> derived;
  derived.insert(&number);
  for (std::size_t k = 0; k < derived.size(); ++k) {  // NOLINT(modernize-loop-convert): it grows.
    for (User* user : derived[k]->users()) {
      auto* use = cast<Instruction>(user);
      auto* test = dyn_cast<ICmpInst>(use);
      if (shared.has(use) || use->isLifetimeStartOrEnd() || calleeName(use).ends_with("printf") ||
          calleeName(use).starts_with("_ZNSols") ||
          (test != nullptr && test->isEquality() && match(test->getOperand(1), m_Zero()))) {
        continue;
      }
      if (isa<StoreInst>(use) && isa<AllocaInst>(getUnderlyingObject(use->getOperand(1)))) {
        derived.insert(getUnderlyingObject(use->getOperand(1)));
      } else if (use->getType()->isVoidTy() ||
                 (isa<CallBase>(use) && !use->getType()->isPointerTy())) {
        return true;
      } else {
        derived.insert(use);
      }
    }
  }
  return false;
}

}  // namespace

bool countsOnItsTeam(Function& region) {
  bool sharesWork = false;
  bool acts = false;
  SetVector<Function*> everyThreads;
  everyThreads.insert(&region);
  for (std::size_t k = 0; k < everyThreads.size(); ++k) {  // NOLINT(modernize-loop-convert)
    const SharedWork shared(*everyThreads[k]);
    for (CallBase* call : all<CallBase>(*everyThreads[k])) {
      const StringRef name = calleeName(call);
      if (shared.has(call)) continue;
      if (name == "omp_get_num_threads") return false;
      sharesWork |= changeOfSharing(call) != 0 ||
                    is_contained({"__kmpc_single", "__kmpc_master", "__kmpc_masked"}, name);
      acts |= name == "omp_get_thread_num" && actsOnNumber(*call, shared);
      Function* callee = call->getCalledFunction();
      if (callee != nullptr && !callee->isDeclaration()) everyThreads.insert(callee);
    }
  }
  return acts || !sharesWork;
}

}  // namespace revenant::transform
