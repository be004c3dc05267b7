#include "prepare/callbacks.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "bitcode/embedded.hpp"
#include "prepare/workspace.hpp"
#include "prepare/writes.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// A type's information refers to that of its bases. Without any, as under -fno-rtti, what is left
// is a function that the class inherits, or that overrides one that it must.
bool showsLibraryBase(const Value* entry) {
  static const Regex base(
      "^_Z(TIN?|NK?)St.*(basic_[a-z]+buf|_resource|facet|error_category|"
      "(num|money|time)_(put|get)|punct|ctype|codecvt|collate|messages)");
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

// A call through a pointer still reaches the original.
void divertDuringCallbacks(Function& original, Function& clone) {
  Instruction* first = &*original.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  IRBuilder<> builder(first);
  if (DISubprogram* source = original.getSubprogram())
    builder.SetCurrentDebugLocation(DILocation::get(original.getContext(), 0, 0, source));
  Instruction* end =
      SplitBlockAndInsertIfThen(callSupport(builder, "revenant_any_calls_back", {}), first, true);
  builder.SetInsertPoint(end->getParent());
  end->eraseFromParent();
  CallInst* call =
      builder.CreateCall(&clone, SmallVector<Value*>(make_pointer_range(original.args())));
  call->setAttributes(clone.getAttributes().removeFnAttributes(clone.getContext()));
  call->setCallingConv(clone.getCallingConv());
  call->setIsNoInline();
  builder.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
}

// The entries have been listed already, so a clone's request would get no answer.
bool asksForTwins(Function& function) {
  return any_of(all<CallBase>(function), [](const CallBase* call) {
    return isNamed(call->getCalledFunction(), "revenant_twins_of");
  });
}

struct Move {
  Value* first;
  // Null if it is what the call consumes.
  Value* bytes;
};

SmallVector<Move> movesOf(Instruction& at) {
  SmallVector<Move> moves;
  auto* call = dyn_cast<CallBase>(&at);
  if (isBlockOperation(at)) {
    for (Value* place : {call->getArgOperand(0), call->getArgOperand(1)}) {
      if (place->getType()->isPointerTy()) moves.push_back({place, call->getArgOperand(2)});
    }
  } else if (call != nullptr) {
    const Effect effect = effectOf(*call);
    if (effect.consumes.pointer != Extent::kNone && effect.stream == Effect::Stream::Out)
      moves.push_back({call->getArgOperand(effect.consumes.pointer), nullptr});
  } else if (isa<LoadInst, StoreInst>(at) && getLoadStoreType(&at)->isIntegerTy(8) &&
             sourceTypeOf(at).name != "bool") {
    moves.push_back({getLoadStorePointerOperand(&at), IRBuilder<>(&at).getInt64(1)});
  }
  erase_if(moves, [](const Move& move) { return !mayBeShared(move.first); });
  return moves;
}

// After the marks of what the call itself has overwritten.
Instruction* placeAfterMarks(CallBase& call) {
  Instruction* place = placeAfter(call);
  for (Instruction* at = place; !at->isTerminator(); at = at->getNextNode()) {
    if (!isa<CallBase>(at) || isa<IntrinsicInst>(at)) continue;
    const StringRef name = cast<CallBase>(at)->getCalledOperand()->getName();
    if (!name.starts_with("revenant_") && name != "strlen") break;
    if (name == "revenant_mark_overwritten") place = at->getNextNode();
  }
  return place;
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
  const Effect::Kind kind = effectOf(*call).kind;
  if (kind == Effect::Operates) {
    const auto* operation = dyn_cast<CallBase>(call->getArgOperand(0));
    return operation != nullptr &&
           isNamed(operation->getCalledFunction(), "revenant_mpi_operation");
  }
  if (kind == Effect::Harmless) return call->getModule()->getFunction(kOpenCookie) != nullptr;
  if (kind != Effect::Retains) return false;
  return call->isIndirectCall() || name.starts_with("_Z") || name == "__cxa_end_catch";
}

SetVector<Function*> isolateCallbacks(const SetVector<Function*>& callbacks,
                                      const SetVector<Function*>& code,
                                      const CallTargets& targets) {
  MapVector<Function*, Function*> own;
  for (Function* function : code) {
    own[function] = function;
    if (callbacks.contains(function) || !Workspace::canCopy(*function) || function->isVarArg() ||
        function->isPresplitCoroutine() || asksForTwins(*function) ||
        any_of(*function, std::mem_fn(&BasicBlock::hasAddressTaken))) {
      continue;
    }
    ValueToValueMapTy values;
    Function* clone = own[function] = CloneFunction(function, values);
    clone->setComdat(nullptr);
    clone->setLinkage(GlobalValue::InternalLinkage);
  }
  SetVector<Function*> isolated;
  for (const auto [original, clone] : own) {
    isolated.insert(clone);
    for (CallBase* call : all<CallBase>(*clone)) {
      auto* callee = dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
      if (Function* other = own.lookup(callee)) call->setCalledOperand(other);
    }
    if (clone != original && targets.isAddressTaken(*original))
      divertDuringCallbacks(*original, *clone);
  }
  return isolated;
}

bool movesBytes(Function* function) {
  return any_of(instructions(*function), [](Instruction& at) { return !movesOf(at).empty(); });
}

void reportMoves(Function& function) {
  for (Instruction* at : all<Instruction>(function)) {
    IRBuilder<> builder(at);
    for (auto [first, bytes] : movesOf(*at)) {
      if (auto* call = dyn_cast<CallBase>(at); bytes == nullptr)
        bytes = emitBytes(builder, *call, effectOf(*call).consumes);
      callSupport(builder, "revenant_stray_moves", {first, bytes});
    }
  }
}

void checkMovesDuring(CallBase& call, Diagnostics& diagnostics) {
  // What a call has moved before it threw is checked where that is caught.
  const bool catches = call.getCalledOperand()->getName() == "__cxa_begin_catch";
  if (!catches && !mayCallBack(call)) return;
  // Those that go through a pointer are the library's virtual functions.
  if (call.hasFnAttr(kPassiveAttribute) && !call.isIndirectCall()) return;
  IRBuilder<> builder(&call);
  if (!catches) callSupport(builder, "revenant_call_watches_moves", {});
  builder.SetInsertPoint(placeAfterMarks(call));
  // To the analyses, any variable stands for all the memory that has escaped.
  Value* isActive = callSupport(builder, "revenant_mark_read",
                                {call.getModule()->getNamedGlobal("revenant_strays_are_heard"),
                                 builder.getInt32(detail::kAllPlanes)});
  operateOnFiles(
      builder, "revenant_stray_moved",
      {isActive, diagnostics.site(
                     call, *call.getFunction(),
                     {"a copy of bytes by a function that the C++ library calls back",
                      "it reads or writes over a number that depends on the inputs",
                      "copy them in the differentiated code, or make the call from a function "
                      "declared with REVENANT_PASSIVE if they are never used as numbers again"})});
}

}  // namespace revenant::transform
