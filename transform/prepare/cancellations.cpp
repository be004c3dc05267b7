#include "prepare/cancellations.hpp"

#include <cmath>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/powers.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr unsigned kDeepest = 6;

void addFactors(Value* number, SetVector<Value*>& factors, unsigned depth = 0) {
  auto* step = dyn_cast<Instruction>(number);
  const unsigned opcode = Operator::getOpcode(number);
  if (depth < kDeepest && (opcode == Instruction::FMul || opcode == Instruction::FNeg)) {
    for (Value* each : step->operand_values()) addFactors(each, factors, depth + 1);
  } else if (!isa<Constant>(number)) {
    factors.insert(number);
  }
}

SetVector<Value*> factorsOf(Value* number) {
  SetVector<Value*> factors;
  addFactors(number, factors);
  return factors;
}

bool isMadeFrom(Value* number, const Value* source, unsigned depth = 0) {
  auto* step = dyn_cast<Instruction>(number);
  return isSpelledAlike(number, source) ||
         (step != nullptr && depth < kDeepest &&
          any_of(
              formulaOf(*step),
              [&](Value* each) {
                return each->getType()->isFloatingPointTy() && isMadeFrom(each, source, depth + 1);
              }));
}

// The argument by which a function in the formula is given the source, or null.
Value* argumentFrom(Value* number, const Value* source, unsigned depth = 0) {
  auto* step = dyn_cast<Instruction>(number);
  if (step == nullptr || depth == kDeepest || isSpelledAlike(number, source) ||
      !step->getType()->isFloatingPointTy() || isKink(*step) || isLibm(step, "fabs"))
    return nullptr;
  const bool isFunction = isa<CallBase>(step) && !isMultiplyAdd(*step);
  for (Value* each : formulaOf(*step)) {
    if (isFunction && isMadeFrom(each, source)) return each;
    if (Value* found = argumentFrom(each, source, depth + 1)) return found;
  }
  return nullptr;
}

// A factor of one side of a quotient, which vanishes with a factor of the other.
struct Cancellation {
  Instruction* factor;
  // As large as its rounding is over the machine's, if that is not the factor itself.
  Value* term;
  // How near the limit is, relative to `unit`. Null if only the cancelling shows that.
  Value *distance = nullptr, *unit = nullptr;

  static std::optional<Cancellation> of(Value* factor, Value* zero) {
    auto* step = dyn_cast<Instruction>(factor);
    if (step == nullptr) return std::nullopt;
    Cancellation found{step, termOfDifference(step)};
    if (isLibm(step, "log")) found.term = ConstantFP::get(step->getType(), 1);
    if (found.term == nullptr && !isLinearAtZero(*step)) return std::nullopt;
    if (Value* argument = argumentFrom(step, zero)) {
      if (factorsOf(argument).contains(zero)) found.distance = argument;
      return found;
    }
    Value* a = nullptr;
    Value* b = nullptr;
    if (!match(zero, m_FSub(m_Value(a), m_Value(b))) || argumentFrom(step, a) == nullptr ||
        argumentFrom(step, b) == nullptr)
      return std::nullopt;
    found.distance = zero;
    found.unit = a;
    return found;
  }

  void mark(Instruction& quotient, Value* side) const {
    IRBuilder<> builder(&quotient);
    builder.SetCurrentDebugLocation(lineOf(quotient));
    const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
    const auto sizeOf = [&](Value* each) {
      return builder.CreateUnaryIntrinsic(Intrinsic::fabs, emitConstant(builder, each));
    };
    const double rounding = std::ldexp(2, -std::min(factor->getType()->getFPMantissaWidth(), 53));
    Value* left = term != nullptr ? builder.CreateFDiv(sizeOf(factor), sizeOf(term)) : number(1);
    Value* error = builder.CreateMinNum(builder.CreateFDiv(number(rounding), left), number(1));
    Value* nearness = distance != nullptr ? sizeOf(distance) : left;
    if (unit != nullptr) nearness = builder.CreateFDiv(nearness, sizeOf(unit));
    // At the limit itself the quotient is not finite, or is not used.
    Value* counts = builder.CreateAnd(
        builder.CreateFCmpOGT(error, builder.CreateFMul(nearness, number(1e-4))),
        builder.CreateFCmpONE(quotient.getOperand(1), ConstantFP::getZero(quotient.getType())));
    markShortcut(builder, side, builder.getTrue(), ShortcutKind::Cancellation,
                 builder.CreateSelect(counts, error, number(0)));
  }
};

void markIfCancels(Instruction& quotient) {
  const std::array sides{factorsOf(quotient.getOperand(0)), factorsOf(quotient.getOperand(1))};
  for (const unsigned k : {0, 1}) {
    for (Value* factor : sides[k]) {
      for (Value* zero : sides[1 - k]) {
        if (const auto found = Cancellation::of(factor, zero))
          return found->mark(quotient, quotient.getOperand(k));
      }
    }
  }
}

}  // namespace

void markCancellations(Function& copy) {
  for (BinaryOperator* step : all<BinaryOperator>(copy)) {
    if (step->getOpcode() == Instruction::FDiv && step->getType()->isFloatingPointTy())
      markIfCancels(*step);
  }
}

}  // namespace revenant::transform
