#include "prepare/strays.hpp"

#include <llvm/Analysis/MemoryLocation.h>
#include <llvm/Transforms/Utils/EscapeEnumerator.h>

#include "bitcode/embedded.hpp"
#include "prepare/binary_data.hpp"
#include "prepare/callbacks.hpp"
#include "prepare/drives.hpp"
#include "prepare/library_threads.hpp"
#include "prepare/signals.hpp"
#include "prepare/thread_messages.hpp"
#include "prepare/threads.hpp"
#include "prepare/user_rules.hpp"
#include "rules/effects.hpp"
#include "rules/symbol_table.hpp"

namespace revenant::transform {

namespace {

struct Access {
  Instruction* at;
  Value* first;
  Value* bytes;
  bool writes;
};

bool callsCollector(const Instruction& instruction) {
  return calleeName(&instruction).starts_with("GC_");
}

bool isUnknownCall(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->isDeclaration() && !callee->isIntrinsic() &&
         !callee->getName().starts_with("revenant_") && effectOf(*call).kind == Effect::Unknown;
}

// For another thread: to end, or to send something.
bool mayWait(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  const StringRef name = calleeName(&instruction);
  return isUnknownCall(instruction) || (call != nullptr && readsAnything(call)) ||
         name.starts_with("_ZNSt6thread4join") || name.contains("futex_wait") ||
         name.starts_with("_ZNSt18condition_variable4wait");
}

// A stream may lead to a pipe, where a thread waits for its work.
bool mayGiveWork(const Instruction& instruction) {
  static SymbolTable<bool> outputs(
      {{"{,v}{,f,d}printf __{,v}{,f,d}printf_chk fflush fclose close _ZNSo* _ZSt*basic_ostream*",
        true}});
  const auto* call = dyn_cast<CallBase>(&instruction);
  return mayHandOver(instruction) || outputs.find(calleeName(&instruction)) ||
         (call != nullptr && effectOf(*call).stream == Effect::Stream::Out);
}

bool mayTakeWork(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return mayHandOver(instruction) || (call != nullptr && readsAnything(call));
}

bool anyInstruction(ArrayRef<Function*> code, bool (*test)(const Instruction&)) {
  return any_of(code, [&](Function* each) { return any_of(instructions(*each), test); });
}

// Any integer may hold a number's bytes, and a union's member is likely to.
bool mayBeNumber(Instruction& access, bool countsIntegers) {
  Type* type = getLoadStoreType(&access);
  const StringRef source = sourceTypeOf(access).name;
  return type->isFPOrFPVectorTy() ||
         (type->isIntOrIntVectorTy() && source != "bool" &&
          (countsIntegers || (source == "omnipotent char" && !type->isIntegerTy(8))));
}

SmallVector<Access> numberAccesses(Function& function, bool countsIntegers = false) {
  SmallVector<Access> accesses;
  IntegerType* word = Type::getInt64Ty(function.getContext());
  for (Instruction& at : instructions(function)) {
    const auto add = [&](const Value* first, Value* bytes, bool writes) {
      if (mayBeShared(first)) accesses.push_back({&at, const_cast<Value*>(first), bytes, writes});
    };
    if (isBlockOperation(at)) {
      if (at.getOperand(1)->getType()->isPointerTy())
        add(at.getOperand(1), at.getOperand(2), false);
      add(at.getOperand(0), at.getOperand(2), true);
    } else if (isUnknownCall(at)) {
      // Where the library stops is not known; it is taken to use the first number.
      for (const Value* argument : cast<CallBase>(at).args()) {
        if (!argument->getType()->isPointerTy()) continue;
        for (const bool writes : {false, true})
          add(argument, ConstantInt::get(word, sizeof(double)), writes);
      }
    } else if (const std::optional<MemoryLocation> place = MemoryLocation::getOrNone(&at)) {
      // A std::atomic<double> is moved as an integer.
      const bool isNumber = at.isAtomic()
                                ? ordersThreads(at) && place->Size.getValue() >= sizeof(float)
                                : isa<LoadInst, StoreInst>(at) && mayBeNumber(at, countsIntegers);
      if (!isNumber) continue;
      Value* bytes = ConstantInt::get(word, place->Size.getValue());
      if (!isa<StoreInst>(at)) add(place->Ptr, bytes, false);
      if (!isa<LoadInst>(at)) add(place->Ptr, bytes, true);
    }
  }
  return accesses;
}

bool anyWritesNumbers(ArrayRef<Function*> code, bool countsIntegers) {
  return any_of(code, [&](Function* each) {
    return any_of(numberAccesses(*each, countsIntegers),
                  [](const Access& access) { return access.writes; });
  });
}

bool storesNumbers(Function* function) {
  return any_of(numberAccesses(*function), [](const Access& access) {
    return isa<StoreInst>(access.at) && !access.at->isAtomic();
  });
}

// Without `targets`, only those of direct calls.
SetVector<Function*> withPlainCallees(ArrayRef<Function*> roots, const CallTargets* targets,
                                      const DenseSet<const Function*>& passive) {
  SetVector<Function*> code;
  const auto add = [&](Function* function) {
    if (!function->isDeclaration() && !passive.contains(function)) code.insert(function);
  };
  for_each(roots, add);
  for (Function* caller : growing(code)) {
    for (CallBase* call : all<CallBase>(*caller)) {
      Value* callee = call->getCalledOperand()->stripPointerCastsAndAliases();
      if (targets != nullptr && is_contained({"pthread_once", "call_once"}, callee->getName())) {
        // All that std::async runs is behind one of these.
        for_each(targets->of(FunctionType::get(Type::getVoidTy(call->getContext()), false)), add);
      } else if (call->isIndirectCall() && targets != nullptr) {
        for_each(targets->of(*call), add);
      } else {
        for_each(namedCallees(*call), add);
      }
    }
  }
  return code;
}

// They come in a structure, so only their types tell them from other functions.
void addCookieFunctions(Function& opener, const CallTargets& targets,
                        SetVector<Function*>& callbacks) {
  SetVector<Function*> given;
  for (const char* parameters : {"ppi", "p"}) targets.addGiven(opener, 2, parameters, given);
  for (Function* each : given) {
    if (each->getReturnType()->isIntegerTy(32) || each->getReturnType()->isIntegerTy(64))
      callbacks.insert(each);
  }
}

void meetBefore(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  inlineCall(callSupport(builder, "revenant_meet_strays", {}));
}

void reportCalls(Function& finalizer, bool mayThrow) {
  EscapeEnumerator exits(finalizer, "cleanup", mayThrow);
  while (IRBuilder<>* exit = exits.Next()) {
    callSupport(*exit, "revenant_report_finalizer", {exit->getInt32(-1)});
  }
  IRBuilder<> entry(&*finalizer.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  callSupport(entry, "revenant_report_finalizer", {entry.getInt32(1)});
}

}  // namespace

Strays::Strays(Module& program, const CallTargets& targets) : targets_(targets) {
  const DenseSet<const Function*> passive = findPassiveFunctions(program);
  SetVector<Function*> starts;
  SetVector<Function*> handlers;
  SetVector<Function*> callbacks = findCallbacks(program);
  for (Function& function : program) {
    const StringRef name = function.getName();
    if (name.starts_with("GC_") && name.contains("register_finalizer")) {
      targets.addGiven(function, 1, "pp", finalizers_);
    } else if (is_contained({"pthread_create", "GC_pthread_create", "__kmpc_fork_call"}, name)) {
      targets.addGiven(function, 2, "p", starts);
    } else if (function.isDeclaration() && setsSignalHandler(function)) {
      addSignalHandlers(function, targets, handlers);
    } else if (name == kSetNewHandler) {
      targets.addGiven(function, 0, "", callbacks);
    } else if (name.contains("MPI_") && name.contains_insensitive("keyval") &&
               name.contains("create")) {
      targets.addGiven(function, 0, "pipppp", callbacks);
      targets.addGiven(function, 1, "pipp", callbacks);
    } else if (name.starts_with("_ZNSt8ios_base17register_callback")) {
      targets.addGiven(function, 1, "ipi", callbacks);
    } else if (name == kOpenCookie) {
      addCookieFunctions(function, targets, callbacks);
    } else if (name == "thrd_create") {
      targets.addGiven(function, 1, "p", starts);
    } else if (name.starts_with("_ZNSt6thread11_State_impl") && name.contains("6_M_runEv")) {
      starts.insert(&function);
    }
  }
  finalizerCode_ = withPlainCallees(finalizers_.getArrayRef(), &targets, passive);
  for (Function* handler : handlers) {
    if (mayPassNumbersOn(withPlainCallees(handler, &targets, passive).getArrayRef()))
      handlers_.push_back(handler);
  }
  for (Function* callback : callbacks) {
    const SetVector<Function*> code = withPlainCallees(callback, &targets, passive);
    const bool stores = any_of(code, storesNumbers);
    const bool moves = any_of(code, movesBytes);
    if (!stores && !moves) continue;
    callbacksStore_ |= stores;
    callbacksMove_ |= moves;
    callbacks_.insert(callback);
    callbackCode_.set_union(code);
  }
  for (Function* start : starts) {
    const SetVector<Function*> code = withPlainCallees(start, &targets, passive);
    if (anyInstruction(code.getArrayRef(), mayTakeWork)) threadCode_.set_union(code);
    if (start->arg_size() == 1 &&
        any_of(withPlainCallees(start, nullptr, passive),
               [&](Function* each) { return callsLibrary(*each, targets, passive); })) {
      startsThatCallLibraries_.push_back(start);
    }
    threadsCollect_ |= anyInstruction(code.getArrayRef(), callsCollector);
  }
}

void Strays::watch(ArrayRef<Function*> copies, Diagnostics& diagnostics) {
  const bool watchesFinalizers = anyWritesNumbers(finalizerCode_.getArrayRef(), false);
  const bool watchesThreads = anyInstruction(copies, mayGiveWork) &&
                              (reportMessages(threadCode_.getArrayRef(), copies, diagnostics) ||
                               anyWritesNumbers(threadCode_.getArrayRef(), true));
  if (!watchesFinalizers) finalizerCode_.clear();
  if (!watchesThreads) threadCode_.clear();
  if (anyInstruction(copies, mayHandOver)) {
    for (Function* handler : handlers_) reportHandler(*handler, diagnostics);
  }

  for (Function* copy : copies) {
    for (Instruction* instruction : all<Instruction>(*copy)) {
      auto* call = dyn_cast<CallBase>(instruction);
      const bool drives = call != nullptr && driveOf(*call);
      if (callbacksMove_ && call != nullptr) checkMovesDuring(*call, diagnostics);
      if ((watchesFinalizers && (drives || callsCollector(*instruction))) ||
          (callbacksStore_ && (drives || mayCallBack(*instruction))) ||
          ((watchesThreads || threadsCollect_) &&
           (drives || mayGiveWork(*instruction) || mayWait(*instruction)))) {
        auto* invoke = dyn_cast<InvokeInst>(instruction);
        meetBefore(invoke != nullptr ? *placeAfter(*invoke) : *instruction->getNextNode());
        meetBefore(*instruction);
      }
    }
  }

  callbackCode_ = isolateCallbacks(callbacks_, callbackCode_, targets_);
  SetVector<Function*> code = finalizerCode_;
  code.set_union(threadCode_);
  code.set_union(callbackCode_);
  for (Function* function : code) {
    Refusal refusal{"a write by a finalizer or another thread",
                    "the result uses that number, and such code has no derivatives",
                    "compute it in the differentiated code, or declare the function that writes it "
                    "with REVENANT_PASSIVE if it is a constant"};
    if (callbackCode_.contains(function)) {
      refusal.subject = "a write by a function that MPI or the C++ library calls back";
    } else if (threadCode_.contains(function) && !finalizers_.contains(function)) {
      refusal.wayOut = kUseParallelFor;
    }
    for (auto [at, first, bytes, writes] :
         numberAccesses(*function, threadCode_.contains(function))) {
      IRBuilder<> builder(at);
      // While it counts as a move, it is refused only if the bytes are active.
      if (isBlockOperation(*at) && callbacksMove_ && callbackCode_.contains(function)) {
        bytes = builder.CreateSelect(callSupport(builder, "revenant_stray_moves_count", {}),
                                     builder.getInt64(0), bytes);
      }
      callSupport(builder, "revenant_report_stray",
                  {first, bytes,
                   writes ? diagnostics.site(*at, *function, refusal)
                          : Constant::getNullValue(builder.getPtrTy())});
    }
  }
  if (callbacksMove_) for_each(callbackCode_, [](Function* each) { reportMoves(*each); });
  for (Function* finalizer : finalizers_) {
    if (finalizerCode_.contains(finalizer)) reportCalls(*finalizer, false);
  }
  for (Function* callback : callbacks_) reportCalls(*callback, true);
}

}  // namespace revenant::transform
