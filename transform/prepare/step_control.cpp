#include "prepare/step_control.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/refinements.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// A short first step has an error that is small, but seldom this small.
constexpr double kVanished = 1e-12;
// In tolerances, for a relative change of 1 in an input.
constexpr double kAllowance = 1e4;

// All that is made of the number by such steps, and itself.
SetVector<Value*> madeOf(Value* number, function_ref<bool(const Value*)> goesThrough) {
  constexpr std::size_t kMostSteps = 32;
  SetVector<Value*> made;
  made.insert(number);
  for (Value* each : growing(made) | std::views::take(kMostSteps)) {
    for (User* user : each->users()) {
      if (user->getType()->isFloatingPointTy() && goesThrough(user)) made.insert(user);
    }
  }
  return made;
}

// As in `h *= 0.9 * power`, where h is a loop's variable or lies in memory.
bool scalesStep(Value* power) {
  const auto keepsFactor = [](const Value* each) { return isScaling(each) || isChoice(each); };
  // A power may be spelled as a root of a root, or by a logarithm.
  for (Value* each : madeOf(power, isScaling)) {
    if (any_of(each->users(), [&](User* next) {
          return isLibm(next, isLibm(power, "log") ? "exp" : "sqrt") && scalesStep(next);
        }))
      return true;
  }
  if (isLibm(power, "log")) return false;
  const SetVector<Value*> made = madeOf(power, keepsFactor);
  const auto isScaled = [&](Value* old) {
    return any_of(madeOf(old, keepsFactor), [&](Value* product) {
      return isScaling(product) && product != old && made.contains(product);
    });
  };
  const auto replacesOld = [&](User* user) {
    const auto isOld = [&](User* load) { return isa<LoadInst>(load) && isScaled(load); };
    return isa<StoreInst>(user) && any_of(user->getOperand(1)->users(), isOld);
  };
  const auto comesBack = [&](Value* each) {
    return isa<PHINode>(each) && any_of(madeOf(each, keepsFactor), [&](Value* product) {
             return isScaling(product) && madeOf(product, keepsFactor).contains(each);
           });
  };
  return any_of(made,
                [&](Value* each) { return any_of(each->users(), replacesOld) || comesBack(each); });
}

bool controlsStep(Value* error) {
  // A tiny number may be added, to keep it from zero.
  const auto keepsSize = [](const Value* each) {
    return isScaling(each) || isChoice(each) ||
           (Operator::getOpcode(each) == Instruction::FAdd &&
            isa<Constant>(cast<User>(each)->getOperand(1)));
  };
  return any_of(madeOf(error, keepsSize), [&](Value* size) {
    return any_of(size->users(), [&](User* power) {
      return isRootOfOrder(*power, *error) && power->getOperand(0) == size && scalesStep(power);
    });
  });
}

// A difference of two estimates that are not zero vanishes only as far as their rounding.
Value* emitRounding(IRBuilderBase& builder, const Measure& measure) {
  Value* largest = ConstantFP::getZero(builder.getDoubleTy());
  const SmallVector<Instruction*> steps = measure.steps();
  if (steps.size() > 4 || any_of(steps, IsaPred<PHINode>)) return largest;
  for (Value* component : measure.components()) {
    const double rounding = component->getType()->isFloatTy() ? 1e-6 : 1e-14;
    for (Value* term : termsOf(*component)) {
      Value* size = builder.CreateUnaryIntrinsic(Intrinsic::fabs, emitConstant(builder, term));
      largest = builder.CreateMaxNum(
          largest, builder.CreateFMul(size, ConstantFP::get(size->getType(), rounding)));
    }
  }
  return largest;
}

void mark(const StepTest& test, const Measure& measure, const LoopInfo& loops) {
  IRBuilder<> builder(test.comparison);
  builder.SetCurrentDebugLocation(lineOf(*test.comparison));
  const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
  Value* tolerance = measure.emitLinear(builder, test.bound);
  Value* error = measure.emitLinear(builder, test.error);
  Value* hasVanished =
      builder.CreateFCmpOLE(error, builder.CreateFMul(tolerance, number(kVanished)));
  if (test.halves) {
    Value* rounding = emitRounding(builder, measure);
    hasVanished = builder.CreateAnd(
        builder.CreateOr(hasVanished, builder.CreateFCmpOLE(error, rounding)),
        emitIsTolerance(builder, measure.emitLinear(builder, emitTolerance(builder, test.bound))));
    tolerance = builder.CreateMaxNum(tolerance, rounding);
  }
  Value* unit = builder.CreateSelect(builder.CreateFCmpOGT(tolerance, number(0)), tolerance,
                                     number(kUnitOfZero));
  Value* sample = measure.emitSample(builder, loops, loops.getLoopFor(builder.GetInsertBlock()));
  markShortcut(builder, builder.CreateFDiv(sample, unit), hasVanished, ShortcutKind::Step,
               number(kAllowance));
}

}  // namespace

bool isChoice(const Value* step) {
  return isa<SelectInst, PHINode, FPExtInst, FPTruncInst>(step) ||
         any_of(ArrayRef<StringRef>{"minnum", "maxnum", "fmin", "fmax", "fabs", "copysign"},
                [&](StringRef name) { return isLibm(step, name); });
}

bool isScaling(const Value* step) {
  return is_contained<unsigned>({Instruction::FMul, Instruction::FDiv}, Operator::getOpcode(step));
}

bool isRootOfOrder(const User& power, Value& error) {
  if (isLibm(&power, "sqrt") || isLibm(&power, "log")) return Measure::likelyDegree(error) == 1;
  if (!isLibm(&power, "pow")) return isLibm(&power, "cbrt");
  const auto* exponent = dyn_cast<ConstantFP>(power.getOperand(1));
  return exponent == nullptr ||
         !scalbn(exponent->getValue(), 1, RoundingMode::TowardZero).isInteger();
}

SmallVector<StepTest> findStepTests(Function& copy) {
  SmallVector<StepTest> found;
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    const auto decides = [&](const User* each) {
      return !isContinuous(*cast<Instruction>(each), *comparison);
    };
    if (comparison->isEquality() || none_of(comparison->users(), decides)) continue;
    for (const unsigned k : {0, 1}) {
      Value* error = comparison->getOperand(k);
      Value* bound = comparison->getOperand(1 - k);
      if (isa<Instruction>(error) && !PatternMatch::match(bound, PatternMatch::m_AnyZeroFP()) &&
          controlsStep(error) && mayTestBound(*comparison))
        found.push_back({comparison, error, bound});
    }
  }
  append_range(found, findRefinements(copy));
  return found;
}

void markStepTests(Function& copy) {
  const SmallVector<StepTest> tests = findStepTests(copy);
  if (tests.empty()) return;
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  SmallVector<Value*> errors;
  for (const StepTest& test : tests) {
    const std::optional<Measure> measure = Measure::of(*test.error, nullptr);
    // Another test of the same error may only limit the step's growth, by a smaller bound.
    const bool isFirst = test.halves || none_of(tests, [&](const StepTest& other) {
                           return other.error == test.error &&
                                  dominators.dominates(other.comparison, test.comparison);
                         });
    if (!measure || !isFirst || isSettled(*test.comparison)) continue;
    settle(*test.comparison);
    errors.push_back(test.error);
    mark(test, *measure, loops);
  }
  // One that lets the step grow is no search.
  for (Value* error : errors) {
    for (User* user : error->users()) {
      if (auto* other = dyn_cast<FCmpInst>(user)) settle(*other);
    }
  }
}

}  // namespace revenant::transform
