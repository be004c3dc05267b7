#include "prepare/guards.hpp"

#include "prepare/choices.hpp"
#include "prepare/reduced_measures.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/zero_tests.hpp"
#include "rules/derivatives.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// As `1 + x * x` has.
bool hasFloor(const Measure& measure) {
  const auto isFloor = [](const Value* each) {
    return isa<ConstantFP>(each) && !match(each, m_AnyZeroFP());
  };
  return any_of(measure.steps(), [&](Instruction* step) {
    if (isMultiplyAdd(*step)) return isFloor(step->getOperand(2));
    return (step->getOpcode() == Instruction::FAdd || isa<PHINode, SelectInst>(step) ||
            isLargestOrLeast(*step)) &&
           any_of(dataOf(*step), isFloor);
  });
}

// That of a length, or of a product of its powers.
std::optional<Measure> vectorOf(Value& size) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (match(&size, m_FMul(m_Value(a), m_Value(b))) && !isa<Constant>(b)) {
    if (const std::optional<Measure> inner = vectorOf(*a); inner && vectorOf(*b)) return inner;
    if (!isSpelledAlike(a, b)) return std::nullopt;
  }
  return lengthOf(size);
}

bool mayBeFloor(Value* tolerance, Value* size) {
  return size->getType()->isFloatingPointTy() && !isa<Constant>(size) &&
         mayBeTolerance(tolerance, size, largestTolerance(*size->getType())) &&
         !(isa<ConstantFP>(tolerance) && cast<ConstantFP>(tolerance)->isNegative());
}

// The two ways to read a sum, a maximum or a comparison: as a size, and what may be its floor.
SmallVector<std::pair<Value*, Value*>, 2> readingsOf(Instruction& step) {
  const bool isLargest = isLargestOrLeast(step) && !isLeast(step);
  if (step.getOpcode() != Instruction::FAdd && !isLargest && !isa<FCmpInst>(step)) return {};
  const SmallVector<Value*> both = dataOf(step);
  SmallVector<std::pair<Value*, Value*>, 2> readings{{both[0], both[1]}, {both[1], both[0]}};
  erase_if(readings, [](const auto& each) { return !mayBeFloor(each.second, each.first); });
  return readings;
}

bool isDivisor(const Value& number, unsigned depth = 3) {
  return any_of(number.uses(), [&](const Use& use) {
    const auto& user = cast<Instruction>(*use.getUser());
    if (user.getOpcode() == Instruction::FDiv) return use.getOperandNo() == 1;
    return depth > 0 && (fixedExponent(user) || isa<PHINode, SelectInst>(user)) &&
           isDivisor(user, depth - 1);
  });
}

}  // namespace

std::optional<Measure> lengthOf(Value& size) {
  std::optional<Measure> measure = Measure::of(size, nullptr);
  return measure && !hasFloor(*measure) ? measure : std::nullopt;
}

std::optional<Guard> Guard::of(Instruction& step) {
  if (isMultiplyAdd(step) && mayBeFloor(step.getOperand(2), step.getOperand(0))) {
    Value* factor = step.getOperand(0);
    if (const auto vector = vectorOf(*factor); vector && vectorOf(*step.getOperand(1)))
      return Guard{&step, *vector, factor, step.getOperand(2)};
    if (factor == step.getOperand(1) && isa<Constant>(step.getOperand(2)))
      return Guard{&step, Measure::opaque(*factor), factor, step.getOperand(2)};
  }
  for (const auto& [size, tolerance] : readingsOf(step)) {
    if (const auto vector = vectorOf(*size)) return Guard{&step, *vector, size, tolerance};
    if (isa<Constant>(tolerance) &&
        (isa<FCmpInst>(step) ? isSum(size) : !match(tolerance, m_AnyZeroFP())))
      return Guard{&step, Measure::opaque(*size), size, tolerance, true};
  }
  return std::nullopt;
}

SmallVector<CallBase*> findHiddenLengths(Function& copy) {
  SmallVector<CallBase*> found;
  for (Instruction& step : instructions(copy)) {
    for (const auto& [size, tolerance] : readingsOf(step)) {
      if (!isa<Constant>(tolerance) || !isDivisor(isa<FCmpInst>(step) ? *size : step) ||
          !Measure::mayBe(*size))
        continue;
      for (Instruction* each : Measure::unknownsOf(*size, nullptr)) {
        auto* call = dyn_cast<CallBase>(each);
        if (call != nullptr && !isSampleMark(*call)) found.push_back(call);
      }
    }
  }
  return found;
}

}  // namespace revenant::transform
