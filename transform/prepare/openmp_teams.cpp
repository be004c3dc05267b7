#include "prepare/openmp_teams.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>

#include "prepare/call_targets.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kAsksNumber = "omp_get_thread_num";
constexpr StringLiteral kAsksSize = "omp_get_num_threads";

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

using Values = SetVector<Value*>;

// Another member may have put it there, knowing the team's size.
bool looksIntegerUp(const Instruction& at) {
  return isa<LoadInst>(at) && at.getType()->isIntegerTy() &&
         !isa<AllocaInst>(getUnderlyingObject(at.getOperand(0)));
}

// A call's result is taken to come from its own arguments, so that `operator[]` mixes none.
Values derivedFrom(StringRef question, const SetVector<Function*>& code) {
  Values derived;
  for (Function* function : code) {
    for (CallBase* call : all<CallBase>(*function)) {
      if (calleeName(call) == question) derived.insert(call);
    }
  }
  SmallPtrSet<Function*, 8> given;
  for (std::size_t k = 0; k < derived.size(); ++k) {  // NOLINT(modernize-loop-convert): it grows.
    for (const Use& use : derived[k]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      Function* function = user->getFunction();
      if (!code.contains(function)) continue;
      if (isa<StoreInst>(user) && use.getOperandNo() == 0) {
        Value* variable = getUnderlyingObject(user->getOperand(1));
        if (isa<AllocaInst>(variable)) derived.insert(variable);
      } else if (isa<ReturnInst>(user) && !given.contains(function)) {
        for (User* caller : function->users()) {
          if (isa<CallBase>(caller)) derived.insert(caller);
        }
      } else if (!user->getType()->isFPOrFPVectorTy() && !looksIntegerUp(*user)) {
        derived.insert(user);
      }
      const auto* call = dyn_cast<CallBase>(user);
      if (call == nullptr) continue;
      for (Function* callee : namedCallees(*call)) {
        if (!code.contains(callee) || use.getOperandNo() >= callee->arg_size()) continue;
        given.insert(callee);
        derived.insert(callee->getArg(use.getOperandNo()));
      }
    }
  }
  return derived;
}

// The other members' slots would keep whatever an earlier region left there.
bool fillsSlots(const SetVector<Function*>& code, const Values& byNumber, const Values& bySize) {
  return any_of(code, [&](Function* function) {
    const SharedWork shared(*function);
    return any_of(instructions(*function), [&](Instruction& at) {
      if (isa<StoreInst>(at) ? getLoadStoreType(&at)->isIntegerTy() : !isBlockOperation(at))
        return false;
      Value* target = at.getOperand(isa<StoreInst>(at) ? 1 : 0);
      return byNumber.contains(target) && !bySize.contains(target) && !shared.has(&at) &&
             !isa<AllocaInst>(getUnderlyingObject(target));
    });
  });
}

// Inside a work-sharing construct, a slot that is also read there is a sum or a work space.
bool onlyAssignsSlots(Function& function, const Values& byNumber, const Values& bySize) {
  const SharedWork shared(function);
  const auto isSlot = [&](Value* place) {
    return place->getType()->isPointerTy() && byNumber.contains(place) && !bySize.contains(place) &&
           !isa<AllocaInst>(getUnderlyingObject(place));
  };
  bool assigns = false;
  for (Instruction& at : instructions(function)) {
    if (none_of(at.operand_values(), isSlot) || !shared.has(&at)) continue;
    if (isa<LoadInst, CallBase>(at) && !at.getType()->isPointerTy()) return false;
    assigns |= isa<StoreInst>(at) && getLoadStoreType(&at)->isFPOrFPVectorTy();
  }
  return assigns;
}

// Whether the members that take this arm of a branch do anything that the others do not.
bool hasWork(BranchInst& branch, unsigned arm) {
  BasicBlock* block = branch.getSuccessor(arm);
  if (block->sizeWithoutDebug() == 1 && block->getSingleSuccessor() != nullptr)
    block = block->getSingleSuccessor();
  const SmallPtrSet<BasicBlock*, 1> avoided{branch.getParent()};
  return !isPotentiallyReachable(branch.getSuccessor(1 - arm), block, &avoided);
}

// Something is left to a member other than the first. Code that knows its team's size may well
// treat all the others apart, as one that has neighbours does.
bool givesRole(BranchInst& branch, bool asksSize) {
  auto* test = dyn_cast<ICmpInst>(branch.getCondition());
  if (test == nullptr) return !asksSize && hasWork(branch, 0) && hasWork(branch, 1);
  auto* member = dyn_cast<ConstantInt>(test->getOperand(1));
  if (member == nullptr || (asksSize && (member->isZero() || !test->isEquality()))) return false;
  const APInt first = APInt::getZero(member->getBitWidth());
  return hasWork(branch,
                 ICmpInst::compare(first, member->getValue(), test->getPredicate()) ? 1 : 0);
}

// With the functions that it calls outside work-sharing constructs.
SetVector<Function*> codeOfEveryMember(Function& region) {
  SetVector<Function*> code;
  code.insert(&region);
  for (std::size_t k = 0; k < code.size(); ++k) {  // NOLINT(modernize-loop-convert): it grows.
    const SharedWork shared(*code[k]);
    for (CallBase* call : all<CallBase>(*code[k])) {
      for (Function* callee : namedCallees(*call)) {
        if (!callee->isDeclaration() && !shared.has(call)) code.insert(callee);
      }
    }
  }
  return code;
}

}  // namespace

bool countsOnItsTeam(Function& region) {
  bool sharesWork = false;
  bool asksSize = false;
  bool acts = false;
  const SetVector<Function*> code = codeOfEveryMember(region);
  for (Function* function : code) {
    const SharedWork shared(*function);
    for (CallBase* call : all<CallBase>(*function)) {
      const StringRef name = calleeName(call);
      if (shared.has(call)) continue;
      asksSize |= name == kAsksSize;
      sharesWork |= changeOfSharing(call) != 0 ||
                    is_contained({"__kmpc_single", "__kmpc_master", "__kmpc_masked"}, name);
      acts |= name == kAsksNumber && actsOnNumber(*call, shared);
    }
  }
  const Values byNumber = derivedFrom(kAsksNumber, code);
  const Values bySize = derivedFrom(kAsksSize, code);
  const bool givesRoles = any_of(byNumber, [&](Value* each) {
    auto* branch = dyn_cast<BranchInst>(each);
    return branch != nullptr && !bySize.contains(branch) && givesRole(*branch, asksSize) &&
           !SharedWork(*branch->getFunction()).has(branch);
  });
  return givesRoles ||
         any_of(code, [&](Function* each) { return onlyAssignsSlots(*each, byNumber, bySize); }) ||
         (asksSize ? fillsSlots(code, byNumber, bySize) : acts || !sharesWork);
}

bool tellsItsSize(Function& region) {
  const Values bySize = derivedFrom(kAsksSize, codeOfEveryMember(region));
  return any_of(bySize, [](Value* each) {
    return any_of(each->users(), [&](const User* user) {
      const auto* store = dyn_cast<StoreInst>(user);
      return store != nullptr && store->getValueOperand() == each &&
             !isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand()));
    });
  });
}

}  // namespace revenant::transform
