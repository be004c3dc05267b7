#include "analyse/flows.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Support/Regex.h>

#include "analyse/remainders.hpp"
#include "prepare/joins.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using Flows = SmallVector<Flow>;

Flow move(unsigned operand, unsigned from = 0, unsigned to = 0, unsigned bytes = kMostLaneBytes) {
  return {Flow::Move, operand, from, to, bytes};
}

Flows mixAll(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  Flows flows;
  for (unsigned k = 0; k < (call != nullptr ? call->arg_size() : instruction.getNumOperands());
       ++k) {
    flows.push_back({Flow::Mix, k});
  }
  return flows;
}

Flows replacePart(unsigned offset, unsigned bytes) {
  return {move(0, 0, 0, offset), move(1, 0, offset, bytes),
          move(0, offset + bytes, offset + bytes)};
}

unsigned offsetOf(Type* aggregate, ArrayRef<unsigned> indices, const DataLayout& layout) {
  IntegerType* index = Type::getInt32Ty(aggregate->getContext());
  SmallVector<Value*> path{ConstantInt::get(index, 0)};
  for (const unsigned each : indices) path.push_back(ConstantInt::get(index, each));
  return layout.getIndexedOffsetInType(aggregate, path);
}

Flows shiftFlows(const Instruction& shift, unsigned bytes) {
  const auto* amount = dyn_cast<ConstantInt>(shift.getOperand(1));
  if (amount == nullptr) return mixAll(shift);
  const unsigned bits = amount->getLimitedValue(8 * bytes);
  const bool left = shift.getOpcode() == Instruction::Shl;
  if (bits % 8 == 0) return {move(0, left ? 0 : bits / 8, left ? bits / 8 : 0, bytes - bits / 8)};
  // The sign and the exponent are step functions of the number.
  const unsigned stepBits = signAndExponentBits(bytes == 8 ? Plane::Doubles : Plane::Floats, bytes);
  return !left && 8 * bytes - bits <= stepBits ? Flows{} : mixAll(shift);
}

Flows funnelFlows(const CallBase& shift, unsigned bytes) {
  const auto* amount = dyn_cast<ConstantInt>(shift.getArgOperand(2));
  const unsigned bits = amount != nullptr ? amount->getValue().urem(8UL * bytes) : 0;
  if (bits == 0 || bits % 8 != 0) return mixAll(shift);
  const unsigned left = shift.getIntrinsicID() == Intrinsic::fshl ? bits / 8 : bytes - bits / 8;
  return {move(0, 0, left, bytes - left), move(1, bytes - left, 0, left)};
}

// A number put together byte by byte is a longer chain than LLVM's own analysis follows.
KnownBits knownBits(const Value* value, const DataLayout& layout, unsigned depth = 0) {
  const auto* both = dyn_cast<BinaryOperator>(value);
  if (depth == 8 || !mayCombineBytes(*value)) return computeKnownBits(value, layout);
  const KnownBits a = knownBits(both->getOperand(0), layout, depth + 1);
  const KnownBits b = knownBits(both->getOperand(1), layout, depth + 1);
  return both->getOpcode() == Instruction::Or || KnownBits::haveNoCommonBitsSet(a, b)
             ? a | b
             : computeKnownBits(value, layout);
}

// Masks of whole bytes are how the optimiser takes structs apart and puts them together. Where
// each byte of a sum has one source, nothing is carried and it is an `or`.
Flows maskFlows(const Instruction& mask, unsigned bytes) {
  Flows general = mask.isBitwiseLogicOp() ? Flows{{Flow::Mask, 0}, {Flow::Mask, 1}} : mixAll(mask);
  if (!mask.getType()->isIntegerTy(8 * bytes)) return mixAll(mask);
  const KnownBits a = knownBits(mask.getOperand(0), mask.getDataLayout());
  const KnownBits b = knownBits(mask.getOperand(1), mask.getDataLayout());
  const bool isAnd = mask.getOpcode() == Instruction::And;
  Flows flows;
  // Bytes that stay together make one move, so that halves are not parted.
  const auto keep = [&](unsigned operand, unsigned byte) {
    if (!flows.empty() && flows.back().operand == operand &&
        flows.back().from + flows.back().bytes == byte) {
      ++flows.back().bytes;
    } else {
      flows.push_back(move(operand, byte, byte, 1));
    }
  };
  for (unsigned k = 0; k < bytes; ++k) {
    const KnownBits first = a.extractBits(8, 8 * k);
    const KnownBits second = b.extractBits(8, 8 * k);
    if (isAnd ? second.isAllOnes() : second.isZero()) {
      keep(0, k);
    } else if (!isAnd && first.isZero()) {
      keep(1, k);
    } else if (!isAnd || !second.isZero()) {
      return general;
    }
  }
  return flows;
}

Flows shuffleFlows(const ShuffleVectorInst& shuffle, unsigned element) {
  const unsigned length = cast<FixedVectorType>(shuffle.getOperand(0)->getType())->getNumElements();
  Flows flows;
  for (const auto [k, source] : enumerate(shuffle.getShuffleMask())) {
    if (source < 0) continue;
    flows.push_back(move(source / length, source % length * element, k * element, element));
  }
  return flows;
}

