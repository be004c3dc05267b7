#include "prepare/guards.hpp"

#include "prepare/choices.hpp"
#include "prepare/places.hpp"
#include "prepare/reduced_measures.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/zero_tests.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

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

bool mayBeFloor(Value* tolerance, Value* size, double largest) {
  return size->getType()->isFloatingPointTy() && !isa<Constant>(size) &&
         mayBeTolerance(tolerance, size, largest) &&
         !(isa<ConstantFP>(tolerance) && cast<ConstantFP>(tolerance)->isNegative());
}

Floors eitherAsFloor(Value* a, Value* b, double largest) {
  Floors readings{{a, b}, {b, a}};
  erase_if(readings,
           [&](const auto& each) { return !mayBeFloor(each.second, each.first, largest); });
  return readings;
}

// The ways to read a floored number or a comparison: as a size, and what may be its tolerance.
Floors readingsOf(Instruction& step) {
  if (!isa<FCmpInst>(step)) return floorsOf(step, largestTolerance(*step.getType()));
  return eitherAsFloor(step.getOperand(0), step.getOperand(1),
                       largestTolerance(*step.getOperand(0)->getType()));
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

Floors floorsOf(Instruction& step, double largest) {
  if (isMultiplyAdd(step)) {
    if (!mayBeFloor(step.getOperand(2), step.getOperand(0), largest)) return {};
    return {{step.getOperand(0), step.getOperand(2)}};
  }
  if (step.getOpcode() != Instruction::FAdd && (!isLargestOrLeast(step) || isLeast(step)))
    return {};
  const SmallVector<Value*> both = dataOf(step);
  return eitherAsFloor(both[0], both[1], largest);
}

Value* floorIn(const Measure& measure) {
  for (Instruction* step : measure.steps()) {
    SmallVector<Value*> terms;
    if (isMultiplyAdd(*step)) terms = {step->getOperand(2)};
    if (step->getOpcode() == Instruction::FAdd || isa<PHINode, SelectInst>(step) ||
        isLargestOrLeast(*step))
      terms = dataOf(*step);
    for (Value* each : terms) {
      if (isa<ConstantFP>(each) && !match(each, m_AnyZeroFP())) return each;
    }
  }
  return nullptr;
}

std::optional<Measure> lengthOf(Value& size) {
  std::optional<Measure> measure = Measure::of(size, nullptr);
  return measure && floorIn(*measure) == nullptr ? measure : std::nullopt;
}

std::optional<Guard> Guard::of(Instruction& step) {
  for (const auto& [size, tolerance] : readingsOf(step)) {
    Value* otherFactor = isMultiplyAdd(step) ? step.getOperand(1) : nullptr;
    if (const auto vector = vectorOf(*size);
        vector && (otherFactor == nullptr || vectorOf(*otherFactor)))
      return Guard{&step, *vector, size, tolerance};
    const bool isGuard = isa<FCmpInst>(step) ? isSum(size) : !match(tolerance, m_AnyZeroFP());
    if (isa<Constant>(tolerance) && isGuard && (otherFactor == nullptr || otherFactor == size))
      return Guard{&step, Measure::opaque(*size), size, tolerance, otherFactor == nullptr};
  }
  return std::nullopt;
}

SmallVector<Guard, 2> Guard::bySettings(Instruction& step) {
  SmallVector<Guard, 2> guards;
  const auto add = [&](Value* size, Value* floor, bool isSigned) {
    if (isa<Argument, LoadInst>(floor) && !isElement(floor) && !isa<Constant>(size))
      guards.push_back({&step, Measure::opaque(*size), size, floor, isSigned});
  };
  if (!step.getType()->isFloatingPointTy()) return {};
  if (!isMultiplyAdd(step)) {
    for (const auto& [size, floor] : readingsOf(step)) add(size, floor, true);
  } else if (isSpelledAlike(step.getOperand(0), step.getOperand(1))) {
    Value* floor = step.getOperand(2);
    Value* root = nullptr;
    add(step.getOperand(0), match(floor, m_FMul(m_Value(root), m_Deferred(root))) ? root : floor,
        false);
  }
  return guards;
}

bool guardsParameter(CallBase& call) {
  return any_of(instructions(*call.getCalledFunction()), [&](Instruction& step) {
    if (step.getNumOperands() < 2) return false;
    return any_of(readingsOf(step), [&](const std::pair<Value*, Value*>& reading) {
      Value* size = reading.first;
      Value* number = isLibm(size, "fabs") ? cast<User>(size)->getOperand(0) : size;
      if (!isa<Argument>(number)) return false;
      if (isa<FCmpInst>(step)) return isDivisor(*number);
      return isDivisor(step) || (any_of(step.users(), IsaPred<ReturnInst>) && isDivisor(call));
    });
  });
}

SmallVector<CallBase*> findHiddenLengths(Function& copy) {
  SmallVector<CallBase*> found;
  for (Instruction& step : instructions(copy)) {
    for (const auto& [size, tolerance] : readingsOf(step)) {
      if (!isa<Constant>(tolerance) || !isDivisor(isa<FCmpInst>(step) ? *size : step) ||
          !Measure::mayBe(*size))
        continue;
      // A square of a length would be read as that of a component.
      Value* length = size;
      match(size, m_FMul(m_Value(length), m_Value()));
      for (Instruction* each :
           Measure::unknownsOf(isa<CallBase>(length) ? *length : *size, nullptr)) {
        auto* call = dyn_cast<CallBase>(each);
        if (call != nullptr && !isSampleMark(*call)) found.push_back(call);
      }
    }
  }
  return found;
}

}  // namespace revenant::transform
