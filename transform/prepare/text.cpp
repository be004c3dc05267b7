#include "prepare/text.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "bitcode/embedded.hpp"
#include "prepare/byte_views.hpp"
#include "prepare/keys.hpp"
#include "prepare/variadics.hpp"
#include "rules/effects.hpp"
#include "rules/scanf.hpp"
#include "rules/text.hpp"

namespace revenant::transform {

namespace {

using detail::Channel;
using detail::kAllPlanes;
using detail::TextEvent;

constexpr unsigned kDoubles = setOf(Plane::Doubles);

// The last of the marks that make what the call wrote a constant, if there is any.
CallBase* lastMarkFrom(Instruction* first) {
  CallBase* last = nullptr;
  for (Instruction* each = first; each != nullptr; each = each->getNextNode()) {
    auto* mark = dyn_cast<CallBase>(each);
    if (mark != nullptr && isNamed(mark->getCalledFunction(), "strlen")) continue;
    if (mark != nullptr ? effectOf(*mark).kind != Effect::Overwritten : each->mayWriteToMemory())
      break;
    if (mark != nullptr) last = mark;
  }
  return last;
}

class Reporter {
 public:
  Reporter(CallBase& call, const TextUse& use, Diagnostics& diagnostics)
      : call_(call), use_(use), diagnostics_(diagnostics), builder_(&call) {}

  void run() {
    if (use_.kind == TextUse::None) return reportKey();
    if (use_.kind == TextUse::Prints) return reportPrinted();
    if (use_.kind == TextUse::PrintsList) return reportList();
    if (scansByUnknownFormat(call_)) return reportScanned();
    // A stream that throws at its end has parsed the last number first.
    auto* invoke = dyn_cast<InvokeInst>(&call_);
    if (invoke != nullptr && effectOf(call_).outcome == Effect::Outcome::Extraction) {
      reportAfter(lastMarkFrom(invoke->getLandingPadInst()));
    }
    reportAfter(lastMarkFrom(placeAfter(call_)));
  }

 private:
  void reportAfter(CallBase* mark) {
    builder_.SetInsertPoint(placeAfter(mark != nullptr ? *mark : call_));
    builder_.SetCurrentDebugLocation(call_.getDebugLoc());
    if (use_.kind == TextUse::Parses) return reportParsed(mark);
    if (use_.kind == TextUse::RunsProgram) return operate("handed_over");
    const bool isResult = use_.channel == Channel::File || use_.channel == Channel::Descriptor;
    setChannel(isResult ? &call_ : call_.getArgOperand(0));
    operate("opened");
  }

  Value* field(std::size_t offset) {
    if (event_ == nullptr) {
      event_ = newSlot(*call_.getFunction(),
                       ArrayType::get(builder_.getInt64Ty(), sizeof(TextEvent) / sizeof(double)));
    }
    return builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), event_, offset);
  }

  void set(std::size_t offset, Value* value) { builder_.CreateStore(value, field(offset)); }

  void setChannel(Value* handle) {
    set(offsetof(TextEvent, channel), builder_.getInt8(static_cast<std::uint8_t>(use_.channel)));
    set(offsetof(TextEvent, handle), handle->getType()->isPointerTy()
                                         ? handle
                                         : builder_.CreateSExt(handle, builder_.getInt64Ty()));
  }

  void setFormat(Value* format) {
    const StringRef name = call_.getCalledOperand()->getName();
    set(offsetof(TextEvent, format), format);
    set(offsetof(TextEvent, isWide),
        builder_.getInt8(name.contains("wprintf") || name.contains("wscanf") ? 1 : 0));
  }

  void operate(StringRef name) {
    callSupport(builder_, "revenant_operate",
                {call_.getModule()->getNamedGlobal(("revenant_text_" + name).str()), field(0)});
  }

  Type* numberOf(unsigned bytes) {
    if (bytes == sizeof(float)) return builder_.getFloatTy();
    return bytes == sizeof(double) ? builder_.getDoubleTy()
                                   : Type::getX86_FP80Ty(call_.getContext());
  }

  Value* pointee(unsigned k) {
    return builder_.CreateConstInBoundsGEP1_32(numberOf(use_.bytes),
                                               call_.getArgOperand(use_.pointer), k);
  }

  void print(Value* numbers, Value* format) {
    setChannel(call_.getArgOperand(0));
    setFormat(format);
    setSite({"a number that is printed",
             "another rank parses it from that text, which carries no derivative",
             "send the number itself; if it really is a constant, pass it through stop_gradient"});
    Value* isActive =
        callSupport(builder_, "revenant_mark_read", {numbers, builder_.getInt32(kDoubles)});
    set(offsetof(TextEvent, mayBeActive), builder_.CreateZExt(isActive, builder_.getInt8Ty()));
    operate("printed");
  }

