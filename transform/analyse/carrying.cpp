// What each kind of flow does to lanes.
#include "analyse/flows.hpp"

namespace revenant::transform {

namespace {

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
