#include "analyse/integer_globals.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/pointee_types.hpp"

namespace revenant::transform {

namespace {

// An input of a recorded run may lie in bytes or in a union.
bool hasOnlyIntegers(Type* type) {
  if (type->isIntegerTy()) return !type->isIntegerTy(8);
  return type->isAggregateType() && !isUnion(type) && all_of(type->subtypes(), hasOnlyIntegers);
}

// Plain code is not yet simplified, and keeps its parameters in such slots.
const AllocaInst* localAssignedBy(const User& user) {
  const auto* slot = isa<StoreInst>(user) ? dyn_cast<AllocaInst>(user.getOperand(1)) : nullptr;
  return slot != nullptr && slot->getAllocatedType()->isPointerTy() && isAllocaPromotable(slot)
             ? slot
             : nullptr;
}

}  // namespace

IntegerGlobals::IntegerGlobals(const Module& program, bool hasOtherModules) {
  for (const GlobalVariable& each : program.globals()) {
    if (!each.isDeclaration() && (each.hasLocalLinkage() || !hasOtherModules) &&
        hasOnlyIntegers(each.getValueType()))
      add(each);
  }
}

void IntegerGlobals::add(const GlobalVariable& variable) {
  SetVector<const Value*> pointers;
  pointers.insert(&variable);
  SmallVector<const StoreInst*> stores;
  for (const Value* pointer : growing(pointers)) {
    for (const Use& use : pointer->uses()) {
      const User* user = use.getUser();
      const auto* call = dyn_cast<CallBase>(user);
      const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (isa<StoreInst>(user) && use.getOperandNo() == StoreInst::getPointerOperandIndex()) {
        stores.push_back(cast<StoreInst>(user));
      } else if (const AllocaInst* local = localAssignedBy(*user)) {
        for (const User* each : local->users()) {
          if (isa<LoadInst>(each)) pointers.insert(each);
        }
      } else if (isa<GEPOperator>(user)) {
        pointers.insert(user);
      } else if (callee != nullptr && !callee->isDeclaration() &&
                 use.getOperandNo() < callee->arg_size()) {
        pointers.insert(callee->getArg(use.getOperandNo()));
      } else if (!isa<LoadInst, MemSetInst>(user)) {
        return;
      }
    }
  }
  passive_.insert(&variable);
  for (const StoreInst* store : stores) written_[store].push_back(&variable);
}

bool IntegerGlobals::isPassive(const LoadInst& load) const {
  return passive_.contains(getUnderlyingObject(load.getPointerOperand()));
}

bool IntegerGlobals::noteVaried(const StoreInst& store) {
  return count_if(written_.lookup(&store),
                  [&](const Value* each) { return passive_.erase(each); }) != 0;
}

}  // namespace revenant::transform
