#include "prepare/fine_roundings.hpp"

#include "prepare/choices.hpp"
#include "prepare/integer_uses.hpp"
#include "prepare/key_uses.hpp"
#include "prepare/roundings.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/step_control.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// For a relative change of 1 in an input.
constexpr double kMostStairs = 1e5;

// The product that is rounded, and the sums and choices that lead from it.
struct Rounded {
  Instruction* scaled = nullptr;
  SetVector<Value*> forms;

  explicit Rounded(Instruction& rounding) {
    constexpr std::size_t kMostForms = 12;
    forms.insert(rounding.getOperand(0));
    for (Value* each : growing(forms) | std::views::take(kMostForms)) {
      auto* step = dyn_cast<Instruction>(each);
      if (step == nullptr) continue;
      if (isScaling(step) || isMultiplyAdd(*step) || isLibm(step, "ldexp")) {
        scaled = step;
        forms.insert(step->op_begin(), step->op_begin() + 2);
        return;
      }
      if (isChoice(step) || match(step, m_FAdd(m_Value(), m_Value()))) {
        forms.set_union(dataOf(*step));
      }
    }
  }

  // The number, or what it is an offset of.
  [[nodiscard]] bool isOf(const Value* number) const {
    return !isa<Constant>(number) && any_of(forms, [&](Value* form) {
      return isSpelledAlike(form, number) || is_contained(termsOf(*form), number);
    });
  }
};

// As `x - k * width` does, which keeps the slope.
bool takesRemainder(Instruction& step, const Use& whole, const Rounded& rounded) {
  const bool isSum =
      isMultiplyAdd(step) || is_contained({Instruction::FAdd, Instruction::FSub}, step.getOpcode());
  const auto isNumber = [&](const Use& each) {
    // The other factor is the scale.
    const bool isScale = isMultiplyAdd(step) && each.getOperandNo() < 2 && whole.getOperandNo() < 2;
    return &each != &whole && !isScale && rounded.isOf(each);
  };
  return isSum && any_of(step.operands(), isNumber);
}

// As opposed to a hash, a bucket or a division by a count.
bool keepsValue(const Use& use) {
  const auto& step = *cast<Instruction>(use.getUser());
  if (step.getOpcode() == Instruction::FDiv) return use.getOperandNo() == 0;
  if (isa<CallBase>(step))
    return effectOf(cast<CallBase>(step)).kind == Effect::Computes && !isMarkedConstant(&step);
  return !isa<CmpInst>(step) && !step.isBitwiseLogicOp() && !step.isShift() && !step.isIntDivRem();
}

// The types of the integers that the program loads and scales, as it would those in fixed point.
SmallPtrSet<Type*, 2> findScaledIntegers(ArrayRef<Function*> copies) {
  SmallPtrSet<Type*, 2> found;
  for (Function* copy : copies) {
    for (LoadInst* load : all<LoadInst>(*copy)) {
      if (!load->getType()->isIntegerTy() || found.contains(load->getType())) continue;
      bool isScaled = false;
      bool isIndex = false;
      Integers made;
      made.insert(load);
      followIntegers(made, [&](const Use& use) {
        constexpr std::size_t kMostSteps = 16;
        const User* user = use.getUser();
        isIndex |= isa<GetElementPtrInst>(user);
        isScaled |= isa<SIToFPInst, UIToFPInst>(user) && any_of(user->uses(), [](const Use& each) {
                      return keepsValue(each) && !isa<StoreInst>(each.getUser());
                    });
        return made.size() < kMostSteps && (isa<CallBase>(user) || keepsValue(use));
      });
      if (isScaled && !isIndex) found.insert(load->getType());
    }
  }
  return found;
}

class Finder {
 public:
  explicit Finder(ArrayRef<Function*> copies) : copies_(copies), keys_(copies) {}

