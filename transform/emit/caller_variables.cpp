#include "emit/caller_variables.hpp"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Transforms/Utils/EscapeEnumerator.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

#include "emit/emit.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

struct Variable {
  Value* first;
  std::uint64_t bytes;
};

// A smaller one holds no pointer, and nothing before or after the number that is pointed at.
bool needsBounds(const Variable& variable) { return variable.bytes >= sizeof(void*); }

bool followsPointers(Module& program) {
  const Function* expose = program.getFunction("revenant_expose");
  return program.getFunction("revenant_expose_globals") != nullptr ||
         (expose != nullptr && any_of(expose->users(), [](const User* call) {
            constexpr unsigned kFollowPointers = 3;
            return !PatternMatch::match(call->getOperand(kFollowPointers), PatternMatch::m_Zero());
          }));
}

// Naming a function counts as calling it: that is how an optimiser gets its objective.
SmallVector<Function*> findCallersOfEntries(Module& program) {
  SetVector<Constant*> leading;
  for (GlobalVariable& global : program.globals()) {
    if (global.getName().starts_with(kTwinsOfEntry)) leading.insert(&global);
  }
  SmallVector<Function*> callers;
  for (std::size_t k = 0; k < leading.size(); ++k) {
    if (auto* function = dyn_cast<Function>(leading[k])) callers.push_back(function);
    for (User* user : leading[k]->users()) {
      auto* instruction = dyn_cast<Instruction>(user);
      leading.insert(instruction != nullptr ? instruction->getFunction() : cast<Constant>(user));
    }
  }
  return callers;
}

SmallVector<Variable> escapingSlots(Function& function) {
  SmallVector<Variable> slots;
  for (AllocaInst* slot : all<AllocaInst>(function)) {
    if (!slot->isStaticAlloca()) continue;
    const Variable variable{slot, *slot->getAllocationSize(function.getDataLayout())};
    if (needsBounds(variable) && PointerMayBeCaptured(slot, true, true)) slots.push_back(variable);
  }
  return slots;
}

SmallVector<Variable> escapingGlobals(Module& program) {
  SmallVector<Variable> globals;
  for (GlobalVariable& global : program.globals()) {
    if (global.isDeclaration() || global.isThreadLocal() || global.hasAppendingLinkage() ||
        !mayHoldNumbers(global)) {
      continue;
    }
    const Variable variable{&global,
                            program.getDataLayout().getTypeAllocSize(global.getValueType())};
    GlobalStatus uses;
    if (needsBounds(variable) &&
        (!global.hasLocalLinkage() || GlobalStatus::analyzeGlobal(&global, uses))) {
      globals.push_back(variable);
    }
  }
  return globals;
}

void report(IRBuilderBase& builder, Value* table, std::size_t count, bool areAlive) {
  const FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      areAlive ? "revenant_add_variables" : "revenant_remove_variables", builder.getVoidTy(),
      builder.getPtrTy(), builder.getInt64Ty());
  builder.CreateCall(callee, {table, builder.getInt64(count)})->setDoesNotThrow();
}

void reportFrame(Function& function) {
  const SmallVector<Variable> slots = escapingSlots(function);
  if (slots.empty()) return;
  BasicBlock& entry = function.getEntryBlock();
  for (const Variable& slot : slots) {
    cast<AllocaInst>(slot.first)->moveBefore(entry, entry.begin());
    // Disjoint scopes would share an address.
    for (User* user : to_vector(slot.first->users())) {
      if (auto* mark = dyn_cast<LifetimeIntrinsic>(user)) mark->eraseFromParent();
    }
  }
  IRBuilder<> builder(&*entry.getFirstNonPHIOrDbgOrAlloca());
  Type* extent = StructType::get(builder.getPtrTy(), builder.getInt64Ty());
  Value* table = newSlot(function, ArrayType::get(extent, slots.size()));
  for (const auto [k, slot] : enumerate(slots)) {
    // What earlier frames left in it would be taken for pointers.
    builder.CreateMemSet(slot.first, builder.getInt8(0), slot.bytes, MaybeAlign());
    builder.CreateStore(slot.first, builder.CreateConstGEP2_32(extent, table, k, 0));
    builder.CreateStore(builder.getInt64(slot.bytes),
                        builder.CreateConstGEP2_32(extent, table, k, 1));
  }
  report(builder, table, slots.size(), true);
  EscapeEnumerator exits(function);
  while (IRBuilder<>* exit = exits.Next()) report(*exit, table, slots.size(), false);
}

void reportGlobals(Module& program) {
  const SmallVector<Variable> globals = escapingGlobals(program);
  if (globals.empty()) return;
  SmallVector<Constant*> fields;
  for (const auto [first, bytes] : globals) {
    fields.append({cast<Constant>(first), IRBuilder<>(program.getContext()).getInt64(bytes)});
  }
  Constant* table = addConstant(program, ConstantStruct::getAnon(fields), "revenant.variables");
  runAtLoadAndUnload(program, "revenant.bounds", [&](IRBuilderBase& builder, bool isLoad) {
    report(builder, table, globals.size(), isLoad);
  });
}

}  // namespace

void reportCallerVariables(Module& program) {
  if (!followsPointers(program)) return;
  for (Function* caller : findCallersOfEntries(program)) reportFrame(*caller);
  reportGlobals(program);
}

}  // namespace revenant::transform
