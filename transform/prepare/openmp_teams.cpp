#include "prepare/openmp_teams.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>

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

// To test for thread 0, to print the number, or to find that thread's data does nothing yet.
bool actsOnNumber(CallBase& number, const SharedWork& shared) {
  SetVector<Value*> derived;
  derived.insert(&number);
  for (Value* value : growing(derived)) {
    for (User* user : value->users()) {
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
  for (Value* value : growing(derived)) {
    for (const Use& use : value->uses()) {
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

// As `slot += term` makes.
bool addsTo(const StoreInst& store) {
  const auto* sum = dyn_cast<Instruction>(store.getValueOperand());
  return sum != nullptr &&
         (is_contained({Instruction::FAdd, Instruction::FSub, Instruction::Add, Instruction::Sub},
                       sum->getOpcode()) ||
          match(sum, m_Intrinsic<Intrinsic::fmuladd>())) &&
         any_of(sum->operand_values(), [&](const Value* term) {
           return match(term, m_Load(m_Specific(store.getPointerOperand())));
         });
}

// The other members' slots would keep whatever an earlier region left there. Sums over shared work
// lose nothing.
bool fillsSlots(const SetVector<Function*>& code, const SetVector<Function*>& ofEveryMember) {
  const Values byNumber = derivedFrom(kAsksNumber, code);
  const Values bySize = derivedFrom(kAsksSize, code);
  const auto isSlot = [&](Value* place) {
    return place->getType()->isPointerTy() && byNumber.contains(place) && !bySize.contains(place) &&
           !isa<AllocaInst>(getUnderlyingObject(place));
  };
  const auto fills = [&](Instruction& at) {
    if (auto* store = dyn_cast<StoreInst>(&at)) {
      Function* function = at.getFunction();
      if (!isSlot(store->getPointerOperand())) return false;
      return !addsTo(*store) ||
             (ofEveryMember.contains(function) && !SharedWork(*function).has(&at));
    }
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(at) || isBlockOperation(at))
      return isSlot(at.getOperand(0));
    const auto* call = dyn_cast<CallBase>(&at);
    return call != nullptr && any_of(call->args(), isSlot) &&
           (call->isIndirectCall() || any_of(namedCallees(*call), [](const Function* callee) {
              return isUnknownLibraryFunction(*callee);
            }));
  };
  return any_of(code, [&](Function* function) { return any_of(instructions(*function), fills); });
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
  for (Function* caller : growing(code)) {
    const SharedWork shared(*caller);
    for (CallBase* call : all<CallBase>(*caller)) {
      for (Function* callee : namedCallees(*call)) {
        if (!callee->isDeclaration() && !shared.has(call)) code.insert(callee);
      }
    }
  }
  return code;
}

SetVector<Function*> codeOfAnyMember(Function& region, const CallTargets& targets) {
  SetVector<Function*> code;
  code.insert(&region);
  for (Function* caller : growing(code)) {
    for (CallBase* call : all<CallBase>(*caller)) {
      for (Function* callee : targets.calleesOf(*call)) {
        if (!callee->isDeclaration()) code.insert(callee);
      }
    }
  }
  return code;
}

}  // namespace

SharedWork::SharedWork(Function& function) : ends_(all<CallBase>(function)) {
  erase_if(ends_, [](const CallBase* call) { return changeOfSharing(call) == 0; });
  if (!ends_.empty()) dominators_.recalculate(function);
}

bool SharedWork::has(const Instruction* instruction) const {
  int depth = 0;
  for (const CallBase* end : ends_)
    depth += dominators_.dominates(end, instruction) ? changeOfSharing(end) : 0;
  return depth > 0;
}

bool isEigensProduct(const Function& function) {
  return function.getName().starts_with("_ZN5Eigen8internal16parallelize_gemm");
}

bool countsOnItsTeam(Function& region, const CallTargets& targets) {
  if (isEigensProduct(region)) return false;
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
  return givesRoles || (!asksSize && (acts || !sharesWork)) ||
         fillsSlots(codeOfAnyMember(region, targets), code);
}

bool tellsItsSize(Function& region) {
  if (isEigensProduct(region)) return false;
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
