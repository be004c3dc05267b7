#include "prepare/writes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Regex.h>

#include "bitcode/embedded.hpp"
#include "lanes.hpp"
#include "prepare/library_marks.hpp"
#include "prepare/variadics.hpp"
#include "rules/effects.hpp"
#include "rules/text.hpp"

namespace revenant::transform {

namespace {

using detail::Channel;

Value* lastArgument(const CallBase& call) { return call.getArgOperand(call.arg_size() - 1); }

// Where a byte lies, if it can be part of a number: it was read from memory, or cut out of a wider
// integer.
Value* placeOfByte(IRBuilderBase& builder, Value* byte) {
  while (isa<ZExtInst, SExtInst>(byte)) byte = cast<Instruction>(byte)->getOperand(0);
  if (auto* load = dyn_cast<LoadInst>(byte)) return load->getPointerOperand();
  if (!isa<TruncInst, BinaryOperator>(byte)) return nullptr;
  return storeBits(builder, builder.CreateZExtOrTrunc(byte, builder.getInt8Ty()));
}

// The first byte and the size. The first is null if the call writes nothing that may be a number.
std::pair<Value*, Value*> bytesWrittenBy(CallBase& call, WaysBack ways) {
  IRBuilder<> builder(&call);
  if (textUseOf(call).kind == TextUse::PrintsInteger) {
    Value* integer = lastArgument(call);
    if (!ways.parsesIntegers || isa<Constant>(integer)) return {};
    return {storeBits(builder, integer),
            builder.getInt64(bytesOf(integer->getType(), call.getDataLayout()))};
  }
  const Effect effect = effectOf(call);
  if (effect.sentByte != Extent::kNone) {
    return {placeOfByte(builder, call.getArgOperand(effect.sentByte)), builder.getInt64(1)};
  }
  if (effect.stream != Effect::Stream::Out || effect.consumes.pointer == Extent::kNone) return {};
  Value* first = call.getArgOperand(effect.consumes.pointer);
  if (isConstantData(first)) return {};
  return {first, emitBytes(builder, call, effect.consumes)};
}

// A C function that the table of text lacks is given its file last, or its descriptor first.
std::pair<Channel, Value*> targetOf(CallBase& call) {
  Value* first = call.getArgOperand(0);
  if (const TextUse use = textUseOf(call); use.kind != TextUse::None) return {use.channel, first};
  if (calleeName(&call).starts_with("_Z")) {
    return {calleeName(&call).contains("basic_streambuf") ? Channel::StreamBuffer : Channel::Stream,
            first};
  }
  if (call.arg_size() == 1) return {Channel::StandardOutput, first};
  if (lastArgument(call)->getType()->isPointerTy()) return {Channel::File, lastArgument(call)};
  return {Channel::Descriptor, first};
}

Value* activePlanes(IRBuilderBase& builder, Value* first) {
  Value* planes = builder.getInt64(0);
  for (const Plane plane : kPlanes) {
    Value* isActive =
        callSupport(builder, "revenant_mark_read", {first, builder.getInt32(setOf(plane))});
    planes = builder.CreateOr(planes, builder.CreateSelect(isActive, builder.getInt64(setOf(plane)),
                                                           builder.getInt64(0)));
  }
  return planes;
}

// The fields of a WritingEvent.
SmallVector<Value*> describeWriting(IRBuilderBase& builder, CallBase& call, Value* first,
                                    Value* bytes, WaysBack ways, Diagnostics& diagnostics) {
  auto [channel, handle] = targetOf(call);
  if (ways.readsAtAnyTime) channel = Channel::Memory;
  const StringRef name = calleeName(&call) == kPrintsIntegerMark
                             ? call.getFnAttr(kCauseAttribute).getValueAsString()
                             : calleeName(&call);
  return {first,
          bytes,
          activePlanes(builder, first),
          builder.getInt64(static_cast<std::uint64_t>(channel)),
          channel == Channel::Memory ? builder.getInt64(0) : handle,
          diagnostics.site(call, *call.getFunction(), libraryCopy(name))};
}

// Lays out the variadic arguments as a va_list has them, but only those that may carry bytes. Null
// if there are none.
Value* layOutFormatted(CallBase& call, Value* format, WaysBack ways) {
  StringRef literal;
  const bool mayCopyIntegers = ways.parsesIntegers || !getConstantStringInfo(format, literal) ||
                               Regex("%[-0-9$*]*c").match(literal);
  const auto mayCarry = [&](Value* argument) {
    if (argument->getType()->isPointerTy()) return !isConstantData(argument);
    return mayCopyIntegers && argument->getType()->isIntegerTy() && !isa<Constant>(argument);
  };
  const unsigned fixed = call.getFunctionType()->getNumParams();
  if (none_of(drop_begin(call.args(), fixed), mayCarry)) return nullptr;
  return layOutVariadicArguments(call, fixed, [&](Value* argument) {
    return argument->getType()->isPointerTy() || mayCarry(argument);
  });
}

bool reportFormatted(CallBase& call, bool takesList, WaysBack ways, Diagnostics& diagnostics) {
  IRBuilder<> builder(&call);
  Value* format = call.getArgOperand(call.getFunctionType()->getNumParams() - (takesList ? 2 : 1));
  Value* area =
      takesList ? areaOfList(builder, lastArgument(call)) : layOutFormatted(call, format, ways);
  if (area == nullptr) return false;
  builder.SetInsertPoint(placeAfter(call));
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  // To the analysis, the first argument stands for them all.
  Value* text = builder.CreateLoad(builder.getPtrTy(), area);
  Value* printed = builder.CreateBinaryIntrinsic(Intrinsic::smax, &call, builder.getInt32(0));
  SmallVector<Value*> fields = describeWriting(builder, call, area, printed, ways, diagnostics);
  fields.append(
      {format, activePlanes(builder, text), builder.getInt64(ways.parsesIntegers ? 1 : 0)});
  operateOnFiles(builder, "revenant_binary_formatted", fields);
  return true;
}

}  // namespace

void markPrintedInteger(CallBase& call) {
  static const Regex prints("^_ZNSt7__cxx119to_stringE[ijlmxy]$|^_ZSt8to_charsPcS_[ijlmxy]i$");
  if (!prints.match(calleeName(&call))) return;
  IRBuilder<> builder(&call);
  Value* integer =
      *find_if(call.args(), [](Value* each) { return each->getType()->isIntegerTy(); });
  CallInst* mark =
      builder.CreateCall(call.getModule()->getOrInsertFunction(
                             kPrintsIntegerMark, builder.getVoidTy(), builder.getInt64Ty()),
                         builder.CreateZExt(integer, builder.getInt64Ty()));
  mark->setOnlyAccessesInaccessibleMemory();
  mark->setDoesNotThrow();
  mark->addFnAttr(Attribute::WillReturn);
  mark->addFnAttr(Attribute::get(call.getContext(), kCauseAttribute, calleeName(&call)));
}

bool reportWrites(CallBase& call, WaysBack ways, Diagnostics& diagnostics) {
  if (call.hasFnAttr(kPassiveAttribute)) return false;
  const TextUse::Kind use = textUseOf(call).kind;
  if (is_contained({TextUse::Prints, TextUse::PrintsList}, use) &&
      calleeName(&call).contains("printf")) {
    // A wide one decodes its strings.
    return !calleeName(&call).contains("wprintf") &&
           reportFormatted(call, use == TextUse::PrintsList, ways, diagnostics);
  }
  const auto [first, bytes] = bytesWrittenBy(call, ways);
  if (first == nullptr) return false;
  if (ways.readsAtAnyTime && use != TextUse::PrintsInteger) {
    markConsumed(call, first, bytes);
    return false;
  }
  IRBuilder<> builder(&call);
  operateOnFiles(builder, "revenant_binary_written",
                 describeWriting(builder, call, first, bytes, ways, diagnostics));
  return true;
}

void operateOnFiles(IRBuilderBase& builder, StringRef operation, ArrayRef<Value*> fields) {
  Function& function = *builder.GetInsertBlock()->getParent();
  Value* event = newSlot(function, ArrayType::get(builder.getInt64Ty(), fields.size()));
  storeWords(builder, event, fields);
  callSupport(builder, "revenant_operate",
              {function.getParent()->getNamedGlobal(operation), event});
}

}  // namespace revenant::transform
