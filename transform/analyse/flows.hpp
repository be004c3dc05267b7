// How an instruction that touches no memory carries lanes from its operands to its result.
#pragma once

#include "ir.hpp"
#include "lanes.hpp"

namespace revenant::transform {

struct Flow {
  enum Kind : std::uint8_t {
    Move,        // Bytes go unchanged from one offset to another.
    Join,        // Bits become numbers: halves in their places join, and others are poisoned.
    Mask,        // And, or, xor: a move or a change of sign for some operands, a mix for the rest.
    Arithmetic,  // By a derivative rule.
    Mix,         // Bits are computed from bits. No derivative survives: it is poisoned.
  };

  Kind kind;
  unsigned operand;
  unsigned from = 0;
  unsigned to = 0;
  unsigned bytes = kMostLaneBytes;
};

SmallVector<Flow> flowsOf(const Instruction& instruction);
// The same, but for those of remainders.hpp.
SmallVector<Flow> byteFlows(const Instruction& instruction);

// An `or`, or what acts as one on operands that have no bit in common.
bool mayCombineBytes(const Value& value);

// A Mix that may really be a move, so that its poison must go wherever a last byte may.
bool shiftsBits(const Instruction& instruction, const Flow& flow);

// The lanes that a Join leaves no halves beside; none for other instructions.
Lanes joinedLanes(const Instruction& instruction);

// The result's lanes that these lanes of the operand reach, and the converse.
Lanes carryForward(const Instruction& instruction, const Flow& flow, Lanes operand);
Lanes carryBackward(const Instruction& instruction, const Flow& flow, Lanes result);

}  // namespace revenant::transform
