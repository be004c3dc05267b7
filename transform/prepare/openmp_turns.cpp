#include "prepare/openmp_turns.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "bitcode/embedded.hpp"
#include "prepare/openmp_barriers.hpp"
#include "prepare/openmp_teams.hpp"
#include "prepare/threads.hpp"
#include "rules/effects.hpp"
#include "rules/symbol_table.hpp"

namespace revenant::transform {

namespace {

// Of a call, in a member's run.
enum class Place : std::uint8_t {
  Last,
  Earlier,
  InLoop,
  // In a loop whose iterations keep their order, or in a nested region. What a team of one would
  // not wait for there, no member does.
  Alone,
};

bool nothingFollows(CallBase& call) {
  SetVector<Instruction*> later;
  later.insert(&call);
  for (Instruction* at : growing(later)) {
    const auto* store = dyn_cast<StoreInst>(at);
    if (at != &call && at->mayWriteToMemory() && !at->isLifetimeStartOrEnd() &&
        calleeName(at) != kBarrier &&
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

// libomp's numbers (kmp.h).
enum Schedule : std::uint8_t { StaticChunked = 33, Static, Dynamic, Guided };

bool hasSchedule(const CallBase& start, std::initializer_list<unsigned> kinds) {
  const auto* schedule = dyn_cast<ConstantInt>(start.getArgOperand(2));
  // The high bits are modifiers.
  return schedule != nullptr && is_contained(kinds, schedule->getZExtValue() & 0xFFFFU);
}

bool dealsOutChunks(const CallBase* call) {
  return calleeName(call).starts_with("__kmpc_for_static_init") && !hasSchedule(*call, {Static});
}

bool callsLock(StringRef name) {
  return name.ends_with("lock") && (name.starts_with("omp_") || name.starts_with("pthread_"));
}

bool needsOwnThread(const CallBase& call, const Function& library, Place place, bool isPlain) {
  static SymbolTable<bool> names(
      {{"__kmpc_{global_thread_num,flush} __kmpc_{,end_}critical omp_*_lock pthread_mutex_* "
        "omp_get_{max_threads,num_procs,wtime}",
        false},
       {"__kmpc_* omp_* pthread_* sem_* gettid llvm.threadlocal.address*", true}});
  static SymbolTable<bool> played(
      {{"__kmpc_{,end_}{reduce,reduce_nowait,master,masked,single} __kmpc_for_static_fini "
        "__kmpc_dispatch_{next_*,deinit} __kmpc_{push_num_threads,push_proc_bind,fork_call} "
        "omp_get_{thread_num,num_threads} omp_in_parallel",
        true}});
  const StringRef name = library.getName();
  // Under a lock, or with a flush, a loop may be waiting for another member.
  if (place == Place::InLoop &&
      (name == "__kmpc_critical" || name == "__kmpc_flush" || callsLock(name)))
    return true;
  // Plain code has no models, and would be told that it is alone.
  if (!isPlain) {
    if (name == kBarrier) return place == Place::Earlier || place == Place::InLoop;
    if (name.starts_with("__kmpc_for_static_init"))
      return !hasSchedule(call, {Static, StaticChunked});
    if (name.starts_with("__kmpc_dispatch_init")) return !hasSchedule(call, {Dynamic, Guided});
    if (played.find(name)) return false;
  }
  return names.find(name).value_or(isUnknownLibraryFunction(library) &&
                                   modelOf(*library.getParent(), name) == nullptr);
}

// An atomic update of a number begins with a load too.
bool mayPoll(LoadInst& load) {
  return load.isVolatile() ||
         (ordersThreads(load) && (none_of(load.users(), IsaPred<PHINode>) ||
                                  all<AtomicCmpXchgInst>(*load.getFunction()).empty()));
}

// Goes through all the code that a region's members may run.
class TurnCheck {
 public:
  TurnCheck(const CallTargets& targets, const UserRules& rules, bool open)
      : targets_(targets), rules_(rules), open_(open) {}

  bool passes(Function& region, bool switchesAtBarriers) {
    switching_ = switchesAtBarriers ? &region : nullptr;
    code_.clear();
    code_.insert({&region, Place::Last, 0});
    for (const auto [function, place, isPlain] : growing(code_)) {
      if (!passesIn(*function, place, isPlain != 0)) return false;
    }
    return true;
  }

 private:
  bool passesIn(Function& function, Place outer, bool isPlain) {
    const LoopInfo loops{DominatorTree(function)};
    const SharedWork shared(function);
    const bool keepsOrder = none_of(all<CallBase>(function), dealsOutChunks);
    for (Instruction& at : instructions(function)) {
      if (!isa<LoadInst, CallBase>(at)) continue;
      const bool isAlone = outer == Place::Alone || (keepsOrder && shared.has(&at));
      auto* call = dyn_cast<CallBase>(&at);
      if (call == nullptr) {
        if (!isAlone && mayPoll(cast<LoadInst>(at))) return false;
        continue;
      }
      if (&function == switching_ && calleeName(call) == kBarrier) continue;
      Place place = loops.getLoopFor(at.getParent()) != nullptr ? Place::InLoop : outer;
      if (isAlone) place = Place::Alone;
      if (place == Place::Last && !nothingFollows(*call)) place = Place::Earlier;
      if (!passesAt(*call, place, isPlain)) return false;
    }
    return true;
  }

  bool passesAt(CallBase& call, Place place, bool isPlain) {
    // Another module has models of its own, which know nothing of this team.
    if (open_ && call.isIndirectCall()) return false;
    const StringRef name = calleeName(&call);
    // Another member may hold it while it stands at a barrier.
    if (switching_ != nullptr && place != Place::Alone && callsLock(name)) return false;
    if (name == "__kmpc_fork_call")
      code_.insert({cast<Function>(call.getArgOperand(2)), Place::Alone, isPlain});
    for (Function* callee : targets_.calleesOf(call)) {
      if (!callee->isDeclaration()) {
        code_.insert({callee, isEigensProduct(*callee) ? Place::Alone : place,
                      isPlain || rules_.speaksFor(*callee)});
      } else if (needsOwnThread(call, *callee, place, isPlain)) {
        return false;
      }
    }
    return true;
  }

  const CallTargets& targets_;
  const UserRules& rules_;
  bool open_;
  const Function* switching_ = nullptr;
  // The last is whether it runs as plain code.
  SetVector<std::tuple<Function*, Place, unsigned>> code_;
};

Function* playerOf(Function& region, TurnCheck& check, const UserRules& rules) {
  if (check.passes(region, false)) return &region;
  Function& whole = withBarriersInlined(region, rules);
  if (!canSwitchMembers(whole) || !check.passes(whole, true)) {
    whole.eraseFromParent();
    return nullptr;
  }
  switchMembersAtBarriers(whole);
  return &whole;
}

}  // namespace

Turns findTurns(Module& program, const CallTargets& targets, const UserRules& rules, bool open) {
  Function* fork = program.getFunction("__kmpc_fork_call");
  if (fork == nullptr) return Turns();
  SetVector<Function*> regions;
  targets.addGiven(*fork, 2, "pp", regions);
  TurnCheck check(targets, rules, open);
  Turns turns;
  for (Function* region : regions) {
    if (Function* player = playerOf(*region, check, rules)) {
      turns[region] = player;
    } else if (tellsItsSize(*region)) {
      return Turns();  // It says 1, and the program may size its work by that.
    }
  }
  return turns;
}

}  // namespace revenant::transform
