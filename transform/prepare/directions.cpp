#include "prepare/directions.hpp"

#include <cmath>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

bool isProduct(const Use& factor) {
  const auto& step = cast<Instruction>(*factor.getUser());
  return step.getOpcode() == Instruction::FMul || step.getOpcode() == Instruction::FDiv ||
         isa<UnaryOperator, FPExtInst, FPTruncInst, FreezeInst>(step) ||
         (fixedExponent(step) && factor.getOperandNo() == 0);
}

// As in `scale(1 / length, v)`, or where that reciprocal is kept beside the length.
bool scalesArray(const Use& use, const Value& length) {
  using namespace PatternMatch;
  if (!match(use.get(), m_FDiv(m_FPOne(), m_Value()))) return false;
  if (isa<StoreInst>(use.getUser())) return any_of(length.users(), IsaPred<StoreInst>);
  const auto* call = dyn_cast<CallBase>(use.getUser());
  return call != nullptr &&
         any_of(call->args(), [](const Use& each) { return each->getType()->isPointerTy(); });
}

class Finder {
 public:
  Finder(const Guard& guard, const Structure& structure)
      : guard_(guard),
        structure_(structure),
        powers_(guard, structure.dominators, structure.loops) {}

  void run(SmallVectorImpl<Direction>& found) {
    isa<FCmpInst>(guard_.step) ? followTest(found) : follow(*guard_.step, found);
  }

 private:
  // A product of two components and a direction has no derivative, as at any kink.
  [[nodiscard]] bool dropsSlope(const Power& power) const {
    const auto [lengths, components, divisions, opening] = power;
    if (divisions <= 0) return false;
    if (lengths != 0 && guard_.isSigned) return power.order() >= 0 && power.order() <= 1;
    // One of the other factors may be a copy of a component.
    if (lengths != 0) return lengths + std::max(components, 1.0) - divisions <= 1;
    if (powers_.isOfVector()) return components == 1 && divisions == 1;
    return power.order() == 1 && std::fmod(components, 2) == 1;
  }

  // Calls `leave` for each use at which a product of `first` ends.
  void forEachEnd(Instruction& first, function_ref<void(const Use&, const Power&)> leave) {
    constexpr std::size_t kMostProducts = 256;
    SetVector<Instruction*> products;
    products.insert(&first);
    for (Instruction* product : growing(products) | std::views::take(kMostProducts)) {
      for (const Use& use : product->uses()) {
        auto& user = cast<Instruction>(*use.getUser());
        const bool isStillGuard =
            powers_.of(product).divisions <= 0 && powers_.of(&user).divisions < 0;
        if (isProduct(use) || (isStillGuard && !powers_.isJoin(user))) {
          products.insert(&user);
        } else if (isMultiplyAdd(user) && use.getOperandNo() < 2) {
          leave(use, powers_.ofProduct(user));
        } else if (!isa<FCmpInst, FPToSIInst, FPToUIInst>(user) && !isMarkedConstant(&user)) {
          leave(use,
                powers_.of(product) * (scalesArray(use, *guard_.size) ? Power{0, 1} : Power()));
        }
      }
    }
  }

  // From a number that the run has where the vector is zero.
  void follow(Instruction& first, SmallVectorImpl<Direction>& found) {
    SmallPtrSet<Value*, 2> openings;
    forEachEnd(first, [&](const Use& use, const Power& power) {
      auto* end = cast<Instruction>(use.getUser());
      Value* opening = isa<PHINode>(end) ? nullptr : power.opening;
      if (dropsSlope(power) && openings.insert(opening).second)
        found.push_back({guard_, opening != nullptr ? end : placeAfter(first), opening});
    });
  }

  void followTest(SmallVectorImpl<Direction>& found) {
    SetVector<Instruction*> joins;
    bool isKept = false;
    bool hasLength = false;
    forEachEnd(*cast<Instruction>(guard_.size), [&](const Use& use, const Power& power) {
      auto& end = cast<Instruction>(*use.getUser());
      if (powers_.isJoin(end)) {
        joins.insert(&end);
      } else if (isSkipped(end)) {
        isKept |= !isa<BinaryOperator, PHINode>(end) && !isMultiplyAdd(end) && power.lengths == 0 &&
                  dropsSlope(power);
        hasLength |= power.lengths != 0;
      }
    });
    for (Instruction* join : joins) {
      if (structure_.dominators.dominates(guard_.step, join)) follow(*join, found);
    }
    // Otherwise the two sides are two methods, and the other may be a series.
    if (isKept && !hasLength) found.push_back({guard_, guard_.step->getNextNode()});
  }

