#include "prepare/replays.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/ValueTracking.h>

#include <ios>

#include "bitcode/embedded.hpp"
#include "diagnostics/diagnostics.hpp"
#include "prepare/calls.hpp"
#include "prepare/threads.hpp"
#include "revenant/detail/replay_abi.hpp"
#include "rules/effects.hpp"
#include "rules/replays.hpp"
#include "rules/scanf.hpp"

namespace revenant::transform {

namespace {

bool isLoggable(Type* type) {
  if (type->isStructTy()) return all_of(type->subtypes(), isLoggable);
  return type->isVoidTy() || type->isPointerTy() || type->isDoubleTy() || type->isFloatTy() ||
         (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
}

// By a signal's handler or another thread. A wider integer may be an address.
bool mayBeChangedFromOutside(const LoadInst& load) {
  return (load.isVolatile() || ordersThreads(load)) && load.getType()->isIntegerTy() &&
         load.getType()->getIntegerBitWidth() <= 32 && mayBeShared(load.getPointerOperand());
}

class CallRewriter {
 public:
  CallRewriter(CallBase& call, const Replay& replay)
      : call_(call), replay_(replay), builder_(&call) {
    replay.uses.split(uses_, ' ', -1, false);
  }

  void run() {
    if (replay_.kind == Replay::Refuse || (skips() && !canSkip())) {
      return refuseIf(support("is_checkpointed", {}), "a replay could neither repeat nor skip it",
                      "make the call outside the loop or, if only its result matters, declare the "
                      "function with REVENANT_PASSIVE");
    }
    if (replay_.kind == Replay::Local) {
      refuseIf(support("outlives", {object()}),
               "its object lies outside the step's own stack, so a replay could not make it again",
               "make the object a local variable of the step, or make it before the loop");
    }
    Value* isMade =
        skips() ? support("begins", {object(), builder_.getInt1(replay_.uses.contains('I'))})
                : nullptr;
    for (const StringRef use : uses_) describe(use);
    if (isMade != nullptr) makeOnlyIf(isMade);
  }

 private:
  [[nodiscard]] bool skips() const { return replay_.kind == Replay::Skip; }
  [[nodiscard]] bool canSkip() const {
    return isLoggable(call_.getType()) && !call_.doesNotReturn();
  }

  Value* support(StringRef name, ArrayRef<Value*> arguments) {
    return callSupport(builder_, ("revenant_call_" + name).str(), arguments);
  }

  void refuseIf(Value* condition, const char* cause, const char* wayOut) {
    const Function* callee = call_.getCalledFunction();
    const std::string what =
        callee != nullptr ? "the call to '" + sourceName(callee->getName()) + "'" : "this call";
    describeRefusal(*callSupport(builder_, "revenant_mark_refused", {condition}),
                    {what + " in a checkpointed step", cause, wayOut});
  }

  Value* object() {
    for (const StringRef use : uses_) {
      if (is_contained({'o', 'i'}, toLower(use[0]))) return call_.getArgOperand(use[1] - '0');
    }
    return Constant::getNullValue(builder_.getPtrTy());
  }

  Value* unknownBytes() { return builder_.getInt64(detail::kUnknownBytes); }

  Value* objectBytes(unsigned argument) {
    std::uint64_t bytes = call_.getParamDereferenceableBytes(argument);
    if (bytes != 0 ||
        getObjectSize(call_.getArgOperand(argument), bytes, call_.getDataLayout(), nullptr)) {
      return builder_.getInt64(bytes);
    }
    return unknownBytes();
  }

  // `sizes` is what follows the argument's number.
  Value* bytesOf(unsigned argument, StringRef sizes) {
    if (sizes.empty()) return objectBytes(argument);
    unsigned constant = 0;
    if (sizes.consume_front("=") && to_integer(sizes, constant)) return builder_.getInt64(constant);
    Value* bytes = builder_.getInt64(1);
    for (; !sizes.empty(); sizes = sizes.drop_front(2)) {
      bytes = builder_.CreateMul(
          bytes, builder_.CreateZExtOrTrunc(call_.getArgOperand(sizes[1] - '0'), bytes->getType()));
    }
    return bytes;
  }

  void writes(Value* pointer, Value* bytes, bool mayHoldPointers = false) {
    if (skips()) {
      support("writes", {pointer, bytes, builder_.getInt1(mayHoldPointers)});
    } else {
      support("touches", {pointer, bytes, builder_.getTrue()});
    }
  }

  void writesArguments(bool onlyReferences) {
    for (const auto [k, argument] : enumerate(call_.args())) {
      if (!argument->getType()->isPointerTy() || call_.isByValArgument(k)) continue;
      const auto* global = dyn_cast<GlobalObject>(getUnderlyingObject(argument));
      const auto* variable = dyn_cast_or_null<GlobalVariable>(global);
      if (global != nullptr && (variable == nullptr || variable->isConstant())) continue;
      if (onlyReferences && call_.getParamDereferenceableBytes(k) == 0 &&
          !call_.paramHasAttr(k, Attribute::StructRet)) {
        continue;
      }
      writes(argument, objectBytes(k), true);
    }
  }

  void writesScanned(unsigned format) {
    const std::optional<std::vector<Scanned>> conversions = scannedBy(call_, format);
    if (!conversions) return writesArguments(false);
    for (const Scanned& each : *conversions) {
      writes(call_.getArgOperand(each.argument),
             each.bytes != 0 ? builder_.getInt64(each.bytes) : objectBytes(each.argument));
    }
  }

  void writesText(unsigned argument) {
    Value* length = emitTextLength(builder_, call_.getArgOperand(argument + 1));
    writes(call_.getArgOperand(argument), builder_.CreateAdd(length, builder_.getInt64(1)));
  }

  void describe(StringRef use) {
    const char letter = use[0];
    if (letter == '?') support("is_passive", {});
    if (letter == '*' || letter == '?') return writesArguments(letter == '*');
    if (letter == 'x') return static_cast<void>(support("uses_exception", {}));
    const unsigned k = use[1] - '0';
    const StringRef sizes = use.drop_front(2);
    Value* pointer = call_.getArgOperand(k);
    Value* isCapital = builder_.getInt1(isUpper(letter));
    const auto mode = [&] {
      return builder_.CreateOr(call_.getArgOperand(k + 1), isUpper(letter) ? std::ios::out : 0);
    };
    switch (toLower(letter)) {
      case 'r':
        support("touches", {pointer, bytesOf(k, sizes), builder_.getFalse()});
        break;
      case 'w':
        return writes(pointer, bytesOf(k, sizes));
      case 't':
        support("reads_text", {pointer, sizes.empty() ? unknownBytes() : bytesOf(k, sizes)});
        break;
      case 'c':
        return writesText(k);
      case 'f':
        return writesScanned(k);
      case 'b':
        support("touches_tree", {pointer, isCapital});
        break;
      case 'l':
        support("touches_list", {pointer, isCapital});
        break;
      case 'i':
        support("writes_stream", {pointer});
        break;
      case 'g':
        return call_.setArgOperand(k, support("writes_string", {pointer}));
      case 'p':
        return call_.setArgOperand(k, support("opens", {pointer, mode()}));
      case 'q':
        return call_.setArgOperand(k, support("opens_string", {pointer, mode()}));
      default:
        break;
    }
  }

  Value* logged(Value* result) {
    Type* type = result->getType();
    if (type->isStructTy()) {
      for (unsigned k = 0; k < type->getStructNumElements(); ++k) {
        result =
            builder_.CreateInsertValue(result, logged(builder_.CreateExtractValue(result, k)), k);
      }
      return result;
    }
    if (type->isPointerTy()) {
      const bool hasPointer = !call_.arg_empty() && call_.getArgOperand(0)->getType() == type;
      return support("pointer",
                     {result, hasPointer ? call_.getArgOperand(0) : Constant::getNullValue(type)});
    }
    if (type->isIntegerTy()) return builder_.CreateTrunc(support("integer", {result}), type);
    return builder_.CreateFPTrunc(
        support("number", {builder_.CreateFPExt(result, builder_.getDoubleTy())}), type);
  }

  void makeOnlyIf(Value* condition) {
    BasicBlock* head = call_.getParent();
    BasicBlock* made = SplitBlock(head, &call_);
    Instruction* next = placeAfter(call_);
    BasicBlock* returned = next->getParent();
    BasicBlock* joined = SplitBlock(returned, next);
    ReplaceInstWithInst(head->getTerminator(), BranchInst::Create(made, joined, condition));
    builder_.SetInsertPoint(joined, joined->begin());
    if (!call_.use_empty()) {
      PHINode* result = builder_.CreatePHI(call_.getType(), 2);
      call_.replaceAllUsesWith(logged(result));
      result->addIncoming(&call_, returned);
      result->addIncoming(Constant::getNullValue(call_.getType()), head);
    }
    support("ends", {});
  }

  CallBase& call_;
  Replay replay_;
  IRBuilder<> builder_;
  SmallVector<StringRef> uses_;
};

}  // namespace

void prepareForReplays(Function& copy) {
  for (Instruction* instruction : all<Instruction>(copy)) {
    if (isa<FPMathOperator>(instruction)) instruction->setHasAllowContract(false);
  }
  for (LoadInst* load : all<LoadInst>(copy)) {
    if (!mayBeChangedFromOutside(*load)) continue;
    IRBuilder<> builder(placeAfter(*load));
    callSupport(builder, "revenant_call_expects", {builder.CreateZExt(load, builder.getInt32Ty())});
  }
  for (InvokeInst* invoke : all<InvokeInst>(copy)) FoldSingleEntryPHINodes(invoke->getNormalDest());
  for (CallBase* call : all<CallBase>(copy)) {
    const bool isBarrier = call->isInlineAsm() && call->getType()->isVoidTy();
    if (!isBarrier && (isa<IntrinsicInst>(call) || is_contained({Effect::Harmless, Effect::Relinks,
                                                                 Effect::Retains, Effect::Unknown},
                                                                effectOf(*call).kind))) {
      CallRewriter(*call, replayOf(*call)).run();
    }
  }
}

}  // namespace revenant::transform
