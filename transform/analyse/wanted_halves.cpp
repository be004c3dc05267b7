#include "analyse/wanted_halves.hpp"

#include "analyse/flows.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

void WantedHalves::want(const Value* value, Lanes lanes) {
  if (!lanes || isa<ConstantData>(value)) return;
  changed_ |= wanted_[value].add(lanes.halves() | lanes.parted());
}

bool WantedHalves::spread(const Code& code) {
  const bool any = changed_;
  while (std::exchange(changed_, false)) {
    for (const auto& [function, instructions] : code) {
      for (const Instruction* each : reverse(instructions)) visit(*each);
    }
  }
  return any;
}

void WantedHalves::visit(const Instruction& instruction) {
  const Lanes result = of(&instruction);
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
    const Value* value = store->getValueOperand();
    if (!value->getType()->isFPOrFPVectorTy())
      want(value, canonicalLanes(value->getType(), store->getDataLayout()));
  } else if (const auto* exit = dyn_cast<ReturnInst>(&instruction)) {
    if (exit->getNumOperands() != 0) want(exit->getOperand(0), of(exit->getFunction()));
  } else if (call != nullptr && effectOf(*call).kind == Effect::Body) {
    const Function* callee = call->getCalledFunction();
    want(callee, result);
    for (const auto [parameter, argument] : zip(callee->args(), call->args()))
      want(argument, of(&parameter));
  } else if (const Lanes joined = joinedLanes(instruction); joined || result) {
    follow(instruction, result | joined.parted());
  }
}

void WantedHalves::follow(const Instruction& instruction, Lanes result) {
  const DataLayout& layout = instruction.getDataLayout();
  for (const Flow& flow : flowsOf(instruction)) {
    const Value* operand = instruction.getOperand(flow.operand);
    if (flow.kind == Flow::Mix) {
      want(operand, canonicalLanes(operand->getType(), layout));
    } else if (flow.kind != Flow::Arithmetic) {
      want(operand, result.moved(flow.to, flow.from, flow.bytes));
    }
    // With a lane among the bytes that are kept, the accesses are checked for numbers in none.
    if (flow.kind == Flow::Move && flow.bytes != 0 &&
        flow.bytes < bytesOf(operand->getType(), layout)) {
      want(operand, Lanes::every().ofPart(Part::Last).moved(0, flow.from + flow.bytes - 1, 1));
    }
  }
}

}  // namespace revenant::transform
