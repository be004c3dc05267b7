#include "analyse/codes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include "analyse/flows.hpp"
#include "prepare/integer_uses.hpp"
#include "prepare/joins.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"
#include "rules/scanf.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool isByte(const Value* value) { return value->getType()->isIntegerTy(8); }

bool isMadeOfBytes(const Value* value, unsigned depth = 0) {
  constexpr unsigned kDeepest = 5;
  if (isByte(value)) return !isa<Constant>(value);
  return depth < kDeepest && isa<BinaryOperator, ZExtInst, SExtInst, TruncInst, PHINode>(value) &&
         any_of(
             cast<User>(value)->operand_values(),
             [&](const Value* each) { return isMadeOfBytes(each, depth + 1); });
}

bool mixes(const Instruction& instruction) {
  return any_of(byteFlows(instruction), [](const Flow& flow) { return flow.kind == Flow::Mix; });
}

bool indexesByByte(const Value* address) {
  const auto* step = dyn_cast<GetElementPtrInst>(address);
  const Value* index = step != nullptr ? step->getOperand(step->getNumOperands() - 1) : nullptr;
  if (index == nullptr || isa<Constant, PHINode>(index) || !index->getType()->isIntegerTy())
    return false;
  return isMadeOfBytes(index) ||
         computeKnownBits(index, step->getDataLayout()).countMaxActiveBits() <= 8;
}

// The last step in working out a number's value from its bytes.
bool scalesByBytes(const Instruction& instruction) {
  const StringRef name = calleeName(&instruction);
  return (name.contains("ldexp") || name.starts_with("scalb")) && ruleFor(instruction) != nullptr &&
         isMadeOfBytes(instruction.getOperand(1));
}

// A constant mask of several bits tests for a NaN or the like.
bool testsBit(const Instruction& mask) {
  return mask.getOpcode() == Instruction::And && any_of(mask.users(), IsaPred<ICmpInst>) &&
         (!isa<Constant>(mask.getOperand(1)) || match(mask.getOperand(1), m_Power2()));
}

// A sign and an exponent are step functions, wherever they come from.
bool mayHoldSignificand(const Instruction& bits) {
  const KnownBits known = computeKnownBits(&bits, bits.getDataLayout());
  const unsigned bytes = known.getBitWidth() / 8;
  const Plane plane = bytes == sizeof(double) ? Plane::Doubles : Plane::Floats;
  return known.countMinTrailingZeros() + signAndExponentBits(plane, bytes) < known.getBitWidth();
}

bool makesBits(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction))
    return indexesByByte(load->getPointerOperand());
  if (isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction))
    return effectOf(cast<CallBase>(instruction)).kind != Effect::Foreign;
  return match(&instruction, m_Select(m_Value(), m_Constant(), m_Constant())) || mixes(instruction);
}

const Use* pickedApartBy(const Use& bits) {
  const auto& instruction = *cast<Instruction>(bits.getUser());
  // Such as labs or toupper. What prints or writes it is checked by other means.
  if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    const Effect effect = effectOf(*call);
    return effect.kind == Effect::Harmless && effect.stream == Effect::Stream::None &&
                   bits.getOperandNo() == 0 && !call->hasFnAttr(kPassiveAttribute)
               ? &bits
               : nullptr;
  }
  if (indexesByByte(&instruction)) return std::prev(instruction.op_end());
  if (testsBit(instruction)) {
    const bool maskIsFirst = match(instruction.getOperand(0), m_Shl(m_One(), m_Value()));
    return &instruction.getOperandUse(maskIsFirst ? 1 : 0);
  }
  const bool splits = (instruction.isShift() || instruction.isIntDivRem()) && mixes(instruction);
  return splits ? instruction.op_begin() : nullptr;
}

bool mayMakeNumber(const Instruction& instruction, const Prepared& prepared) {
  if (!isa<StoreInst>(instruction)) return isa<BitCastInst>(instruction) && isJoin(instruction);
  return (prepared.open && isByte(instruction.getOperand(0))) ||
         (prepared.byteViews.written != 0 && mayMeetNumber(instruction));
}

bool mayShowNumber(const Instruction& instruction, const Prepared& prepared) {
  if (isa<BitCastInst, ExtractElementInst, ExtractValueInst>(instruction)) return true;
  return isa<LoadInst>(instruction) &&
         ((prepared.open && isByte(&instruction)) ||
          (prepared.byteViews.read != 0 && mayMeetNumber(instruction)));
}

}  // namespace

// Another module may have given any bytes for a number, or may make one of them.
Codes::Codes(const Prepared& prepared) {
  if (prepared.byteViews.read == 0 && !prepared.open) return;
  Integers shown;
  SetVector<const Value*> made;
  for (Function* copy : prepared.copies) {
    for (Instruction& instruction : instructions(*copy)) {
      if (instruction.getType()->isIntegerTy() && mayShowNumber(instruction, prepared))
        shown.insert(&instruction);
      hasUnseenDecoders_ |= prepared.byteViews.written != 0 && isa<CallBase>(instruction) &&
                            scansByUnknownFormat(cast<CallBase>(instruction));
      if (scalesByBytes(instruction)) decoders_.insert(&instruction);
      if (mayMakeNumber(instruction, prepared)) made.insert(instruction.getOperand(0));
    }
  }
  followIntegers(shown, [&](const Use& use) {
    const auto& user = *cast<Instruction>(use.getUser());
    if (pickedApartBy(use) == &use) encoded_[&user] = &use;
    return true;
  });
  findDecoders(made);
}

void Codes::findDecoders(SetVector<const Value*>& bits) {
  for (auto* integer : growing(bits)) {
    Type* type = integer->getType();
    if (!(type->isIntegerTy() || type->isStructTy()) || type->isIntegerTy(1)) continue;
    if (const auto* parameter = dyn_cast<Argument>(integer)) {
      for (const User* user : parameter->getParent()->users()) {
        const auto* call = dyn_cast<CallBase>(user);
        if (call != nullptr && call->getCalledFunction() == parameter->getParent())
          bits.insert(call->getArgOperand(parameter->getArgNo()));
      }
    }
    const auto* instruction = dyn_cast<Instruction>(integer);
    if (instruction == nullptr) continue;
    const auto* call = dyn_cast<CallBase>(instruction);
    if (call != nullptr && effectOf(*call).kind == Effect::Body) {
      for (const ReturnInst* exit : all<ReturnInst>(*call->getCalledFunction()))
        bits.insert(exit->getReturnValue());
    } else if (makesBits(*instruction)) {
      if (type->isStructTy() || mayHoldSignificand(*instruction)) decoders_.insert(instruction);
    } else {
      for (const Flow& flow : byteFlows(*instruction))
        bits.insert(instruction->getOperand(flow.operand));
    }
  }
}

}  // namespace revenant::transform