  // An index into a fine table is no fine rounding, and nor is a cell whose remainder is used.
  bool comesBack(Instruction& rounding, const Rounded& rounded) {
    constexpr std::size_t kMostSteps = 256;
    bool isBack = false;
    SetVector<Value*> made;
    made.insert(&rounding);
    for (Value* each : growing(made) | std::views::take(kMostSteps)) {
      for (const Use& use : each->uses()) {
        auto& step = *cast<Instruction>(use.getUser());
        if (isa<GetElementPtrInst>(step) || takesRemainder(step, use, rounded)) return false;
        if (isa<StoreInst>(step)) {
          isBack |= each->getType()->isFloatingPointTy() || isScaledLater(each->getType());
        } else if (isa<FCmpInst>(step)) {
          isBack |= cast<FCmpInst>(step).isEquality() && !isa<Constant>(step.getOperand(1));
        } else if (const auto next = passedOnBy(use); !next.empty()) {
          made.set_union(next);
        } else if (keepsValue(use) && !step.getType()->isVoidTy()) {
          made.insert(&step);
        }
      }
    }
    // So many uses are not those of a key.
    if (isBack || made.size() > kMostSteps) return isBack;
    made.remove_if([](Value* each) { return !each->getType()->isIntegerTy(); });
    const auto endsLoop = [](const Value* each) { return match(each, m_Add(m_Value(), m_One())); };
    return any_of(keys_.findTests(made, [](Instruction&) { return false; }),
                  [&](const ICmpInst* test) { return none_of(test->operand_values(), endsLoop); });
  }

 private:
  bool isScaledLater(Type* integer) {
    if (!scaledIntegers_) scaledIntegers_ = findScaledIntegers(copies_);
    return scaledIntegers_->contains(integer);
  }

  ArrayRef<Function*> copies_;
  KeyUses keys_;
  std::optional<SmallPtrSet<Type*, 2>> scaledIntegers_;
};

// A number that is zero has no digits, but may have a slope of many stairs.
Value* emitMayBeFine(IRBuilderBase& builder, Instruction& scaled) {
  const auto isSize = [&](CmpInst::Predicate order, Value* number, double bound) {
    if (const auto* known = dyn_cast<ConstantFP>(number))
      number = ConstantFP::get(number->getType(), abs(known->getValue()));
    else
      number = builder.CreateUnaryIntrinsic(Intrinsic::fabs, number);
    return builder.CreateFCmp(order, number, ConstantFP::get(number->getType(), bound));
  };
  Value* isLarge = isSize(CmpInst::FCMP_OGT, &scaled, kMostStairs);
  if (isLibm(&scaled, "ldexp")) return isLarge;
  if (scaled.getOpcode() == Instruction::FDiv)
    return builder.CreateOr(isLarge,
                            isSize(CmpInst::FCMP_OLT, scaled.getOperand(1), 1 / kMostStairs));
  return builder.CreateOr({isLarge, isSize(CmpInst::FCMP_OGT, scaled.getOperand(0), kMostStairs),
                           isSize(CmpInst::FCMP_OGT, scaled.getOperand(1), kMostStairs)});
}

}  // namespace

void markFineRoundings(ArrayRef<Function*> copies) {
  Finder finder(copies);
  SetVector<Instruction*> found;
  for (Function* copy : copies) {
    for (Instruction& step : instructions(*copy)) {
      if (!isRounding(step) && !isa<FPToSIInst, FPToUIInst>(step)) continue;
      const Rounded rounded(step);
      if (rounded.scaled != nullptr && rounded.scaled->getType()->isFloatingPointTy() &&
          finder.comesBack(step, rounded))
        found.insert(&step);
    }
  }
  for (Instruction* rounding : found) {
    Instruction& scaled = *Rounded(*rounding).scaled;
    IRBuilder<> builder(placeAfter(scaled));
    builder.SetCurrentDebugLocation(rounding->getDebugLoc());
    // Under `record`, an allowance also serves all other tests. So this one is small, and rare.
    constexpr double kUnit = 1e-8;
    const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
    Value* mayBeFine = emitMayBeFine(builder, scaled);
    markShortcut(
        builder,
        builder.CreateFMul(builder.CreateFPCast(&scaled, builder.getDoubleTy()), number(kUnit)),
        mayBeFine, ShortcutKind::FineRounding,
        builder.CreateSelect(mayBeFine, number(kMostStairs * kUnit), number(0)));
  }
}

}  // namespace revenant::transform
