#include "prepare/ratios.hpp"

#include <set>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/spreads.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// Where a quotient's multiples go.
struct Fate {
  // Each is stored, returned or passed on, perhaps with a constant added.
  SmallSetVector<Instruction*, 2> kept;
  bool isMultipliedBack = false;
};

bool keeps(const Use& use) {
  if (const auto* call = dyn_cast<CallBase>(use.getUser()))
    return call->isIndirectCall() || effectOf(*call).kind == Effect::Body;
  return isa<StoreInst, ReturnInst, InsertValueInst, InsertElementInst>(use.getUser());
}

bool shifts(const Instruction& step) {
  const bool adds = is_contained({Instruction::FAdd, Instruction::FSub}, step.getOpcode());
  return adds ? any_of(step.operand_values(), IsaPred<Constant>)
              : isMultiplyAdd(step) && isa<Constant>(step.getOperand(2));
}

bool multipliesBy(const Use& use, const Value* factor) {
  const auto& user = cast<Instruction>(*use.getUser());
  return use.getOperandNo() < 2 && (user.getOpcode() == Instruction::FMul || isMultiplyAdd(user)) &&
         isSpelledAlike(user.getOperand(1 - use.getOperandNo()), factor);
}

bool scales(const Use& use) {
  const auto& user = cast<Instruction>(*use.getUser());
  return user.getOpcode() == Instruction::FMul ||
         (user.getOpcode() == Instruction::FDiv && use.getOperandNo() == 0) ||
         isa<UnaryOperator, FPExtInst, FPTruncInst>(user) ||
         (isa<SelectInst>(user) && !isKink(user));
}

Fate fateOf(Instruction& quotient, const Value* size, bool followsPhis) {
  constexpr std::size_t kMostSteps = 32;
  // A flux `m * (m / h)` has a slope too, where one input moves both.
  SmallVector<const Value*> factors{size, quotient.getOperand(0)};
  if (match(factors.back(), m_FMul(m_Value(), m_Value())))
    factors.push_back(cast<User>(factors.back())->getOperand(1));
  const auto multipliesBack = [&](const Use& use) {
    return any_of(factors, [&](const Value* each) {
      return !isa<Constant>(each) && multipliesBy(use, each);
    });
  };
  Fate fate;
  // Each step, and the last before it that is zero with the quotient.
  SetVector<std::pair<Instruction*, Instruction*>> steps;
  steps.insert({&quotient, &quotient});
  for (const auto [step, multiple] : growing(steps) | std::views::take(kMostSteps)) {
    for (const Use& use : step->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      // Twice would leave no slope to lose.
      fate.isMultipliedBack |= multipliesBack(use) && none_of(user->uses(), multipliesBack);
      if (keeps(use)) fate.kept.insert(multiple);
      if (multipliesBack(use)) continue;
      if (shifts(*user)) steps.insert({user, multiple});
      if (scales(use) || (followsPhis && isa<PHINode>(user)))
        steps.insert({user, step == multiple ? user : multiple});
    }
  }
  return fate;
}

// A patch's trial or a direction judges a formula of the divisor.
bool isFormulaOf(const Instruction& quotient, Value* size) {
  return sliceOf(quotient.getOperand(0), formulaOf).contains(size);
}

// As `rate * c / (half + c)` does, and Hill's law. Such a setting may be tiny, and is no floor.
bool saturates(Instruction& quotient, const Guard& guard) {
  std::size_t factors = 0;
  sliceOf(&quotient, [&](Instruction& step) {
    const SmallVector<Value*> parts = &step == guard.step ? SmallVector<Value*>() : formulaOf(step);
    factors += count_if(parts, [&](const Value* each) { return isSpelledAlike(each, guard.size); });
    return parts;
  });
  return factors >= (guard.isSigned ? 1 : 2);
}

