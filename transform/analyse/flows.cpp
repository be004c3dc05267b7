#include "analyse/flows.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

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
  using namespace PatternMatch;
  const Value* a = nullptr;
  const Value* b = nullptr;
  if (depth == 8 || !match(value, m_Or(m_Value(a), m_Value(b))))
    return computeKnownBits(value, layout);
  return knownBits(a, layout, depth + 1) | knownBits(b, layout, depth + 1);
}

// Masks of whole bytes are how the optimiser takes structs apart and puts them together.
Flows maskFlows(const Instruction& mask, unsigned bytes) {
  Flows general{{Flow::Mask, 0}, {Flow::Mask, 1}};
  if (!mask.getType()->isIntegerTy(8 * bytes)) return mixAll(mask);
  if (mask.getOpcode() == Instruction::Xor) return general;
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
  const StringRef name = call.getCalledFunction()->getName();
  const bool isStepFunction =
      name.starts_with("llvm.x86.") &&
      ((name.contains("cvt") && call.getType()->isIntOrIntVectorTy()) ||
       any_of(std::array{"round", "rndscale", "movmsk", "comi", "cmp", "test", "getexp"},
              [&](const char* part) { return name.contains(part); }));
  return isStepFunction ? Flows{} : mixAll(call);
}

Flows byteFlows(const Instruction& instruction) {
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

bool isCopyOfLastByte(const Value* value, unsigned byte, const Value* source, unsigned depth = 0) {
  constexpr unsigned kDeepest = 12;
  const auto* instruction = dyn_cast<Instruction>(value);
  if (value == source) return 8 * (byte + 1) == source->getType()->getIntegerBitWidth();
  if (instruction == nullptr || depth == kDeepest || isa<PHINode>(instruction)) return false;
  return any_of(byteFlows(*instruction), [&](const Flow& flow) {
    return (flow.kind == Flow::Move || flow.kind == Flow::Mask) && byte >= flow.to &&
           byte - flow.to < flow.bytes &&
           isCopyOfLastByte(instruction->getOperand(flow.operand), byte - flow.to + flow.from,
                            source, depth + 1);
  });
}

// An `and` that drops both halves, for `or` to put others over the rest of the significand.
bool takesRemainder(const Value& value) {
  using namespace PatternMatch;
  const Value* source = nullptr;
  const APInt* mask = nullptr;
  if (!value.getType()->isIntegerTy() || !match(&value, m_And(m_Value(source), m_APInt(mask))) ||
      !is_contained({32U, 64U}, mask->getBitWidth()) || mask->countl_zero() < 16) {
    return false;
  }
  const auto isOr = [](const User* user) { return match(user, m_Or(m_Value(), m_Value())); };
  return any_of(value.users(), [&](const User* user) {
    if (!isOr(user)) return false;
    while (user->hasOneUse() && isOr(user->user_back())) user = user->user_back();
    return !isCopyOfLastByte(user, mask->getBitWidth() / 8 - 1, source);
  });
}

// The halves carry nothing of it, so the last lane carries poison from the `and` through the `or`s.
bool holdsRemainder(const Value& value, unsigned depth = 0) {
  const auto* either = dyn_cast<BinaryOperator>(&value);
  return takesRemainder(value) ||
         (depth < sizeof(double) && either != nullptr && either->getOpcode() == Instruction::Or &&
          any_of(
              either->operand_values(),
              [&](const Value* each) { return holdsRemainder(*each, depth + 1); }));
}

Lanes naturalLanes(const Value& value) {
  const std::optional<Lane> lane = naturalLane(value.getType());
  return lane ? Lanes(*lane) : Lanes();
}

// The bytes that get some bits of a last byte.
Lanes shiftedLastBytes(const Instruction& shift, const Flow& flow, Lanes operand) {
  if (!shiftsBits(shift, flow)) return {};
  const Lanes anywhere =
      Lanes::inFirst(bytesOf(shift.getType(), shift.getDataLayout())).ofPart(Part::Last);
  const auto* amount = shift.isShift() ? dyn_cast<ConstantInt>(shift.getOperand(1)) : nullptr;
  if (amount == nullptr) return anywhere.only(operand.planes());
  const Lanes last = (operand | operand.parted()).ofPart(Part::Last);
  const bool left = shift.getOpcode() == Instruction::Shl;
  const auto by = [&](unsigned bytes) {
    return last.moved(left ? 0 : bytes, left ? bytes : 0, kMostLaneBytes);
  };
  const unsigned bytes = amount->getLimitedValue(8UL * kMostLaneBytes) / 8;
  return (by(bytes) | by(bytes + 1)) & anywhere;
}

// The whole lanes that have one half among the bytes that it moves.
Lanes partedBy(const Flow& move) {
  const Lanes first = Lanes::inFirst(1).ofPart(Part::Whole);
  return first.moved(0, move.from, 1) | first.moved(0, move.from + move.bytes, 1);
}

// The halves that a Join gives to this lane, in their places or not.
Lanes halvesUnder(Lane lane, Lanes joined) {
  Lanes under = Lanes::inFirst(lane.lastByte + 1);
  for (const Lane other : joined.only(setOf(lane.plane)).list()) {
    if (other.lastByte < lane.lastByte) under = under.without(Lanes::inFirst(other.lastByte + 1));
  }
  return under.halves().only(setOf(lane.plane)).without(joined);
}

Lanes carryThroughJoin(const Instruction& join, Lanes given, bool isForward) {
  const Lanes joined = joinedLanes(join);
  Lanes carried = given;
  for (const Lane lane : joined.ofPart(Part::Whole).list()) {
    const Lanes halves = halvesUnder(lane, joined);
    carried = carried.without(halves);
    if (isForward && (given & halves)) carried.add(Lanes(lane));
    if (!isForward && given.has(lane)) carried.add(halves);
  }
  return carried;
}

}  // namespace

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
  if (!instruction.isBitwiseLogicOp() || flows.empty() || flows.front().kind != Flow::Move)
    return flows;
  const unsigned last = instruction.getType()->getIntegerBitWidth() / 8 - 1;
  if (takesRemainder(instruction)) flows.push_back({Flow::Mask, 0, last, last, 1});
  for (unsigned k = 0; k < 2 && instruction.getOpcode() == Instruction::Or; ++k) {
    const auto movesLast = [&](const Flow& flow) {
      return flow.operand == k && flow.from + flow.bytes > last;
    };
    if (none_of(flows, movesLast) && holdsRemainder(*instruction.getOperand(k)))
      flows.push_back({Flow::Mask, k, last, last, 1});
  }
  return flows;
}

