#include "plan/made_bytes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include "analyse/flows.hpp"

namespace revenant::transform {

bool isMade(const Value& value, unsigned byte, const Twin& twin) {
  SetVector<std::pair<const Value*, unsigned>> sources;
  sources.insert({&value, byte});
  for (std::size_t k = 0; k < sources.size(); ++k) {  // NOLINT(modernize-loop-convert): it grows.
    const auto [source, at] = sources[k];
    const auto* instruction = dyn_cast<Instruction>(source);
    const SmallVector<Flow> flows =
        instruction != nullptr && !source->getType()->isFloatingPointTy() ? flowsOf(*instruction)
                                                                          : SmallVector<Flow>();
    if (flows.empty() && twin.fact(source).isVaried) return false;
    for (const Flow& flow : flows) {
      // A wider mask has a partial derivative of its own.
      const bool keeps = flow.kind == Flow::Move ||
                         (flow.kind == Flow::Mask && !source->getType()->isIntegerTy(8));
      if (!keeps || at < flow.to || at - flow.to >= flow.bytes) continue;
      const Value* operand = instruction->getOperand(flow.operand);
      const unsigned from = at - flow.to + flow.from;
      if (from < bytesOf(operand->getType(), instruction->getDataLayout()))
        sources.insert({operand, from});
    }
  }
  return true;
}

bool remakesExponent(const Instruction& instruction, Lane lane, const Twin& twin) {
  const unsigned bytes = cellBytes(lane.plane);
  const auto goesOn = [](const User* user) {
    return cast<Instruction>(user)->getOpcode() == Instruction::Or;
  };
  if (!instruction.isBitwiseLogicOp() || (lane.lastByte + 1) % bytes != 0 ||
      all_of(instruction.users(), goesOn) || !isMade(instruction, lane.lastByte - 1, twin)) {
    return false;
  }
  // A last byte alone is still being put together.
  return !computeKnownBits(&instruction, instruction.getDataLayout())
              .extractBits(8 * (bytes - 1), 8 * (lane.lastByte + 1 - bytes))
              .isZero();
}

}  // namespace revenant::transform
