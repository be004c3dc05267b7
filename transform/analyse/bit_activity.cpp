// The steps of the activity analysis for bits that lanes alone would lose: in codes, and in words.
#include "analyse/activity.hpp"

namespace revenant::transform {

std::optional<unsigned> Activity::encodes(const Context& context,
                                          const Instruction& instruction) const {
  if (!decodes_ || !encodedLanes(context, instruction)) return std::nullopt;
  return codes_.encodedBy(instruction)->getOperandNo();
}

Lanes Activity::encodedLanes(const Context& context, const Instruction& instruction) const {
  const Use* bits = codes_.encodedBy(instruction);
  return bits != nullptr ? context.varied.lookup(bits->get()).withoutWitnesses() : Lanes();
}

bool Activity::decodes(const Context& context, const Instruction& instruction) const {
  return encodes_ && codes_.decodes(instruction) && context.active(&instruction);
}

bool Activity::stepVariedCode(Context& context, const Instruction& instruction) {
  if (!encodes_) return encodes_ = bool(encodedLanes(context, instruction));
  if (!codes_.decodes(instruction)) return false;
  Lanes lanes = canonicalLanes(instruction.getType(), instruction.getDataLayout());
  if (instruction.getType()->isIntegerTy()) {
    misplaces_ = true;
    lanes = withWantedHalves(instruction, lanes);
    // Its lowest byte may be loaded by itself, to be a number's last.
    if (any_of(instruction.users(), IsaPred<StoreInst>)) lanes.add(Lanes::inFirst(1).halves());
  }
  lanes = lanes.withoutWitnesses().only(usedPlanes());
  return lanes && context.varied[&instruction].add(lanes);
}

bool Activity::stepUsefulCode(Context& context, const Instruction& instruction) {
  if (!decodes_) return decodes_ = decodes(context, instruction);
  const Lanes lanes = encodedLanes(context, instruction);
  return lanes && context.useful[codes_.encodedBy(instruction)->get()].add(lanes);
}

// A small struct is copied, passed and returned as one integer, and its fields are read afterwards.
bool Activity::stepWords(const Context& context, const Instruction& instruction) {
  const auto holds = [&](const Value* value) { return holdWords_.contains(value); };
  const auto add = [&](const Value* value) { return holdWords_.insert(value).second; };
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    return context.varied.contains(load) && !kind(*load).isNumber &&
           memory_.at(load->getPointerOperand()).variedAsWords != 0 && add(load);
  }
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
    const Value* value = store->getValueOperand();
    return holds(value) && !kind(*store).isNumber &&
           memory_.add(store->getPointerOperand(),
                       {.variedAsWords = context.varied.lookup(value).planes()});
  }
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (const Context* callee = context.callees.lookup(call)) {
    bool changed = holds(callee->function) && add(call);
    for (const auto [parameter, argument] : zip(callee->function->args(), call->args()))
      changed |= holds(argument) && add(&parameter);
    return changed;
  }
  if (instruction.getType()->isFloatingPointTy() || none_of(instruction.operand_values(), holds))
    return false;
  return add(isa<ReturnInst>(instruction) ? static_cast<const Value*>(context.function)
                                          : &instruction);
}

}  // namespace revenant::transform