class Finder {
 public:
  Finder(Function& copy, const Structure& structure) : structure_(structure) {
    for (const StoreInst* store : all<StoreInst>(copy)) {
      if (isGap(store->getValueOperand())) {
        const SmallVector<Place> arrays = arraysOf(store->getPointerOperand(), *store);
        arraysOfGaps_.insert(arrays.begin(), arrays.end());
      }
    }
  }

  void visitFloor(const Guard& guard, bool hasDirection) {
    // Both ends of a spread may be the same number, and its direction is then judged in vain.
    if (hasDirection && !(guard.isSigned && isGap(guard.size))) return;
    const bool isSummedInLoop = any_of(guard.measure.steps(), IsaPred<PHINode>);
    const auto parts =
        isSummedInLoop ? SmallVector<Value*>{guard.size} : guard.measure.components();
    Value* size = parts.size() == 1 ? parts.front() : guard.size;
    for (Instruction* quotient : quotientsBy(*guard.step)) {
      if (guard.measure.isOpaque() && !isa<Constant>(guard.tolerance) &&
          saturates(*quotient, guard))
        continue;
      const Fate fate = fateOf(*quotient, size, false);
      const auto add = [&](Instruction* number, bool judgesSize) {
        found.push_back({quotient,
                         number->getNextNode(),
                         size,
                         judgesSize ? size : number,
                         {guard.size, number},
                         judgesSize ? nullptr : guard.step,
                         guard.tolerance});
      };
      const auto isOfLimiter = [&](Value* each) { return mayBeOfLimiter(*each, *quotient, fate); };
      if (!hasDirection && all_of(parts, isOfLimiter)) continue;
      if (hasDirection ||
          (fate.isMultipliedBack && parts.size() == 1 && !isFormulaOf(*quotient, size))) {
        add(quotient, false);
      } else if (match(quotient->getOperand(0), m_c_FMul(m_Specific(size), m_Value()))) {
        // As in `h * m / (h * h + tiny)`, which has no slope of its own.
        if (!fate.kept.empty() || fate.isMultipliedBack) add(quotient, true);
      } else {
        for (Instruction* each : fate.kept) add(each, false);
      }
    }
  }

  // If the run does not read the numerator at zero, it is the divisor's slope that is judged.
  void visitTest(const ZeroTest& test) {
    if (!match(test.b, m_AnyZeroFP()) || !test.components.empty() || isa<Constant>(test.a)) return;
    for (const Use& use : test.a->uses()) {
      auto& quotient = cast<Instruction>(*use.getUser());
      if (quotient.getOpcode() != Instruction::FDiv || use.getOperandNo() != 1 ||
          !isSkipped(quotient, *test.comparison))
        continue;
      Value* numerator = quotient.getOperand(0);
      if (isa<Constant>(numerator) || isFormulaOf(quotient, test.a)) continue;
      const Fate fate = fateOf(quotient, test.a, true);
      if ((fate.kept.empty() && !fate.isMultipliedBack) || mayBeOfLimiter(*test.a, quotient, fate))
        continue;
      if (structure_.dominators.dominates(numerator, test.comparison)) {
        found.push_back({&quotient, test.comparison, test.a, numerator, {test.a, numerator}});
      } else if (isa<LoadInst>(numerator) || fate.isMultipliedBack) {
        found.push_back({&quotient, test.comparison, test.a, test.a, {test.a}});
      }
    }
  }

  SmallVector<Ratio, 0> found;

 private:
  // Or the products with its reciprocal.
  static SmallVector<Instruction*> quotientsBy(Instruction& divisor) {
    SmallVector<Instruction*> quotients;
    for (User* user : divisor.users()) {
      if (!match(user, m_FDiv(m_Value(), m_Specific(&divisor)))) continue;
      if (!isa<Constant>(user->getOperand(0))) {
        quotients.push_back(cast<Instruction>(user));
        continue;
      }
      for (User* product : user->users()) {
        if (match(product, m_FMul(m_Value(), m_Value())))
          quotients.push_back(cast<Instruction>(product));
      }
    }
    return quotients;
  }

