#include "analyse/codes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include "analyse/flows.hpp"
#include "prepare/joins.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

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
  const auto* call = dyn_cast<CallBase>(&instruction);
  const StringRef name = call != nullptr ? call->getCalledOperand()->getName() : "";
  return (name.contains("ldexp") || name.starts_with("scalb")) && ruleFor(instruction) != nullptr &&
         isMadeOfBytes(call->getArgOperand(1));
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

}  // namespace

Codes::Codes(const Prepared& prepared)
    : readsBytes_(prepared.byteViews.read != 0), isOpen_(prepared.open) {
  if (!readsBytes_ && !isOpen_) return;
  SetVector<const Value*> bits;
  for (Function* copy : prepared.copies) {
    for (const Instruction& instruction : instructions(*copy)) {
      if (scalesByBytes(instruction)) decoders_.insert(&instruction);
      const auto* store = dyn_cast<StoreInst>(&instruction);
      // Another module may make numbers of any bytes.
      if (store != nullptr ? (isOpen_ && isByte(store->getValueOperand())) ||
                                 (prepared.byteViews.written != 0 && mayFeedNumber(*store))
                           : isJoin(instruction) && isa<BitCastInst>(instruction)) {
        bits.insert(instruction.getOperand(0));
      }
    }
  }
  findDecoders(bits);
}

void Codes::findDecoders(SetVector<const Value*>& bits) {
  for (std::size_t k = 0; k < bits.size(); ++k) {
    if (!bits[k]->getType()->isIntegerTy() || bits[k]->getType()->isIntegerTy(1)) continue;
    if (const auto* parameter = dyn_cast<Argument>(bits[k])) {
      for (const User* user : parameter->getParent()->users()) {
        const auto* call = dyn_cast<CallBase>(user);
        if (call != nullptr && call->getCalledFunction() == parameter->getParent())
          bits.insert(call->getArgOperand(parameter->getArgNo()));
      }
    }
    const auto* instruction = dyn_cast<Instruction>(bits[k]);
    if (instruction == nullptr) continue;
    const auto* call = dyn_cast<CallBase>(instruction);
    if (call != nullptr && effectOf(*call).kind == Effect::Body) {
      for (const ReturnInst* exit : all<ReturnInst>(*call->getCalledFunction()))
        bits.insert(exit->getReturnValue());
    } else if (makesBits(*instruction)) {
      if (mayHoldSignificand(*instruction)) decoders_.insert(instruction);
    } else {
      for (const Flow& flow : byteFlows(*instruction))
        bits.insert(instruction->getOperand(flow.operand));
    }
  }
}

const Value* Codes::encodedBy(const Instruction& instruction) const {
  if (!readsBytes_ && !isOpen_) return nullptr;
  const bool splits = (instruction.isShift() || instruction.isIntDivRem()) && mixes(instruction);
  if (!splits && !testsBit(instruction) && !indexesByByte(&instruction)) return nullptr;
  const Value* operand = instruction.getOperand(encodedOperand(instruction));
  return readsBytes_ || isMadeOfBytes(operand) ? operand : nullptr;
}

unsigned encodedOperand(const Instruction& instruction) {
  if (isa<GetElementPtrInst>(instruction)) return instruction.getNumOperands() - 1;
  return testsBit(instruction) && match(instruction.getOperand(0), m_Shl(m_One(), m_Value())) ? 1
                                                                                              : 0;
}

}  // namespace revenant::transform
