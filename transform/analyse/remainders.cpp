#include "analyse/remainders.hpp"

namespace revenant::transform {

namespace {

bool onlyMoves(ArrayRef<Flow> flows) { return !flows.empty() && flows.front().kind == Flow::Move; }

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

bool combines(const Value* value) {
  if (!mayCombineBytes(*value)) return false;
  const auto& both = cast<Instruction>(*value);
  return both.getOpcode() == Instruction::Or || onlyMoves(byteFlows(both));
}

bool takesRemainder(const Value& value) {
  using namespace PatternMatch;
  const Value* source = nullptr;
  const APInt* mask = nullptr;
  if (!value.getType()->isIntegerTy() || !match(&value, m_And(m_Value(source), m_APInt(mask))) ||
      !is_contained({32U, 64U}, mask->getBitWidth()) || mask->countl_zero() < 16) {
    return false;
  }
  return any_of(value.users(), [&](const User* user) {
    if (!combines(user)) return false;
    while (user->hasOneUse() && combines(user->user_back())) user = user->user_back();
    return !isCopyOfLastByte(user, mask->getBitWidth() / 8 - 1, source);
  });
}

bool holdsRemainder(const Value& value, unsigned depth = 0) {
  const auto holds = [&](const Value* each) { return holdsRemainder(*each, depth + 1); };
  return takesRemainder(value) || (depth < sizeof(double) && mayCombineBytes(value) &&
                                   any_of(cast<User>(value).operand_values(), holds));
}

}  // namespace

void addRemainderFlows(const Instruction& instruction, SmallVector<Flow>& flows) {
  const bool isTaken = takesRemainder(instruction);
  if (!onlyMoves(flows) || !(isTaken || mayCombineBytes(instruction))) return;
  const unsigned last = instruction.getType()->getIntegerBitWidth() / 8 - 1;
  for (unsigned k = 0; k < 2; ++k) {
    const auto movesLast = [&](const Flow& flow) {
      return flow.operand == k && flow.from + flow.bytes > last;
    };
    if (isTaken ? k == 0 : none_of(flows, movesLast) && holdsRemainder(*instruction.getOperand(k)))
      flows.push_back({Flow::Mask, k, last, last, 1});
  }
}

}  // namespace revenant::transform