  [[nodiscard]] bool isSkipped(const Instruction& quotient, FCmpInst& test) const {
    const DominatorTree& dominators = structure_.dominators;
    const auto isChosen = [&](const User* each) {
      return match(each, m_Select(m_Specific(&test), m_Value(), m_Value()));
    };
    return any_of(quotient.users(), isChosen) ||
           any_of(branchesOn(test, true, dominators),
                  [&](const Steered& each) { return each.maySkip(quotient, dominators); });
  }

  // A ratio of the gaps between neighbours has no derivative where they vanish, whatever is done.
  [[nodiscard]] bool mayBeOfLimiter(Value& size, const Instruction& quotient,
                                    const Fate& fate) const {
    const Loop* loop = structure_.loops.getLoopFor(quotient.getParent());
    if (loop != nullptr && isFixedIn(*loop, &size)) return false;
    if (const auto* load = dyn_cast<LoadInst>(&size)) {
      return any_of(arraysOf(load->getPointerOperand(), *load),
                    [&](const Place& each) { return arraysOfGaps_.contains(each); });
    }
    // A function that also keeps its divisor converts a state.
    if (isa<Argument>(size)) return !fate.isMultipliedBack && none_of(size.uses(), keeps);
    if (!isGap(&size)) return false;
    const SmallVector<Value*> ends = dataOf(cast<Instruction>(size));
    return !isSpread(cast<Instruction>(size), structure_.dominators) &&
           (loop != nullptr || any_of(ends, IsaPred<Argument>) || any_of(ends, isElement));
  }

  const Structure& structure_;
  std::set<Place> arraysOfGaps_;
};

}  // namespace

SmallVector<Ratio, 0> findRatios(Function& copy, ArrayRef<ZeroTest> tests,
                                 ArrayRef<Direction> directions, const Structure& structure) {
  SmallPtrSet<const Instruction*, 4> directed;
  for (const Direction& each : directions) directed.insert(each.guard.step);
  Finder finder(copy, structure);
  for (Instruction& step : instructions(copy)) {
    if (isa<FCmpInst>(step) || none_of(step.users(), IsaPred<BinaryOperator>)) continue;
    if (const auto guard = Guard::of(step)) {
      finder.visitFloor(*guard, directed.contains(&step));
    } else {
      for (const Guard& each : Guard::bySettings(step)) finder.visitFloor(each, false);
    }
  }
  for (const ZeroTest& test : tests) {
    if (!directed.contains(test.comparison)) finder.visitTest(test);
  }
  erase_if(finder.found,
           [](const Ratio& each) { return !isWatched(each.quotient->getDebugLoc()); });
  return std::move(finder.found);
}

void Ratio::mark() const {
  IRBuilder<> builder(place);
  builder.SetCurrentDebugLocation(lineOf(*quotient));
  SmallVector<Value*> conditions;
  for (Value* each : zeros)
    conditions.push_back(builder.CreateFCmpOEQ(each, ConstantFP::getZero(each->getType())));
  if (floor != nullptr) {
    Type* type = floor->getType();
    conditions.push_back(builder.CreateFCmpOLE(builder.CreateUnaryIntrinsic(Intrinsic::fabs, floor),
                                               ConstantFP::get(type, largestTolerance(*type))));
  }
  // In the numerator's units, or the floor would make a slope of noise look large.
  Value* scale = floored != nullptr ? emitConstant(builder, floored)
                                    : ConstantFP::get(builder.getDoubleTy(), 1);
  Value* number = builder.CreateFMul(builder.CreateFPCast(judged, scale->getType()), scale);
  markShortcut(builder, number, builder.CreateAnd(conditions), ShortcutKind::Ratio,
               builder.CreateFPCast(size, builder.getDoubleTy()));
}

}  // namespace revenant::transform
