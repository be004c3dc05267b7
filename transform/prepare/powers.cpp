#include "prepare/powers.hpp"

#include <llvm/Support/SaveAndRestore.h>

#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

Power Power::operator*(const Power& other) const {
  return {lengths + other.lengths, components + other.components, divisions + other.divisions,
          opening != nullptr ? opening : other.opening};
}

Power Power::raisedTo(double exponent) const {
  // Only a guard's reciprocal is finite.
  if (exponent < 0) return {0, 0, -exponent * order()};
  return {exponent * lengths, exponent * components, exponent * divisions, opening};
}

bool isLinearAtZero(const Value& call) {
  return any_of(std::array{"sin", "tan", "sinh", "tanh", "asin", "atan", "asinh", "atanh", "expm1",
                           "log1p", "erf"},
                [&](StringRef name) { return isLibm(&call, name); });
}

Powers::Powers(const Guard& guard, const DominatorTree& dominators, const LoopInfo& loops)
    : guard_(guard),
      components_(guard.measure.components()),
      dominators_(dominators),
      loops_(loops) {
  if (isa<FCmpInst>(guard.step)) consequences_ = consequencesOf(*guard.step, true, dominators);
  if (!guard.isSigned) return;
  const auto isAddition = [](Value* each) {
    return Operator::getOpcode(each) == Instruction::FAdd;
  };
  components_ = to_vector(sliceOf(guard.size, [&](Instruction& step) {
    return isAddition(&step) ? dataOf(step) : SmallVector<Value*>();
  }));
  erase_if(components_, [&](Value* each) { return each == guard.size || isAddition(each); });
}

bool Powers::isOfVector() const {
  if (guard_.measure.isOpaque()) return guard_.isSigned && isSum(guard_.size);
  const SmallVector<Instruction*> steps = guard_.measure.steps();
  // A few absolute values that are summed are more likely a limiter's.
  return any_of(steps, IsaPred<PHINode>) ||
         (components_.size() > 1 &&
          none_of(steps, [](const Value* each) { return isLibm(each, "fabs"); }));
}

bool Powers::isJoin(Instruction& step) const {
  if (consequences_.flags.empty() || !isa<PHINode, SelectInst>(step)) return false;
  const SmallVector<Value*> conditions = conditionsOf(step, dominators_);
  return any_of(consequences_.flags,
                [&](const Flag& each) { return is_contained(conditions, each.value); });
}

// A later loop has loads of its own.
bool Powers::isComponent(Value* number) const {
  if (any_of(components_, [&](const Value* each) { return isSpelledAlike(each, number); }))
    return true;
  const auto* load = dyn_cast<LoadInst>(number);
  const Loop* loop = load != nullptr ? loops_.getLoopFor(load->getParent()) : nullptr;
  return loop != nullptr && !loop->contains(guard_.step) && !isFixedIn(*loop, load) && isOfVector();
}

bool Powers::isOfSameVector(const Measure& measure) const {
  const SmallVector<Value*> others = measure.components();
  return others.size() == components_.size() && all_of(others, [&](const Value* other) {
           return any_of(components_,
                         [&](const Value* each) { return isSpelledAlike(each, other); });
         });
}

Power Powers::of(Value* number) {
  constexpr unsigned kDeepest = 24;
  if (guard_.isSigned && isSpelledAlike(number, guard_.size)) return {1};
  if (isComponent(number)) return {0, 1};
  auto* step = dyn_cast<Instruction>(number);
  if (step == nullptr || !step->getType()->isFloatingPointTy() || depth_ == kDeepest) return {};
  if (const auto [known, isNew] = known_.try_emplace(step); !isNew) return known->second;
  const SaveAndRestore deeper(depth_, depth_ + 1);
  const Power found = find(*step);
  return known_[step] = found;
}

Power Powers::find(Instruction& step) {
  const auto operand = [&](unsigned k) { return of(step.getOperand(k)); };
  if (const auto other = Guard::of(step)) {
    const Power floored = isMultiplyAdd(step) ? ofProduct(step) : of(other->size);
    if (floored.order() > 0) return {0, 0, -floored.order()};
  }
  if (step.getOpcode() == Instruction::FMul) return ofProduct(step);
  if (step.getOpcode() == Instruction::FDiv) {
    // A ratio of two vectors' lengths scales a step, as in conjugate gradients.
    if (operand(0).isConstant() && lengthOf(*step.getOperand(0))) return {};
    // A function of the length need not vanish, as `1 + length` does not.
    const Power divisor = operand(1);
    const bool vanishes = divisor.lengths == 0 || guard_.isSigned || lengthOf(*step.getOperand(1));
    return operand(0) * (vanishes ? divisor.raisedTo(-1) : Power());
  }
  if (isa<UnaryOperator, FPExtInst, FPTruncInst, FreezeInst>(step)) return operand(0);
  if (isJoin(step)) {
    for (Value* arm : dataOf(step)) {
      const Power power = of(arm);
      // As in `length == 0 ? 1 : length`.
      if (power.divisions == 0 && power.lengths != 0 && (arm == guard_.size || lengthOf(*arm)))
        return {0, 0, -power.lengths};
      // A patch's trial judges an arm that has a length.
      if (power.divisions > 0 && power.lengths == 0) return power;
    }
    return {};
  }
  Power sum;
  if (isMultiplyAdd(step)) sum = ofSum({ofProduct(step), operand(2)});
  if (isa<BinaryOperator>(step)) sum = ofSum({operand(0), operand(1)});
  // A measure's factors may vanish too, as in `a * fabs(b) + fabs(a) * b`.
  const std::optional<Measure> length = lengthOf(step);
  if (length && isOfSameVector(*length) && sum.order() <= length->degree() && !isLibm(&step, "pow"))
    return {1.0 * length->degree()};
  if (isMultiplyAdd(step)) return sum;
  return isa<CallBase, SelectInst>(step) ? ofFunction(step) : sum;
}

// The slowest term counts. Beside a constant one, only a function of the length may still vanish.
Power Powers::ofSum(ArrayRef<Power> terms) const {
  if (any_of(terms, [](const Power& each) { return each.divisions > 0; })) return {};
  if (none_of(terms, std::mem_fn(&Power::isConstant)))
    return std::ranges::min(terms, {}, &Power::order);
  if (guard_.isSigned) return {};
  const auto* found =
      find_if(terms, [](const Power& each) { return !each.isConstant() && each.components == 0; });
  return found != terms.end() ? *found : Power();
}

Power Powers::ofFunction(Instruction& call) {
  if (isMarkedConstant(&call) || call.getNumOperands() < 2) return {};
  const SmallVector<Value*> arguments = dataOf(call);
  Power first = of(arguments[0]);
  if (const std::optional<double> exponent = fixedExponent(call)) return first.raisedTo(*exponent);
  if (first.divisions <= 0 && (isLinearAtZero(call) || isLibm(&call, "fabs"))) return first;
  SmallVector<Power> powers{Power()};
  for (Value* each : arguments) powers.push_back(of(each));
  Power power = ofSum(powers);
  if (Value* held = withoutFloor(&call); held != &call && !isLeast(call)) power.opening = held;
  return isLibm(&call, "cos") || isLibm(&call, "cosh") ? power.raisedTo(2) : power;
}

}  // namespace revenant::transform
