#include "prepare/thread_messages.hpp"

#include "bitcode/embedded.hpp"
#include "prepare/binary_data.hpp"
#include "rules/effects.hpp"
#include "rules/symbol_table.hpp"
#include "rules/text.hpp"

namespace revenant::transform {

namespace {

// A thread's code is not simplified, and these two reach the C library through a pointer.
bool wrapsPrinting(const CallBase* call) {
  return is_contained(
      {"_ZNSt7__cxx119to_stringEd", "_ZNSt7__cxx119to_stringEf", "_ZNSt7__cxx119to_stringEe"},
      calleeName(call));
}

bool wrapsParsing(const CallBase* call) {
  static SymbolTable<bool> names({{"_ZNSt7__cxx11{4sto[df],5stold}E*", true}});
  return names.find(calleeName(call)).has_value();
}

bool sends(const CallBase* call) {
  const TextUse use = textUseOf(*call);
  if (use.channel == detail::Channel::StandardOutput) return false;
  if (use.kind == TextUse::Prints) {
    return use.count != 0 || any_of(call->args(), [](const Value* each) {
             return each->getType()->isFloatingPointTy();
           });
  }
  const Effect effect = effectOf(*call);
  return use.kind == TextUse::PrintsList || wrapsPrinting(call) ||
         (effect.stream == Effect::Stream::Out && effect.consumes.length >= 0 &&
          !isConstantData(call->getArgOperand(effect.consumes.pointer)));
}

// Each insertion returns the stream that it was given.
bool isStandardStream(const Value* handle) {
  if (const auto* call = dyn_cast<CallBase>(handle))
    return !call->arg_empty() && isStandardStream(call->getArgOperand(0));
  if (const auto* load = dyn_cast<LoadInst>(handle)) handle = load->getPointerOperand();
  return isa<GlobalVariable>(handle) &&
         is_contained({"stdout", "stderr", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"},
                      handle->getName());
}

bool sendsElsewhere(const CallBase* call) {
  return sends(call) && none_of(call->args(), isStandardStream);
}

bool receives(const CallBase* call) {
  return readsAnything(call) || textUseOf(*call).kind == TextUse::Parses || wrapsParsing(call);
}

SmallVector<CallBase*> callsIn(ArrayRef<Function*> code, bool (*test)(const CallBase*)) {
  SmallVector<CallBase*> calls;
  for (Function* each : code) copy_if(all<CallBase>(*each), std::back_inserter(calls), test);
  return calls;
}

void reportSending(CallBase& call, Diagnostics& diagnostics) {
  const Refusal refusal{
      "output by another thread",
      "that thread has read a number that depends on the inputs, and the differentiated code may "
      "read or parse the output",
      std::string(kUseParallelFor) +
          "; if it is only output, declare the function that writes it with REVENANT_PASSIVE"};
  IRBuilder<> builder(&call);
  Value* first = call.getArgOperand(0);
  callSupport(builder, "revenant_stray_sends",
              {first->getType()->isPointerTy() ? first : Constant::getNullValue(builder.getPtrTy()),
               diagnostics.site(call, *call.getFunction(), refusal)});
}

// Afterwards, since it may have been waiting since before the run.
void reportReceiving(CallBase& call) {
  if (isa<InvokeInst>(call)) splitNormalEdges(*call.getFunction());
  IRBuilder<> builder(placeAfter(call));
  callSupport(builder, "revenant_stray_receives", {});
}

}  // namespace

bool reportMessages(ArrayRef<Function*> threadCode, ArrayRef<Function*> copies,
                    Diagnostics& diagnostics) {
  if (threadCode.empty()) return false;
  const SmallVector<CallBase*> sentByRun = callsIn(copies, sendsElsewhere);
  const SmallVector<CallBase*> received = callsIn(threadCode, receives);
  if (!sentByRun.empty() && !received.empty()) {
    for (CallBase* call : received) reportReceiving(*call);
    // What the thread writes may then be active, though nothing else that it can reach is.
    for (CallBase* call : sentByRun) {
      IRBuilder<> builder(call);
      callSupport(builder, "revenant_mark_active",
                  {call->getModule()->getNamedGlobal("revenant_strays_are_heard"),
                   builder.getInt32(detail::kAllPlanes)});
    }
  }
  if (callsIn(copies, receives).empty()) return false;
  const SmallVector<CallBase*> sent = callsIn(threadCode, sendsElsewhere);
  for (CallBase* call : sent) reportSending(*call, diagnostics);
  return !sent.empty();
}

}  // namespace revenant::transform