Lanes carryForward(const Instruction& instruction, const Flow& flow, Lanes operand) {
  switch (flow.kind) {
    case Flow::Move: {
      const Lanes parted = operand & partedBy(flow);
      return (operand.without(parted) | parted.parted()).moved(flow.from, flow.to, flow.bytes);
    }
    case Flow::Join:
      return carryThroughJoin(instruction, operand, true);
    case Flow::Mask:
      return operand.moved(flow.from, flow.to, flow.bytes);
    case Flow::Arithmetic:
      return operand & naturalLanes(*instruction.getOperand(flow.operand))
                 ? naturalLanes(instruction)
                 : Lanes();
    case Flow::Mix:
      // Without the last byte, the rest of the exponent is a step function.
      if (!operand.withoutWitnesses()) return {};
      if (instruction.getType()->isFloatingPointTy()) return naturalLanes(instruction);
      return canonicalLanes(instruction.getType(), instruction.getDataLayout()).withoutWitnesses() |
             shiftedLastBytes(instruction, flow, operand);
  }
  llvm_unreachable("unknown flow");
}

Lanes carryBackward(const Instruction& instruction, const Flow& flow, Lanes result) {
  switch (flow.kind) {
    case Flow::Move: {
      const Lanes moved = result.moved(flow.to, flow.from, flow.bytes);
      return moved.without(partedBy(flow)) | (moved.joined() & partedBy(flow));
    }
    case Flow::Join:
      return carryThroughJoin(instruction, result, false);
    case Flow::Mask:
      return result.moved(flow.to, flow.from, flow.bytes);
    case Flow::Arithmetic:
      return result & naturalLanes(instruction)
                 ? naturalLanes(*instruction.getOperand(flow.operand))
                 : Lanes();
    case Flow::Mix:
      return result ? Lanes::every().withoutWitnesses() : Lanes();
  }
  llvm_unreachable("unknown flow");
}

}  // namespace revenant::transform