  void reportPrinted() {
    SmallVector<Value*> numbers(call_.args());
    for (unsigned k = 0; k < use_.count; ++k) {
      numbers.push_back(builder_.CreateLoad(numberOf(use_.bytes), pointee(k)));
    }
    for (Value* number : numbers) {
      if (!number->getType()->isFloatingPointTy() || isa<Constant>(number)) continue;
      set(offsetof(TextEvent, number), builder_.CreateFPCast(number, builder_.getDoubleTy()));
      print(field(0), Constant::getNullValue(builder_.getPtrTy()));
    }
  }

  void reportList() {
    Value* list = call_.getArgOperand(call_.arg_size() - 1);
    set(offsetof(TextEvent, list), list);
    print(areaOfList(builder_, list), call_.getArgOperand(call_.arg_size() - 2));
  }

  void reportKey() {
    builder_.SetInsertPoint(placeAfter(call_));
    builder_.SetCurrentDebugLocation(call_.getDebugLoc());
    Value* key = call_.getArgOperand(0);
    const FunctionCallee length =
        call_.getModule()->getOrInsertFunction("strlen", builder_.getInt64Ty(), key->getType());
    Value* bytes =
        call_.arg_size() == 2 ? builder_.CreateCall(length, key) : call_.getArgOperand(2);
    set(offsetof(TextEvent, format), key);
    set(offsetof(TextEvent, handle),
        builder_.CreateSelect(builder_.CreateIsNull(&call_), bytes, builder_.getInt64(0)));
    setSite({"text that is found as a key",
             "it spells a number that the run has printed, and what is kept for it may have "
             "another slope",
             "use the number itself as the key; or call stop_gradient on what is printed, if "
             "nothing that is kept for it depends on the inputs"});
    callSupport(builder_, "revenant_operate",
                {call_.getModule()->getNamedGlobal("revenant_key_found"), field(0)});
  }

  void setSite(const Refusal& refusal) {
    set(offsetof(TextEvent, site), diagnostics_.site(call_, *call_.getFunction(), refusal));
  }

  void setParsingSite() {
    setSite({"a number that is parsed from text",
             "the run printed that number, or another program or rank may have written it from "
             "printed ones, and text carries no derivative",
             "keep the number itself; if this one really is a constant, pass it through "
             "stop_gradient"});
  }

  void reportScanned() {
    const unsigned format = effectOf(call_).scanFormat;
    Type* pointer = builder_.getPtrTy();
    SmallVector<Value*> targets(drop_begin(call_.args(), format + 1));
    Value* area = nullptr;
    if (call_.getFunctionType()->isVarArg()) {
      area = newSlot(*call_.getFunction(), ArrayType::get(pointer, targets.size()));
      for (const auto [k, target] : enumerate(targets)) {
        builder_.CreateStore(target, builder_.CreateConstInBoundsGEP1_64(pointer, area, k));
      }
    } else {
      // To the analysis, the first stands for them all.
      area = areaOfList(builder_, targets.front());
      targets = {builder_.CreateLoad(pointer, area)};
    }
    builder_.SetInsertPoint(placeAfter(call_));
    builder_.SetCurrentDebugLocation(call_.getDebugLoc());
    for (Value* target : targets) {
      if (!target->getType()->isPointerTy()) continue;
      callSupport(builder_, "revenant_mark_active", {target, builder_.getInt32(kAllPlanes)});
    }
    setFormat(call_.getArgOperand(format));
    set(offsetof(TextEvent, targets), area);
    set(offsetof(TextEvent, assigned), &call_);
    setParsingSite();
    operate("scanned");
  }

  // Returns a value equal to `number`. A NaN for `reported` stands for nothing.
  Instruction* parse(Value* number, Value* reported) {
    set(offsetof(TextEvent, number), builder_.CreateFPCast(reported, builder_.getDoubleTy()));
    set(offsetof(TextEvent, carrier), ConstantFP::getNegativeZero(builder_.getDoubleTy()));
    setParsingSite();
    callSupport(builder_, "revenant_mark_active", {field(0), builder_.getInt32(kDoubles)});
    operate("parsed");
    Value* carrier =
        builder_.CreateLoad(builder_.getDoubleTy(), field(offsetof(TextEvent, carrier)));
    return builder_.Insert(
        BinaryOperator::CreateFAdd(number, builder_.CreateFPCast(carrier, number->getType())));
  }

  void parseAt(Value* place, unsigned bytes, Value* isWritten) {
    Value* number = builder_.CreateLoad(numberOf(bytes), place);
    Value* reported =
        builder_.CreateSelect(isWritten, number, ConstantFP::getNaN(number->getType()));
    builder_.CreateStore(parse(number, reported), place);
  }

