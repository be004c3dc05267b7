#include "prepare/library_marks.hpp"

#include <llvm/Transforms/Utils/Local.h>

#include <ios>

#include "bitcode/embedded.hpp"
#include "rules/effects.hpp"
#include "rules/scanf.hpp"

namespace revenant::transform {

namespace {

Value* onlyIf(IRBuilderBase& builder, Value* condition, Value* bytes) {
  return builder.CreateSelect(condition, bytes, builder.getInt64(0));
}

Value* bytesOfText(IRBuilderBase& builder, Value* text) {
  return builder.CreateAdd(emitTextLength(builder, text), builder.getInt64(1));
}

// A line may hold zeros, and fgets does not say where it ends.
void replaceLineReading(CallBase& call) {
  CallInst& plain = asPlainCall(call);
  IRBuilder<> builder(&plain);
  Value* line = plain.getArgOperand(0);
  Value* bytes = callSupport(
      builder, "revenant_call_reads_line",
      {line, plain.getArgOperand(plain.arg_size() - 2), plain.getArgOperand(plain.arg_size() - 1)});
  callSupport(builder, "revenant_mark_overwritten", {line, bytes});
  replaceAndErase(plain, builder.CreateSelect(builder.CreateIsNotNull(bytes), line,
                                              Constant::getNullValue(line->getType())));
}

// Marks the numbers that a scanf reads, each only if the call got that far. Where only the run can
// tell which they are, an operation does so (prepare/text.cpp).
void markScanned(CallBase& call, unsigned formatArgument) {
  IRBuilder<> builder(placeAfter(call));
  for (const Scanned& each : scannedBy(call, formatArgument).value_or(std::vector<Scanned>())) {
    // Integers and characters count too: they may be a number's bits.
    if (each.bytes == 0 && !each.isText) continue;
    Value* reached = builder.CreateICmpSGE(&call, builder.getInt32(each.assigned));
    Value* target = call.getArgOperand(each.argument);
    Value* bytes = builder.getInt64(each.bytes);
    if (each.isText) {
      bytes = bytesOfText(builder, builder.CreateSelect(reached, target,
                                                        Constant::getNullValue(target->getType())));
    }
    callSupport(builder, "revenant_mark_overwritten", {target, onlyIf(builder, reached, bytes)});
  }
}

// libstdc++ keeps it in the stream's virtual base, whose offset is in the vtable.
Value* stateOf(IRBuilderBase& builder, Value* stream) {
  constexpr std::int64_t kBaseOffset = -24;
  constexpr std::int64_t kStateOffset = 32;
  const auto load = [&](Type* type, Value* base, std::int64_t offset) {
    return builder.CreateLoad(type, builder.CreatePtrAdd(base, builder.getInt64(offset)));
  };
  Value* offset = load(builder.getInt64Ty(), load(builder.getPtrTy(), stream, 0), kBaseOffset);
  return load(builder.getInt32Ty(), builder.CreatePtrAdd(stream, offset), kStateOffset);
}

// A stream that is at its end, or has failed or broken, leaves the number alone. One that meets
// other text writes 0 or the largest number, except to a complex one.
Value* wasExtracted(CallBase& call, const Extent& extent, IRBuilderBase& after) {
  const auto firstWord = [&](IRBuilderBase& builder) {
    Type* word = builder.getIntNTy(8 * std::min<unsigned>(extent.unit, sizeof(double)));
    return builder.CreateFreeze(builder.CreateLoad(word, call.getArgOperand(extent.pointer)));
  };
  IRBuilder<> before(&call);
  Value* wasGood = before.CreateIsNull(stateOf(before, call.getArgOperand(0)));
  Value* state = stateOf(after, call.getArgOperand(0));
  const auto lacks = [&](std::ios::iostate bit) {
    return after.CreateIsNull(after.CreateAnd(state, bit));
  };
  Value* succeeded = lacks(std::ios::failbit | std::ios::badbit);
  if (call.getCalledOperand()->getName().contains("complex")) return succeeded;
  return after.CreateOr({succeeded,
                         after.CreateAnd(wasGood, lacks(std::ios::eofbit | std::ios::badbit)),
                         after.CreateICmpNE(firstWord(before), firstWord(after))});
}

// Word `index` of a libstdc++ object.
Value* loadWord(IRBuilderBase& builder, Type* type, Value* object, unsigned index) {
  return builder.CreateLoad(type, builder.CreateConstGEP1_32(builder.getPtrTy(), object, index));
}

Value* bytesOverwritten(CallBase& call, const Effect& effect, IRBuilderBase& builder) {
  Value* whole = emitBytes(builder, call, effect.overwrites);
  switch (effect.outcome) {
    case Effect::Outcome::Whole:
    case Effect::Outcome::Line:
      return whole;
    case Effect::Outcome::Extraction:
      return onlyIf(builder, wasExtracted(call, effect.overwrites, builder), whole);
    case Effect::Outcome::ErrorCode: {
      Value* code = call.getType()->isStructTy() ? builder.CreateExtractValue(&call, 1) : &call;
      return onlyIf(builder, builder.CreateIsNull(code), whole);
    }
    case Effect::Outcome::CountInStream:
      // What gcount returns follows the vtable's address.
      return loadWord(builder, builder.getInt64Ty(), call.getArgOperand(0), 1);
    case Effect::Outcome::TextInResult:
      return onlyIf(builder, builder.CreateIsNotNull(&call), bytesOfText(builder, &call));
    case Effect::Outcome::Printed: {
      Value* terminated = builder.CreateAdd(whole, builder.getInt64(1));
      if (effect.overwrites.isIndirect)
        return onlyIf(builder, builder.CreateIsNotNull(whole), terminated);
      if (effect.room == Extent::kNone) return terminated;
      return builder.CreateBinaryIntrinsic(Intrinsic::umin, terminated,
                                           call.getArgOperand(effect.room));
    }
  }
  llvm_unreachable("unknown outcome");
}

void markOverwritten(CallBase& call, const Effect& effect, Instruction* before) {
  IRBuilder<> builder(before);
  Value* first = emitFirst(builder, call, effect.overwrites);
  if (isa<ConstantPointerNull>(first)) return;
  Value* bytes = bytesOverwritten(call, effect, builder);
  callSupport(builder, "revenant_mark_overwritten",
              {first, onlyIf(builder, builder.CreateIsNotNull(first), bytes)});
}

// An invoke of the same function, whose exceptions pass through a block of their own.
InvokeInst& withOwnLandingPad(CallBase& call) {
  if (auto* invoke = dyn_cast<InvokeInst>(&call)) {
    SplitBlockPredecessors(invoke->getUnwindDest(), {invoke->getParent()}, ".threw");
    return *invoke;
  }
  Function& function = *call.getFunction();
  IRBuilder<> builder(BasicBlock::Create(call.getContext(), "threw", &function));
  if (!function.hasPersonalityFn()) {
    FunctionCallee personality = function.getParent()->getOrInsertFunction(
        "__gxx_personality_v0", FunctionType::get(builder.getInt32Ty(), true));
    function.setPersonalityFn(cast<Constant>(personality.getCallee()));
  }
  LandingPadInst* pad =
      builder.CreateLandingPad(StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 0);
  pad->setCleanup(true);
  builder.CreateResume(pad);
  BasicBlock* block = call.getParent();
  changeToInvokeAndSplitBasicBlock(cast<CallInst>(&call), pad->getParent());
  return *cast<InvokeInst>(block->getTerminator());
}

// libstdc++'s string begins with its data and its length.
std::pair<Value*, Value*> charactersOf(IRBuilderBase& builder, Value* string) {
  Value* data = loadWord(builder, builder.getPtrTy(), string, 0);
  return {data, loadWord(builder, builder.getInt64Ty(), string, 1)};
}

// libstdc++'s ios_base has their count and their address here. Each is a pointer and a long.
std::pair<Value*, Value*> wordsOf(IRBuilderBase& builder, Value* stream) {
  constexpr unsigned kCount = 24;
  Value* count = builder.CreateZExt(loadWord(builder, builder.getInt32Ty(), stream, kCount),
                                    builder.getInt64Ty());
  Value* first = loadWord(builder, builder.getPtrTy(), stream, kCount + 1);
  return {first, builder.CreateMul(count, builder.getInt64(2 * sizeof(long)))};
}

}  // namespace

Value* storeBits(IRBuilderBase& builder, Value* integer) {
  Value* first = builder.CreateConstInBoundsGEP1_32(
      builder.getInt8Ty(), newSlot(*builder.GetInsertBlock()->getParent(), builder.getInt64Ty()),
      sizeof(double) - integer->getType()->getIntegerBitWidth() / 8);
  builder.CreateStore(integer, first);
  return first;
}

void markConsumed(IRBuilderBase& builder, StringRef cause, Value* first, Value* bytes) {
  callSupport(builder, "revenant_mark_consumed", {first, bytes})
      ->addFnAttr(Attribute::get(builder.getContext(), kCauseAttribute, cause));
}

void markConsumed(CallBase& call, Value* first, Value* bytes) {
  IRBuilder<> builder(&call);
  markConsumed(builder, call.getCalledOperand()->getName(), first, bytes);
}

void markLibraryEffects(CallBase& call) {
  const Effect effect = effectOf(call);
  if (effect.outcome == Effect::Outcome::Line) return replaceLineReading(call);
  IRBuilder<> builder(&call);
  if (effect.consumes.pointer != Extent::kNone && effect.stream == Effect::Stream::None) {
    Value* first = emitFirst(builder, call, effect.consumes);
    if (!isConstantData(first) && !isa<ConstantPointerNull>(first)) {
      markConsumed(call, first,
                   onlyIf(builder, builder.CreateIsNotNull(first),
                          emitBytes(builder, call, effect.consumes)));
    }
  }
  for (unsigned k = 0; k < effect.copiesWords; ++k) {
    const auto [first, bytes] = wordsOf(builder, call.getArgOperand(k));
    markConsumed(call, first, bytes);
  }
  if (effect.copiesString != Extent::kNone) {
    const auto [data, length] = charactersOf(builder, call.getArgOperand(effect.copiesString));
    markConsumed(call, data, length);
  }
  if (effect.fillsString != Extent::kNone) {
    builder.SetInsertPoint(placeAfter(call));
    const auto [data, length] = charactersOf(builder, call.getArgOperand(effect.fillsString));
    callSupport(builder, "revenant_mark_overwritten", {data, length});
  }
  if (effect.scanFormat != Extent::kNone) markScanned(call, effect.scanFormat);
  if (effect.overwrites.pointer == Extent::kNone) return;
  markOverwritten(call, effect, placeAfter(call));
  // A stream throws only after it has written what it could.
  if (!call.doesNotThrow() &&
      is_contained({Effect::Outcome::Extraction, Effect::Outcome::CountInStream}, effect.outcome)) {
    InvokeInst& invoke = withOwnLandingPad(call);
    markOverwritten(invoke, effect, placeAfter(*invoke.getLandingPadInst()));
  }
}

}  // namespace revenant::transform
