#include "prepare/call_targets.hpp"

#include "diagnostics/diagnostics.hpp"

namespace revenant::transform {

namespace {

bool isVtable(const GlobalValue& global) {
  return global.getName().starts_with("_ZTV") || global.getName().starts_with("_ZTC");
}

// Only the runtime calls what these hold.
bool isOperation(const GlobalVariable& variable) {
  const auto* type = dyn_cast<StructType>(variable.getValueType());
  return type != nullptr && type->hasName() &&
         (type->getName().starts_with("struct.revenant::detail::Operation") ||
          type->getName().starts_with("struct.revenant::detail::Driver"));
}

// False for callees, vtables, the linker's own lists, and what is only handed to the transformer.
bool takesAddress(const Use& use) {
  const User* user = use.getUser();
  if (const auto* call = dyn_cast<CallBase>(user)) {
    const Function* callee = call->getCalledFunction();
    return !call->isCallee(&use) &&
           (callee == nullptr ||
            !is_contained({"revenant_twins_of", "__cxa_atexit", "__cxa_thread_atexit",
                           "__cxa_throw", "__kmpc_fork_call", "revenant_drive"},
                          callee->getName()));
  }
  if (const auto* variable = dyn_cast<GlobalVariable>(user)) {
    return !isVtable(*variable) && !isOperation(*variable) &&
           !variable->getName().starts_with("llvm.");
  }
  if (isa<Function>(user) || isa<BlockAddress>(user)) return false;
  return !isa<Constant>(user) || any_of(user->uses(), takesAddress);
}

// The index in `(*object)[index](object, ...)`, as clang writes a virtual call.
std::optional<std::uint64_t> tableIndex(const CallBase& call) {
  const auto* load = dyn_cast<LoadInst>(call.getCalledOperand());
  const auto* slot =
      load != nullptr ? dyn_cast<GetElementPtrInst>(load->getPointerOperand()) : nullptr;
  if (slot == nullptr || slot->getNumIndices() != 1 ||
      !slot->getSourceElementType()->isPointerTy()) {
    return std::nullopt;
  }
  const auto* index = dyn_cast<ConstantInt>(slot->getOperand(1));
  return index != nullptr ? std::optional(index->getZExtValue()) : std::nullopt;
}

bool trace(Value* pointer, SetVector<Function*>& found, SmallPtrSetImpl<Value*>& seen) {
  if (!seen.insert(pointer).second || isa<ConstantPointerNull>(pointer)) return true;
  if (auto* function = dyn_cast<Function>(pointer->stripPointerCastsAndAliases())) {
    found.insert(function);
    return true;
  }
  bool complete = true;
  if (auto* argument = dyn_cast<Argument>(pointer)) {
    complete = argument->getParent()->hasLocalLinkage();
    for (const Use& use : argument->getParent()->uses()) {
      auto* call = dyn_cast<CallBase>(use.getUser());
      complete &= call != nullptr && call->isCallee(&use) &&
                  argument->getArgNo() < call->arg_size() &&
                  trace(call->getArgOperand(argument->getArgNo()), found, seen);
    }
    return complete;
  }
  auto* load = dyn_cast<LoadInst>(pointer);
  if (load == nullptr || !isa<AllocaInst>(load->getPointerOperand())) return false;
  for (User* user : load->getPointerOperand()->users()) {
    auto* store = dyn_cast<StoreInst>(user);
    if (store != nullptr && store->getPointerOperand() == load->getPointerOperand()) {
      complete &= trace(store->getValueOperand(), found, seen);
    } else {
      complete &= isa<LoadInst>(user) || cast<Instruction>(user)->isLifetimeStartOrEnd();
    }
  }
  return complete;
}

}  // namespace

CallTargets::CallTargets(Module& program) : fields_(program) {
  for (Function& function : program) {
    if (any_of(function.uses(), takesAddress)) uses_[&function].outsideVtables = true;
  }
  for (const GlobalVariable& global : program.globals()) {
    if (isVtable(global) && global.hasInitializer()) noteVtable(global);
  }
}

void CallTargets::noteVtable(const GlobalVariable& vtable) {
  for (const Value* table : vtable.getInitializer()->operand_values()) {
    std::uint64_t slot = 0;
    for (Value* entry : const_cast<User*>(cast<User>(table))->operand_values()) {
      auto* function = dyn_cast<Function>(entry->stripPointerCastsAndAliases());
      if (function != nullptr) uses_[function].vtableSlots.push_back(slot);
      // Offsets and type information come before the first slot.
      if (function != nullptr || slot != 0) ++slot;
    }
  }
}

SmallVector<Function*> CallTargets::of(const CallBase& call) const {
  return of(call.getFunctionType(), tableIndex(call));
}

SmallVector<Function*> CallTargets::of(FunctionType* type,
                                       std::optional<std::uint64_t> slot) const {
  SmallVector<Function*> targets;
  for (const auto& [function, uses] : uses_) {
    if (function->getFunctionType() == type &&
        (!slot || uses.outsideVtables || is_contained(uses.vtableSlots, *slot))) {
      targets.push_back(function);
    }
  }
  return targets;
}

SmallVector<Function*> CallTargets::likeliestOf(const CallBase& call) const {
  SmallVector<Function*> targets = of(call);
  erase_if(targets, [&](Function* each) { return !fields_.mayBeCalledBy(*each, call); });
  return targets;
}

bool CallTargets::isAddressTaken(const Function& function) const {
  return uses_.contains(const_cast<Function*>(&function));
}

SmallVector<Function*> CallTargets::calleesOf(const CallBase& call) const {
  return call.isIndirectCall() ? of(call) : namedCallees(call);
}

void CallTargets::addGiven(Function& taker, unsigned argument, StringRef parameters,
                           SetVector<Function*>& given) const {
  for (User* user : taker.users()) {
    auto* call = dyn_cast<CallBase>(user);
    if (call == nullptr || call->arg_size() <= argument ||
        call->getFunction()->hasFnAttribute("revenant-support") ||
        call->getFunction()->hasFnAttribute("revenant-copy") ||
        traceFunctions(call->getArgOperand(argument), given)) {
      continue;
    }
    // gc_cleanup only puts back the finalizer that it found.
    if (call->getDebugLoc() && isLibraryFile(*call->getDebugLoc())) continue;
    for (const auto& [function, uses] : uses_) {
      if (uses.outsideVtables &&
          std::ranges::equal(function->args(), parameters, [](const Argument& each, char letter) {
            return letter == 'p' ? each.getType()->isPointerTy() : each.getType()->isIntegerTy();
          })) {
        given.insert(function);
      }
    }
  }
}

SmallVector<Function*> namedCallees(const CallBase& call) {
  Value* callee = call.getCalledOperand()->stripPointerCastsAndAliases();
  if (auto* function = dyn_cast<Function>(callee)) return {function};
  auto* chooser = dyn_cast<GlobalIFunc>(callee);
  if (chooser == nullptr) return {};
  SmallVector<Function*> versions;
  SetVector<GlobalValue*> named;
  named.insert(chooser->getResolverFunction());
  for (GlobalValue* each : growing(named)) {
    GlobalObject* object = each->getAliaseeObject();
    auto* function = dyn_cast<Function>(object);
    if (function != nullptr && function->getFunctionType() == call.getFunctionType())
      versions.push_back(function);
    addReferences(*object, named);
  }
  return versions;
}

bool traceFunctions(Value* pointer, SetVector<Function*>& found) {
  SmallPtrSet<Value*, 16> seen;
  return trace(pointer, found, seen);
}

}  // namespace revenant::transform