  [[nodiscard]] bool isSkipped(const Instruction& step) const {
    return any_of(powers_.consequences().branches,
                  [&](const Steered& each) { return each.maySkip(step, structure_.dominators); });
  }

  const Guard& guard_;
  const Structure& structure_;
  Powers powers_;
};

// As `rr / (pAp + tiny)` does in conjugate gradients. Once the residual has vanished, the floor
// makes all later steps zero, though its slopes may still need them.
void findScaledSteps(const Guard& guard, const LoopInfo& loops, SmallVectorImpl<Direction>& found) {
  using namespace PatternMatch;
  for (User* user : guard.step->users()) {
    Value* square = nullptr;
    if (!match(user, m_FDiv(m_Value(square), m_Specific(guard.step)))) continue;
    auto* quotient = cast<Instruction>(user);
    const Loop* iteration = loops.getLoopFor(quotient->getParent());
    const auto scalesVector = [&](const Use& use) {
      const auto& step = cast<Instruction>(*use.getUser());
      return (isProduct(use) || isMultiplyAdd(step)) && iteration->contains(&step) &&
             loops.getLoopFor(step.getParent()) != iteration;
    };
    if (iteration == nullptr || none_of(quotient->uses(), scalesVector)) continue;
    if (const auto residual = lengthOf(*square); residual && residual->degree() == 2)
      found.push_back({{quotient, *residual, square, guard.tolerance}, quotient});
  }
}

}  // namespace

SmallVector<Direction, 0> findDirections(Function& copy, const Structure& structure) {
  SmallVector<Direction, 0> found;
  for (Instruction& step : instructions(copy)) {
    const std::optional<Guard> guard = Guard::of(step);
    if (!guard) continue;
    Finder(*guard, structure).run(found);
    findScaledSteps(*guard, structure.loops, found);
  }
  return found;
}

void markPatchedAngles(Function& copy, const DominatorTree& dominators) {
  for (CallInst* angle : all<CallInst>(copy)) {
    if (!isLibm(angle, "atan2")) continue;
    for (User* user : to_vector(angle->users())) {
      auto& join = cast<Instruction>(*user);
      const auto isAtHand = [&](const Value* each) { return dominators.dominates(each, &join); };
      if (!isa<PHINode, SelectInst>(join) || none_of(dataOf(join), IsaPred<Constant>) ||
          !all_of(angle->args(), isAtHand))
        continue;
      IRBuilder<> builder(placeAfter(join));
      builder.SetCurrentDebugLocation(angle->getDebugLoc());
      const auto isZero = [&](unsigned k) {
        return builder.CreateFCmpOEQ(angle->getArgOperand(k),
                                     ConstantFP::getZero(angle->getType()));
      };
      Value* isOrigin = builder.CreateAnd(isZero(0), isZero(1));
      for (Value* each : angle->args())
        markShortcut(builder, each, isOrigin, ShortcutKind::Direction);
    }
  }
}

void Direction::mark(const LoopInfo& loops) const {
  IRBuilder<> builder(place);
  builder.SetCurrentDebugLocation(lineOf(*guard.step));
  Type* type = guard.size->getType();
  Value* zero = ConstantFP::getZero(type);
  Value* counts =
      builder.CreateFCmpOLE(guard.tolerance, ConstantFP::get(type, largestTolerance(*type)));
  if (opening != nullptr) {
    counts = builder.CreateAnd(
        counts, builder.CreateFCmpOGE(opening, ConstantFP::getZero(opening->getType())));
  }
  Value* sample =
      guard.measure.emitSample(builder, loops, loops.getLoopFor(guard.step->getParent()));
  Value* isZero = builder.CreateAnd(counts, builder.CreateFCmpOEQ(guard.size, zero));
  markShortcut(builder, sample, isZero, ShortcutKind::Direction);
  // What rounding has left of a zero may still be within the guard.
  const Residue residue = Residue::of(*type);
  const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
  Value* length =
      builder.CreateUnaryIntrinsic(Intrinsic::fabs, guard.measure.emitLinear(builder, guard.size));
  Value* reach =
      builder.CreateFMul(guard.measure.emitLinear(builder, guard.tolerance), number(1e3));
  Value* isResidue = builder.CreateAnd(
      builder.CreateFCmpOGT(length, number(0)),
      builder.CreateFCmpOLE(length, builder.CreateMinNum(reach, number(residue.size))));
  markResidue(builder, sample, number(residue.slope), builder.CreateAnd(counts, isResidue));
}

}  // namespace revenant::transform
