#include "plan/terms.hpp"

#include "analyse/flows.hpp"
#include "plan/made_bytes.hpp"

namespace revenant::transform {

namespace {

// Whether a mask keeps a number, negates it, drops it or garbles it is known only at run time.
Partial maskPartial(IRBuilderBase& builder, Instruction& mask, unsigned operand, Lane lane,
                    Value* poison) {
  const unsigned bytes = std::min(cellBytes(lane.plane), lane.lastByte + 1);
  const auto field = [&](Value* value) {
    return builder.CreateTrunc(builder.CreateLShr(value, 8UL * (lane.lastByte + 1 - bytes)),
                               builder.getIntNTy(8 * bytes));
  };
  const APInt significand =
      APInt::getLowBitsSet(8 * bytes, 8 * bytes - signAndExponentBits(lane.plane, bytes));
  const APInt magnitude = APInt::getSignedMaxValue(8 * bytes);
  Value* other = builder.CreateAnd(field(mask.getOperand(1 - operand)), magnitude);
  Value* negated =
      builder.CreateIsNeg(builder.CreateXor(field(&mask), field(mask.getOperand(operand))));
  Value* sign = builder.CreateSelect(negated, ConstantFP::get(poison->getType(), -1),
                                     ConstantFP::get(poison->getType(), 1));
  if (mask.getOpcode() != Instruction::And) {
    return {builder.CreateSelect(builder.CreateIsNull(other), sign, poison)};
  }
  return {
      builder.CreateSelect(builder.CreateICmpEQ(other, builder.getInt(magnitude)), sign, poison),
      builder.CreateIsNotNull(builder.CreateAnd(other, significand))};
}

}  // namespace

LinearStep linearise(Instruction& instruction, Twin& twin, Plan& plan, Diagnostics& diagnostics) {
  LinearStep step{{}, instruction.getNextNode()};
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> builder(
      instruction.getContext(), ConstantFolder(),
      IRBuilderCallbackInserter([&](Instruction* made) { plan.partials.insert(made); }));
  builder.SetInsertPoint(step.next);
  Value* poison = nullptr;
  const auto poisonFor = [&](const Refusal& refusal) {
    return Diagnostics::loadPoison(
        builder, diagnostics.site(instruction, *twin.instance->function, refusal));
  };
  const auto loadPoison = [&] {
    return poison != nullptr ? poison : poison = poisonFor(bitArithmetic(instruction));
  };

  const Lanes results = twin.fact(&instruction).active;
  for (const Flow& flow : flowsOf(instruction)) {
    Value* operand = instruction.getOperand(flow.operand);
    for (const Lane lane : twin.fact(operand).active.list()) {
      for (const Lane result : (carryForward(instruction, flow, Lanes(lane)) & results).list()) {
        Partial partial;
        if (flow.kind == Flow::Arithmetic) {
          partial = emitPartial(*ruleFor(instruction), instruction, flow.operand, builder);
        } else if (flow.kind == Flow::Mask) {
          partial = maskPartial(builder, instruction, flow.operand, lane, loadPoison());
        } else if (flow.kind == Flow::Mix) {
          partial.scale = loadPoison();
        } else if (remakesExponent(instruction, result, twin)) {
          partial.scale = poisonFor(alteredByte());
        } else if (auto* choice = dyn_cast<SelectInst>(&instruction)) {
          partial.gate = flow.operand == 1 ? choice->getCondition()
                                           : builder.CreateNot(choice->getCondition());
        }
        step.terms.push_back({result, {operand, lane}, partial});
      }
    }
  }
  return step;
}

}  // namespace revenant::transform
