#include "prepare/openmp_turns.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "prepare/openmp_teams.hpp"
#include "prepare/threads.hpp"
#include "prepare/user_rules.hpp"
#include "rules/effects.hpp"
#include "rules/symbol_table.hpp"

namespace revenant::transform {

namespace {

// Of a call, in a member's run.
enum class Place : std::uint8_t { Last, Earlier, InLoop };

bool nothingFollows(CallBase& call) {
  SetVector<Instruction*> later;
  later.insert(&call);
  for (std::size_t k = 0; k < later.size(); ++k) {  // NOLINT(modernize-loop-convert): it grows.
    Instruction* at = later[k];
    const auto* store = dyn_cast<StoreInst>(at);
    if (at != &call && at->mayWriteToMemory() && !at->isLifetimeStartOrEnd() &&
        calleeName(at) != "__kmpc_barrier" &&
        (store == nullptr || !isa<AllocaInst>(store->getPointerOperand()))) {
      return false;
    }
    if (auto* invoke = dyn_cast<InvokeInst>(at)) {
      later.insert(&invoke->getNormalDest()->front());
    } else if (at->isTerminator()) {
      for (BasicBlock* next : successors(at)) later.insert(&next->front());
    } else {
      later.insert(at->getNextNode());
    }
  }
  return true;
}

// With or without chunks, in libomp's numbers (kmp.h). The high bits are modifiers.
bool hasPlainSchedule(const CallBase& start) {
  const auto* schedule = dyn_cast<ConstantInt>(start.getArgOperand(2));
  return schedule != nullptr && is_contained({33U, 34U}, schedule->getZExtValue() & 0xFFFFU);
}

bool needsOwnThread(const CallBase& call, const Function& library, Place place) {
  static SymbolTable<bool> names(
      {{"__kmpc_global_thread_num __kmpc_{,end_}{critical,reduce_nowait,master,single} "
        "__kmpc_for_static_fini omp_get_{thread_num,num_threads,max_threads,num_procs,wtime} "
        "omp_*_lock",
        false},
       {"__kmpc_* omp_* pthread_* sem_* gettid llvm.threadlocal.address*", true}});
  const StringRef name = library.getName();
  if (name == "__kmpc_barrier") return place != Place::Last;
  if (name.starts_with("__kmpc_for_static_init")) return !hasPlainSchedule(call);
  // Under a lock, a loop may be waiting for another member.
  if (place == Place::InLoop && (name == "__kmpc_critical" || name.ends_with("_lock"))) return true;
  return names.find(name).value_or(isUnknownLibraryFunction(library));
}

// An atomic update of a number begins with a load too.
bool mayPoll(Function& function) {
  const bool updates = !all<AtomicCmpXchgInst>(function).empty();
  return any_of(all<LoadInst>(function), [&](const LoadInst* load) {
    return load->isVolatile() ||
           (ordersThreads(*load) && (!updates || none_of(load->users(), IsaPred<PHINode>)));
  });
}

bool canTakeTurns(Function& region, const CallTargets& targets,
                  const DenseSet<const Function*>& passive, bool open) {
  SetVector<PointerIntPair<Function*, 2, Place>> code;
  code.insert({&region, Place::Last});
  for (std::size_t k = 0; k < code.size(); ++k) {  // NOLINT(modernize-loop-convert): it grows.
    const auto [function, outer] = code[k];
    if (mayPoll(*function)) return false;
    const LoopInfo loops{DominatorTree(*function)};
    for (CallBase* call : all<CallBase>(*function)) {
      // Another module has models of its own, which know nothing of this team.
      if (open && call->isIndirectCall()) return false;
      Place place = loops.getLoopFor(call->getParent()) != nullptr ? Place::InLoop : outer;
      if (place == Place::Last && !nothingFollows(*call)) place = Place::Earlier;
      for (Function* callee : call->isIndirectCall() ? targets.of(*call) : namedCallees(*call)) {
        // Plain code would be told that it is alone.
        if (passive.contains(callee)) return false;
        if (!callee->isDeclaration()) {
          code.insert({callee, place});
        } else if (needsOwnThread(*call, *callee, place)) {
          return false;
        }
      }
    }
  }
  return true;
}

}  // namespace

DenseSet<const Function*> findRegionsThatTakeTurns(Module& program, const CallTargets& targets,
                                                   bool open) {
  Function* fork = program.getFunction("__kmpc_fork_call");
  if (fork == nullptr) return {};
  SetVector<Function*> regions;
  targets.addGiven(*fork, 2, "pp", regions);
  const DenseSet<const Function*> passive = findPassiveFunctions(program);
  DenseSet<const Function*> found;
  for (Function* region : regions) {
    if (canTakeTurns(*region, targets, passive, open)) {
      found.insert(region);
    } else if (tellsItsSize(*region)) {
      return {};  // It says 1, and the program may size its work by that.
    }
  }
  return found;
}

Value* askedTeamSize(CallBase& fork) {
  SetVector<Instruction*> earlier;
  earlier.insert(&fork);
  for (std::size_t k = 0; k < earlier.size(); ++k) {  // NOLINT(modernize-loop-convert): it grows.
    Instruction* at = earlier[k];
    const StringRef name = calleeName(at);
    if (name == "__kmpc_push_num_threads") return at->getOperand(2);
    if (k > 0 && (name == "__kmpc_fork_call" || name == "__kmpc_end_serialized_parallel")) continue;
    if (at->getPrevNode() != nullptr) {
      earlier.insert(at->getPrevNode());
    } else {
      for (BasicBlock* block : predecessors(at->getParent()))
        earlier.insert(block->getTerminator());
    }
  }
  return nullptr;
}

}  // namespace revenant::transform