// Roundings and tests are step functions, but for the elements that they pass on.
Flows x86Flows(const CallBase& call) {
  static const Regex whole(R"(\.((round|cmp)\.p|mask\.cmp|[uv]?comi|p?movmsk|[pv]test))");
  static const Regex toInteger(R"(cvtt?\.?[ps][sdh]2(u?([dq]q|si|w)|pi))");
  static const Regex ofFirst(R"(^llvm\.x86\.sse[0-9]*\.(round|cmp)\.s)");
  static const Regex masked(R"(\.mask\.(rndscale|getexp)\.p)");
  const StringRef name = call.getCalledFunction()->getName();
  if (!name.starts_with("llvm.x86.")) return mixAll(call);
  if (whole.match(name) || toInteger.match(name)) return {};
  if (masked.match(name)) return {{Flow::Mix, name.contains("getexp") ? 1U : 2U}};
  const unsigned element = call.getType()->getScalarSizeInBits() / 8;
  return ofFirst.match(name) ? Flows{move(0, element, element)} : mixAll(call);
}

Flows callFlows(const CallBase& call, unsigned bytes) {
  if (!isa<IntrinsicInst>(call) || effectOf(call).kind != Effect::Computes) return {};
  Flows flows;
  switch (call.getIntrinsicID()) {
    case Intrinsic::bswap:
      for (unsigned k = 0; k < bytes; ++k) flows.push_back(move(0, k, bytes - 1 - k, 1));
      return flows;
    case Intrinsic::fshl:
    case Intrinsic::fshr:
      return funnelFlows(call, bytes);
    case Intrinsic::frexp:  // Only its exponent is used.
    case Intrinsic::fptosi_sat:
    case Intrinsic::fptoui_sat:
    case Intrinsic::ptrmask:
      return {};
    default:
      break;
  }
  return x86Flows(call);
}

}  // namespace

SmallVector<Flow> byteFlows(const Instruction& instruction) {
  const DataLayout& layout = instruction.getDataLayout();
  Type* type = instruction.getType();
  const unsigned bytes = bytesOf(type, layout);
  if (bytes == 0 || type->getScalarType()->isIntegerTy(1)) return {};
  Flows flows;
  if (const Rule* rule = ruleFor(instruction)) {
    for (unsigned k = 0; k < instruction.getNumOperands(); ++k) {
      if (differentiates(*rule, k)) flows.push_back({Flow::Arithmetic, k});
    }
    return flows;
  }
  const auto bytesOfOperand = [&](unsigned k) {
    return bytesOf(instruction.getOperand(k)->getType(), layout);
  };
  switch (instruction.getOpcode()) {
    case Instruction::PHI:
      for (unsigned k = 0; k < instruction.getNumOperands(); ++k) flows.push_back(move(k));
      return flows;
    case Instruction::Select:
      if (instruction.getOperand(0)->getType()->isVectorTy()) return mixAll(instruction);
      return {move(1), move(2)};
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Trunc:
      if (type->isVectorTy()) return mixAll(instruction);
      [[fallthrough]];
    case Instruction::BitCast:
    case Instruction::Freeze:
    case Instruction::PtrToInt:
    case Instruction::IntToPtr:
      if (joinedLanes(instruction)) return {{Flow::Join, 0}};
      return {move(0, 0, 0, bytes)};
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr:
      return shiftFlows(instruction, bytes);
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor:
    case Instruction::Add:
      return maskFlows(instruction, bytes);
    case Instruction::ExtractValue:
      return {move(0,
                   offsetOf(instruction.getOperand(0)->getType(),
                            cast<ExtractValueInst>(instruction).getIndices(), layout),
                   0, bytes)};
    case Instruction::InsertValue:
      return replacePart(offsetOf(type, cast<InsertValueInst>(instruction).getIndices(), layout),
                         bytesOfOperand(1));
    case Instruction::ExtractElement:
      if (const auto* index = dyn_cast<ConstantInt>(instruction.getOperand(1))) {
        return {move(0, index->getZExtValue() * bytes, 0, bytes)};
      }
      return mixAll(instruction);
    case Instruction::InsertElement:
      if (const auto* index = dyn_cast<ConstantInt>(instruction.getOperand(2))) {
        return replacePart(index->getZExtValue() * bytesOfOperand(1), bytesOfOperand(1));
      }
      return mixAll(instruction);
    case Instruction::ShuffleVector:
      return shuffleFlows(cast<ShuffleVectorInst>(instruction),
                          bytesOf(type->getScalarType(), layout));
    case Instruction::Call:
    case Instruction::Invoke:
      return callFlows(cast<CallBase>(instruction), bytes);
    case Instruction::FPToSI:
    case Instruction::FPToUI:
      return {};
    default:
      return instruction.isBinaryOp() || instruction.isUnaryOp() || instruction.isCast()
                 ? mixAll(instruction)
                 : Flows{};
  }
}

bool mayCombineBytes(const Value& value) {
  const auto* both = dyn_cast<BinaryOperator>(&value);
  return both != nullptr &&
         is_contained({Instruction::Or, Instruction::Xor, Instruction::Add}, both->getOpcode());
}

bool shiftsBits(const Instruction& instruction, const Flow& flow) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  const bool isFunnel =
      call != nullptr && is_contained({Intrinsic::fshl, Intrinsic::fshr}, call->getIntrinsicID());
  return flow.kind == Flow::Mix && instruction.getType()->isIntegerTy() &&
         (isFunnel ? flow.operand < 2 : instruction.isShift() && flow.operand == 0);
}

Lanes joinedLanes(const Instruction& instruction) {
  Type* type = instruction.getType();
  if (!isJoin(instruction)) return {};
  const std::optional<Lane> natural = naturalLane(type->getScalarType());
  return canonicalLanes(type, instruction.getDataLayout())
      .only(natural ? setOf(natural->plane) : kAllPlanes);
}

SmallVector<Flow> flowsOf(const Instruction& instruction) {
  Flows flows = byteFlows(instruction);
  addRemainderFlows(instruction, flows);
  return flows;
}

}  // namespace revenant::transform