  void reportParsed(const CallBase* mark) {
    if (call_.getType()->isFloatingPointTy()) {
      const SmallVector<Use*> uses(make_pointer_range(call_.uses()));
      Value* watched = parse(&call_, &call_);
      for (Use* use : uses) use->set(watched);
    }
    for (unsigned k = 0; k < use_.count; ++k) {
      parseAt(pointee(k), use_.bytes, builder_.CreateIsNotNull(mark->getArgOperand(1)));
    }
    const int format = effectOf(call_).scanFormat;
    if (format == Extent::kNone) return;
    for (const Scanned& each : scannedBy(call_, format).value_or(std::vector<Scanned>())) {
      if (!each.isNumber) continue;
      parseAt(call_.getArgOperand(each.argument), each.bytes,
              builder_.CreateICmpSGE(&call_, builder_.getInt32(each.assigned)));
    }
  }

  CallBase& call_;
  TextUse use_;
  Diagnostics& diagnostics_;
  IRBuilder<> builder_;
  AllocaInst* event_ = nullptr;
};

bool matters(const CallBase& call, const TextUse& use) {
  const auto isNumber = [](const Value* each) { return each->getType()->isFloatingPointTy(); };
  if (use.kind == TextUse::Prints) return use.count != 0 || any_of(call.args(), isNumber);
  if (use.kind != TextUse::Parses) {
    return is_contained({TextUse::PrintsList, TextUse::Opens, TextUse::RunsProgram}, use.kind);
  }
  // A literal was never printed; scanf's own first argument is its format.
  StringRef literal;
  return scansByUnknownFormat(call) || effectOf(call).scanFormat == 0 ||
         !getConstantStringInfo(call.getArgOperand(0), literal);
}

// As opposed to a standard stream or a file.
bool mayPrintToMemory(const CallBase& call, const TextUse& use) {
  return (use.kind == TextUse::Prints || use.kind == TextUse::PrintsList) &&
         (use.channel == Channel::Memory ||
          (use.channel == Channel::Stream && !isa<GlobalValue>(call.getArgOperand(0))));
}

bool mayFindText(CallBase& call) {
  StringRef literal;
  const auto isLiteral = [&](const Value* each) { return getConstantStringInfo(each, literal); };
  return is_contained({"memcmp", "bcmp", "strcmp"}, calleeName(&call)) &&
         none_of(call.args(), isLiteral) && mayFindKey(call);
}

// Where the call puts each integer that it parses, and its size.
SmallVector<std::pair<Value*, unsigned>> integersScannedBy(const CallBase& call) {
  const Effect effect = effectOf(call);
  SmallVector<std::pair<Value*, unsigned>> integers;
  if (textUseOf(call).kind == TextUse::ParsesInteger &&
      effect.outcome == Effect::Outcome::Extraction) {
    integers.emplace_back(call.getArgOperand(effect.overwrites.pointer), effect.overwrites.unit);
  }
  if (effect.scanFormat == Extent::kNone) return integers;
  for (const Scanned& each : scannedBy(call, effect.scanFormat).value_or(std::vector<Scanned>())) {
    if (!each.isNumber && is_contained({1U, 2U, 4U, 8U}, each.bytes))
      integers.emplace_back(call.getArgOperand(each.argument), each.bytes);
  }
  return integers;
}

}  // namespace

void recomputeScannedIntegers(Function& copy, std::vector<WeakTrackingVH>& retyped) {
  for (CallBase* call : all<CallBase>(copy)) {
    if (!mayMeetNumber(*call)) continue;
    for (const auto [place, bytes] : integersScannedBy(*call)) {
      CallBase* mark = lastMarkFrom(placeAfter(*call));
      if (mark == nullptr) continue;
      IRBuilder<> builder(placeAfter(*mark));
      builder.SetCurrentDebugLocation(call->getDebugLoc());
      Value* integer = builder.CreateAlignedLoad(builder.getIntNTy(8 * bytes), place, Align(1));
      builder.CreateAlignedStore(builder.CreateSub(integer, builder.getIntN(8 * bytes, 0)), place,
                                 Align(1));
      retyped.emplace_back(place);
    }
  }
}

void watchText(ArrayRef<Function*> copies, bool hasPartners, Diagnostics& diagnostics) {
  SmallVector<std::pair<CallBase*, TextUse>> found;
  bool prints = false;
  bool parses = false;
  bool makesText = false;
  SmallVector<CallBase*> keys;
  for (Function* copy : copies) {
    for (CallBase* call : all<CallBase>(*copy)) {
      const TextUse use = textUseOf(*call);
      if (mayFindText(*call)) keys.push_back(call);
      if (!matters(*call, use)) continue;
      makesText |= mayPrintToMemory(*call, use);
      found.emplace_back(call, use);
      prints |= use.kind == TextUse::Prints || use.kind == TextUse::PrintsList;
      parses |= use.kind == TextUse::Parses;
    }
  }
  if (!makesText) keys.clear();
  for (CallBase* call : keys) Reporter(*call, {}, diagnostics).run();
  for (const auto& [call, use] : found) {
    if (hasPartners || (prints && parses) || scansByUnknownFormat(*call) ||
        (!keys.empty() && mayPrintToMemory(*call, use))) {
      Reporter(*call, use, diagnostics).run();
    }
  }
}

}  // namespace revenant::transform
