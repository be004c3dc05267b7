#include "plan/terms.hpp"

#include "analyse/flows.hpp"

namespace revenant::transform {

namespace {

// Whether a mask keeps a number, negates it, drops it or garbles it is known only at run time.
Partial maskPartial(IRBuilderBase& builder, Instruction& mask, unsigned operand, Lane lane,
                    Value* poison) {
  const unsigned bytes = lane.isHalf() ? 1 : std::min(cellBytes(lane.plane), lane.lastByte + 1);
  const auto field = [&](Value* value) {
    return builder.CreateTrunc(builder.CreateLShr(value, 8UL * (lane.lastByte + 1 - bytes)),
                               builder.getIntNTy(8 * bytes));
  };
  const bool isAnd = mask.getOpcode() == Instruction::And;
  if (lane.part == Part::BeforeLast) {
    return {nullptr, builder.CreateICmpEQ(field(mask.getOperand(1 - operand)),
                                          builder.getInt8(isAnd ? UINT8_MAX : 0))};
  }
  const APInt significand =
      APInt::getLowBitsSet(8 * bytes, 8 * bytes - signAndExponentBits(lane.plane, bytes));
  const APInt magnitude = APInt::getSignedMaxValue(8 * bytes);
  Value* other = builder.CreateAnd(field(mask.getOperand(1 - operand)), magnitude);
  Value* keeps = isAnd ? builder.CreateIsNotNull(builder.CreateAnd(other, significand)) : nullptr;
  if (lane.part == Part::LastWitness) return {nullptr, keeps};
  Value* negated =
      builder.CreateIsNeg(builder.CreateXor(field(&mask), field(mask.getOperand(operand))));
  Value* sign = builder.CreateSelect(negated, ConstantFP::get(poison->getType(), -1),
                                     ConstantFP::get(poison->getType(), 1));
  if (!isAnd) return {builder.CreateSelect(builder.CreateIsNull(other), sign, poison)};
  return {
      builder.CreateSelect(builder.CreateICmpEQ(other, builder.getInt(magnitude)), sign, poison),
      keeps};
}

Value* asConversionPoison(IRBuilderBase& builder, Value* poison) {
  Value* bits = builder.CreateBitCast(poison, builder.getInt64Ty());
  return builder.CreateBitCast(builder.CreateOr(bits, detail::kConversionBit), poison->getType());
}

// Simplifying makes such a mask of a store to the byte before the last.
bool changesOneByte(const Instruction& mask, Lane lane) {
  const auto* constant = dyn_cast<ConstantInt>(mask.getOperand(1));
  if (constant == nullptr || lane.isHalf()) return false;
  const APInt changed =
      mask.getOpcode() == Instruction::And ? ~constant->getValue() : constant->getValue();
  return changed.isSubsetOf(
      APInt::getBitsSet(changed.getBitWidth(), 8 * (lane.lastByte - 1), 8 * lane.lastByte));
}

// Where the lane first had its bytes. Both halves' adjoints must come back to one variable.
Variable originOf(Variable whole, const Twin& twin) {
  auto* instruction = dyn_cast<Instruction>(whole.value);
  if (instruction == nullptr || isa<PHINode, SelectInst>(instruction)) return whole;
  for (const Flow& flow : flowsOf(*instruction)) {
    Value* operand = instruction->getOperand(flow.operand);
    const Lanes sources =
        carryBackward(*instruction, flow, Lanes(whole.lane)) & twin.fact(operand).active;
    if (!sources) continue;
    return flow.kind == Flow::Move ? originOf({operand, sources.list().front()}, twin) : whole;
  }
  return whole;
}

}  // namespace

LinearStep linearise(Instruction& instruction, Twin& twin, Plan& plan, Diagnostics& diagnostics) {
  LinearStep step{{}, {}, instruction.getNextNode()};
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> builder(
      instruction.getContext(), ConstantFolder(),
      IRBuilderCallbackInserter([&](Instruction* made) { plan.partials.insert(made); }));
  builder.SetInsertPoint(step.next);
  const auto site = [&](const Instruction& at, const Refusal& refusal) {
    return diagnostics.site(at, *twin.instance->function, refusal);
  };
  SmallDenseMap<Constant*, Value*> poisons;
  const auto loadPoison = [&](const Refusal& refusal) {
    Constant* named = site(instruction, refusal);
    Value*& poison = poisons[named];
    return poison != nullptr ? poison : poison = Diagnostics::loadPoison(builder, named);
  };

  const Fact fact = twin.fact(&instruction);
  const Lanes results = fact.active;
  Lanes joined;
  for (const Flow& flow : flowsOf(instruction)) {
    Value* operand = instruction.getOperand(flow.operand);
    for (const Lane lane : twin.fact(operand).active.list()) {
      for (const Lane result : (carryForward(instruction, flow, Lanes(lane)) & results).list()) {
        Variable source{operand, lane};
        Partial partial;
        const bool parts = flow.kind == Flow::Move && !lane.isHalf() && result.isHalf();
        if (flow.kind == Flow::Arithmetic) {
          partial = emitPartial(*ruleFor(instruction), instruction, flow.operand, builder);
        } else if (flow.kind == Flow::Mask) {
          partial = maskPartial(
              builder, instruction, flow.operand, lane,
              loadPoison(changesOneByte(instruction, lane) ? tornNumber()
                                                           : bitArithmetic(instruction)));
        } else if (flow.kind == Flow::Mix) {
          partial.scale = loadPoison(bitArithmetic(instruction));
          if (isa<SIToFPInst, UIToFPInst>(instruction))
            partial.scale = asConversionPoison(builder, partial.scale);
        } else if (lane.isHalf() && !result.isHalf()) {
          if (Lanes(result).parted().has(lane)) {
            joined.add(Lanes(result));
            continue;
          }
          if (lane.part == Part::LastWitness) continue;
          partial.scale = loadPoison(bytesOutOfOrder());
        } else if (parts) {
          source = originOf(source, twin);
          plan.parted.try_emplace({source.value, source.lane.key()},
                                  site(instruction, tornNumber()));
        } else if (auto* choice = dyn_cast<SelectInst>(&instruction)) {
          partial.gate = flow.operand == 1 ? choice->getCondition()
                                           : builder.CreateNot(choice->getCondition());
        }
        step.terms.push_back({result, source, partial, parts});
        if (flow.kind != Flow::Arithmetic || partial.scale == nullptr) continue;
        LinearStep::Term& term = step.terms.back();
        const unsigned bit = 1U << flow.operand;
        term.mayBeFlat = (fact.flat & bit) != 0;
        term.isDamped = (fact.damped & bit) != 0;
        term.isCubed = (fact.cubed & bit) != 0;
        if ((fact.steep & bit) != 0) term.steep = site(instruction, hiddenInfinity());
      }
    }
  }
  for (const Lane lane : joined.list()) {
    // The last of the masks is nearer to the line that made the bits.
    auto* bits = dyn_cast<BinaryOperator>(instruction.getOperand(0));
    step.joins.push_back({lane, instruction.getOperand(0),
                          site(bits != nullptr ? *bits : instruction, tornNumber())});
  }
  return step;
}

}  // namespace revenant::transform
