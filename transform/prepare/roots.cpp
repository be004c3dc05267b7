#include "prepare/roots.hpp"

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A number that vanishes as some power of its radicands does.
struct Vanishing {
  double order = 0;
  SmallSetVector<Value*, 2> radicands;
  // Its slope by the roots is zero where they are.
  bool isRaised = false;
};

bool isCosine(const Instruction& step) { return isLibm(&step, "cos") || isLibm(&step, "cosh"); }

std::optional<double> exponentOf(const Instruction& step) {
  const APFloat* exponent = nullptr;
  if (isLibm(&step, "sqrt")) return 0.5;
  if (isLibm(&step, "cbrt")) return 1.0 / 3;
  if (isCosine(step)) return 2;
  if (isLibm(&step, "pow") && !step.getType()->isX86_FP80Ty() &&
      match(step.getOperand(1), m_APFloat(exponent)))
    return exponent->convertToDouble();
  return std::nullopt;
}

using Orders = MapVector<Value*, Vanishing>;

Vanishing productOf(Value* a, Value* b, const Orders& known) {
  Vanishing product = known.lookup(a);
  const Vanishing other = known.lookup(b);
  product.isRaised |= other.isRaised || (product.order > 0 && other.order > 0);
  product.order += other.order;
  product.radicands.insert(other.radicands.begin(), other.radicands.end());
  if (product.radicands.contains(a) || product.radicands.contains(b)) product.order += 1;
  return product;
}

// It has no slope at zero, as a particle's distance from itself has not.
bool isSumOfSquares(Value& radicand) {
  const std::optional<Measure> measure = Measure::of(radicand, nullptr);
  return measure && measure->degree() == 2;
}

Vanishing orderOf(Instruction& step, const Orders& known) {
  if (step.getOpcode() == Instruction::FMul || isMultiplyAdd(step))
    return productOf(step.getOperand(0), step.getOperand(1), known);
  const std::optional<double> exponent = exponentOf(step);
  if (!exponent) {
    const bool scales =
        isa<UnaryOperator, FPExtInst, FPTruncInst>(step) ||
        (step.getOpcode() == Instruction::FDiv && !known.contains(step.getOperand(1)));
    return scales ? known.lookup(step.getOperand(0)) : Vanishing();
  }
  Vanishing power = known.lookup(step.getOperand(0));
  if (power.order == 0 && *exponent < 1 && !isSumOfSquares(*step.getOperand(0))) {
    power.order = 1;
    power.radicands.insert(step.getOperand(0));
  }
  power.order *= *exponent;
  power.isRaised |= *exponent > 1;
  return power;
}

}  // namespace

void markRaisedRoots(Function& copy) {
  Orders vanishing;
  // With sums and cosines, which have such a term but do not vanish themselves.
  Orders terms;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&copy)) {
    for (Instruction& step : *block) {
      if (!step.getType()->isFloatingPointTy()) continue;
      const Vanishing found = orderOf(step, vanishing);
      if (found.order <= 0) continue;
      terms[&step] = found;
      if (!isMultiplyAdd(step) && !isCosine(step)) vanishing[&step] = found;
    }
  }
  for (const auto& [value, term] : terms) {
    // One that goes on into a longer product is judged there. A divisor gives an infinity.
    const auto endsHere = [&](const Use& use) {
      const bool isFactor =
          terms.contains(use.getUser()) && use.getOperandNo() < 2 && vanishing.contains(value);
      return !isFactor && !isa<FCmpInst>(use.getUser()) &&
             Operator::getOpcode(use.getUser()) != Instruction::FDiv;
    };
    if (!term.isRaised || term.order > 1.001 || none_of(value->uses(), endsHere)) continue;
    IRBuilder<> builder(cast<Instruction>(value));
    Value* areZero = builder.getTrue();
    for (Value* each : term.radicands) {
      auto* isZero = builder.CreateFCmpOEQ(each, ConstantFP::getZero(each->getType()));
      areZero = builder.CreateAnd(isZero, areZero);
    }
    for (Value* each : term.radicands) markShortcut(builder, each, areZero, ShortcutKind::Root);
  }
}

}  // namespace revenant::transform
