#include "analyse/wanted_halves.hpp"

#include "analyse/flows.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// What a function's callers want of its result is kept under the function.
class Finder {
 public:
  bool visit(const Instruction& instruction) {
    changed_ = false;
    const Lanes result = wanted.lookup(&instruction);
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
      const Value* value = store->getValueOperand();
      const Lanes lanes = canonicalLanes(value->getType(), store->getDataLayout());
      if (!value->getType()->isFPOrFPVectorTy()) want(value, lanes | lanes.parted());
    } else if (const auto* exit = dyn_cast<ReturnInst>(&instruction)) {
      if (exit->getNumOperands() != 0)
        want(exit->getOperand(0), wanted.lookup(exit->getFunction()));
    } else if (call != nullptr && effectOf(*call).kind == Effect::Body) {
      const Function* callee = call->getCalledFunction();
      changed_ = result && wanted[callee].add(result);
      for (const auto [parameter, argument] : zip(callee->args(), call->args()))
        want(argument, wanted.lookup(&parameter));
    } else if (const Lanes joined = joinedLanes(instruction); joined || result) {
      follow(instruction, result | joined.parted());
    }
    return changed_;
  }

  WantedHalves wanted;

 private:
  void follow(const Instruction& instruction, Lanes result) {
    for (const Flow& flow : flowsOf(instruction)) {
      const Value* operand = instruction.getOperand(flow.operand);
      if (flow.kind != Flow::Mix && flow.kind != Flow::Arithmetic) {
        want(operand, result.moved(flow.to, flow.from, flow.bytes));
      } else if (shiftsBits(instruction, flow)) {
        want(operand, Lanes::every().ofPart(Part::Last));
      }
    }
  }

  void want(const Value* value, Lanes lanes) {
    if (lanes && !isa<Constant>(value)) changed_ |= wanted[value].add(lanes.halves());
  }

  bool changed_ = false;
};

}  // namespace

WantedHalves findWantedHalves(const DenseMap<const Function*, std::vector<Instruction*>>& code) {
  Finder finder;
  for (bool changed = true; changed;) {
    changed = false;
    for (const auto& [function, instructions] : code) {
      for (const Instruction* each : reverse(instructions)) changed |= finder.visit(*each);
    }
  }
  return std::move(finder.wanted);
}

}  // namespace revenant::transform
