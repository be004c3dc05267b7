#include "prepare/threads.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <cstdlib>

#include "prepare/drives.hpp"
#include "prepare/integer_uses.hpp"
#include "rules/effects.hpp"
#include "rules/symbol_table.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool counts(const Instruction& instruction) {
  return isa<AtomicRMWInst>(instruction) && ordersThreads(instruction);
}

// Through a count, a block can learn that another's numbers are ready.
bool learnsOfCounts(const Instruction& instruction) {
  if (!ordersThreads(instruction)) return false;
  if (const auto* load = dyn_cast<LoadInst>(&instruction))
    return isAcquireOrStronger(load->getOrdering());
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  return update == nullptr || (isAcquireOrStronger(update->getOrdering()) && !update->use_empty());
}

// Loads and counting are allowed.
bool synchronises(const Instruction& instruction) {
  if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
    return !is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub}, update->getOperation());
  }
  return isa<AtomicCmpXchgInst, StoreInst>(instruction) && instruction.isAtomic();
}

bool usesThreadLocal(const Instruction& instruction) {
  return any_of(instruction.operand_values(), [](const Value* each) {
    const auto* variable = dyn_cast<GlobalVariable>(each);
    return variable != nullptr && variable->isThreadLocal() && mayHoldNumbers(*variable);
  });
}

// Only to note which thread ran a call is harmless.
bool actsOnItsThread(Instruction& instruction) {
  static SymbolTable<bool> identities(
      {{"pthread_self thrd_current gettid sched_getcpu _ZN3tbb*execution_slot*", true}});
  if (!identities.find(calleeName(&instruction))) return false;
  bool acts = false;
  Integers identity;
  identity.insert(&instruction);
  followIntegers(identity, [&](const Use& use) {
    const auto* user = cast<Instruction>(use.getUser());
    if (const auto* store = dyn_cast<StoreInst>(user)) {
      acts |= isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand()));
    } else {
      acts |= !isa<TruncInst, ZExtInst, SExtInst, SelectInst, PHINode, ReturnInst>(user) &&
              !(isa<ICmpInst>(user) && match(user->getOperand(1), m_AllOnes()));
    }
    return true;
  });
  return acts;
}

// Completes "its body ...". Empty if nothing is in the way.
StringRef obstacleIn(Function& function) {
  constexpr StringLiteral kSynchronises = "takes a lock, updates an atomic or initialises a static";
  if (function.hasFnAttribute(kSynchronisesAttribute) ||
      any_of(instructions(function), synchronises)) {
    return kSynchronises;
  }
  // What one block leaves there, the thread's next may use.
  if (any_of(instructions(function), usesThreadLocal) ||
      any_of(instructions(function), actsOnItsThread)) {
    return "may keep numbers for each thread";
  }
  for (const CallBase* call : all<CallBase>(function)) {
    const StringRef name = call->getCalledOperand()->getName();
    const Effect::Kind kind = effectOf(*call).kind;
    if (kind == Effect::Foreign) return "may call another module";
    if (kind == Effect::Body) continue;
    if (name.starts_with("GC_")) return "uses the collector";
    if (name == "revenant_call_meets_strays") return "may meet a finalizer or another thread";
    if (name.starts_with("revenant_mpi_")) return "calls MPI";
    const StringRef operation = kind == Effect::Operates ? call->getArgOperand(0)->getName() : "";
    if (operation == "revenant_named_operation") return "marks an input or an output";
    if (operation.starts_with("revenant_file_")) return "may map a file";
    if (operation.starts_with("revenant_text_")) {
      return "prints or parses numbers, which may be the same ones";
    }
    for (const char* start :
         {"pthread_", "__cxa_guard_", "__kmpc_", "omp_", "__atomic_", "_ZNSt3pmr"}) {
      if (name.starts_with(start) && name != "pthread_self") return kSynchronises;
    }
  }
  return {};
}

StringRef obstacleIn(const SetVector<Function*>& code) {
  for (Function* function : code) {
    if (const StringRef obstacle = obstacleIn(*function); !obstacle.empty()) return obstacle;
  }
  const auto anywhere = [&](auto test) {
    return any_of(code, [&](Function* each) { return any_of(instructions(*each), test); });
  };
  return anywhere(counts) && anywhere(learnsOfCounts) ? "reads an atomic counter that it updates"
                                                      : "";
}

}  // namespace

bool countsOwners(const Instruction& instruction) {
  const DILocation* location = instruction.getDebugLoc().get();
  return location != nullptr && (location->getFilename().ends_with("/ext/atomicity.h") ||
                                 location->getFilename().ends_with("/bits/shared_ptr_base.h"));
}

bool ordersThreads(const Instruction& instruction) {
  if (!instruction.isAtomic()) return false;
  if (const auto* load = dyn_cast<LoadInst>(&instruction);
      load != nullptr && load->getPointerOperand()->getName().starts_with("_ZGV")) {
    return false;
  }
  return !countsOwners(instruction);
}

bool mayHandOver(const Instruction& instruction) {
  const StringRef name = calleeName(&instruction);
  return ordersThreads(instruction) || instruction.isVolatile() ||
         (name.starts_with("pthread_") && name.contains("lock")) ||
         is_contained({"read", "write", "recv", "send", "poll", "select", "epoll_wait",
                       "pthread_barrier_wait", "omp_set_lock", "omp_unset_lock"},
                      name) ||
         name.starts_with("mtx_") || name.starts_with("sem_") ||
         name.starts_with("__kmpc_critical") || name.starts_with("__kmpc_end_critical");
}

SetVector<Function*> allowThreadsWherePossible(ArrayRef<Function*> copies,
                                               Diagnostics& diagnostics) {
  SetVector<Function*> blockCode;
  // Those tools keep one account for the whole run.
  if (std::getenv("REVENANT_CHECKED") != nullptr || std::getenv("REVENANT_PROFILE") != nullptr) {
    return blockCode;
  }
  for (Function* copy : copies) {
    for (CallBase* call : all<CallBase>(*copy)) {
      const std::optional<Drive> drive = driveOf(*call);
      if (!drive || !drive->isParallel) continue;
      const SetVector<Function*> code = withCallees(call->getCalledFunction());
      if (const StringRef obstacle = obstacleIn(code); !obstacle.empty()) {
        diagnostics.warn(*call,
                         "this parallel loop runs on one thread while it is differentiated, "
                         "because its body " +
                             obstacle);
        continue;
      }
      allowThreads(*call);
      blockCode.set_union(code);
    }
  }
  return blockCode;
}

void requireThreadsIfUsed(Module& program) {
  GlobalVariable* threads = program.getNamedGlobal("revenant_threads");
  if (threads != nullptr && threads->isDeclaration())
    threads->setLinkage(GlobalValue::ExternalLinkage);
}

}  // namespace revenant::transform
