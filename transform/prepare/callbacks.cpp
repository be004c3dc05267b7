#include "prepare/callbacks.hpp"

#include <llvm/Support/Regex.h>

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// A type's information refers to that of its bases. Without any, as under -fno-rtti, what is left
// is a function that the class inherits, or that overrides one that it must.
bool showsLibraryBase(const Value* entry) {
  static const Regex base("^_Z(TIN?|NK?)St.*(basic_[a-z]+buf|_resource|num_put|num_get)");
  static const Regex required("^_ZN.*11do_allocateEmm$");
  if (const auto* function = dyn_cast<Function>(entry)) {
    return base.match(function->getName()) || required.match(function->getName());
  }
  const auto* type = dyn_cast<GlobalVariable>(entry);
  if (type == nullptr || !type->getName().starts_with("_ZTI")) return false;
  return base.match(type->getName()) ||
         (type->hasInitializer() &&
          any_of(type->getInitializer()->operand_values(), showsLibraryBase));
}

void addDefined(Value* value, SetVector<Function*>& found) {
  auto* function = dyn_cast<Function>(value->stripPointerCastsAndAliases());
  if (function != nullptr && !function->isDeclarationForLinker()) found.insert(function);
}

}  // namespace

SetVector<Function*> findCallbacks(Module& program) {
  SetVector<Function*> found;
  for (GlobalVariable& vtable : program.globals()) {
    if (!vtable.getName().starts_with("_ZTV") || !vtable.hasInitializer()) continue;
    for (Value* table : vtable.getInitializer()->operand_values()) {
      const auto entries = cast<User>(table)->operand_values();
      if (none_of(entries, showsLibraryBase)) continue;
      for (Value* entry : entries) addDefined(entry, found);
    }
  }
  for (const char* name : {"__cxa_throw", "__cxa_init_primary_exception"}) {
    Function* taker = program.getFunction(name);
    if (taker == nullptr) continue;
    for (User* user : taker->users()) {
      if (auto* call = dyn_cast<CallBase>(user)) addDefined(call->getArgOperand(2), found);
    }
  }
  return found;
}

bool mayCallBack(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr) return false;
  const StringRef name = call->getCalledOperand()->getName();
  if (name.starts_with("_Zn")) return call->getModule()->getFunction(kSetNewHandler) != nullptr;
  if (effectOf(*call).kind != Effect::Retains) return false;
  return call->isIndirectCall() || name.starts_with("_Z") || name == "__cxa_end_catch";
}

}  // namespace revenant::transform
