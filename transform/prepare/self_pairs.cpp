#include "prepare/self_pairs.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/guards.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/zero_tests.hpp"
#include "rules/derivatives.hpp"

namespace revenant::transform {

namespace {

// What a divisor vanishes with, but for its floor.
struct Distance {
  Value* size;
  Measure measure;
  Value* floor;

  static std::optional<Distance> of(Value* divisor, Value* floor = nullptr, unsigned depth = 8) {
    auto* step = dyn_cast<Instruction>(divisor);
    if (step == nullptr || depth == 0) return std::nullopt;
    for (const auto& [size, under] : floorsOf(*step, kWidestTolerance)) {
      if (auto inner = of(size, under, depth - 1)) return inner;
      if (isa<Constant>(under) && isGap(size)) return Distance{size, Measure::opaque(*size), under};
    }
    if (step->getOpcode() == Instruction::FMul || isa<FPExtInst, FPTruncInst>(step) ||
        fixedExponent(*step)) {
      for (Value* factor : step->operand_values()) {
        if (auto inner = of(factor, floor, depth - 1)) return inner;
      }
    }
    const std::optional<Measure> measure = Measure::of(*step, nullptr);
    if (measure && floor == nullptr) floor = floorIn(*measure);
    return measure && floor != nullptr ? std::optional(Distance{step, *measure, floor})
                                       : std::nullopt;
  }

  // Under a larger one, the adjoint is small enough.
  [[nodiscard]] double largestFloor() const {
    return measure.degree() == 2 && !size->getType()->isFloatTy() ? 1.1e-6 : kWidestTolerance;
  }
  [[nodiscard]] bool counts() const { return isAtMost(*floor, largestFloor()).value_or(true); }
};

class Marker {
 public:
  explicit Marker(Function& copy) : dominators_(copy), loops_(dominators_) {}

  void visit(Instruction& quotient, const Distance& distance) {
    const SmallVector<Value*> components = distance.measure.components();
    const auto isAtHand = [&](Value* each) {
      auto* step = dyn_cast<Instruction>(each);
      const Loop* loop = step != nullptr ? loops_.getLoopFor(step->getParent()) : nullptr;
      return dominators_.dominates(each, &quotient) &&
             (loop == nullptr || loop->contains(&quotient));
    };
    const bool hasLoop = !all_of(components, isAtHand);
    const bool mayBeOfPair =
        hasLoop || (components.size() > 1 ? any_of(components, mayComeFromGap)
                                          : isFromFixedEnd(components.front()));
    if (!mayBeOfPair || !distance.counts()) return;
    if (distance.measure.isOpaque()) {
      if (quotient.getOpcode() == Instruction::FDiv)
        mark(quotient, quotient, quotient.getOperand(0), distance, distance.size);
      return;
    }
    markLaterLoads(quotient, distance, hasLoop);
    if (hasLoop || !marked_.insert(distance.size).second) return;
    // Before anything multiplies them.
    Instruction* last = &*quotient.getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
    for (Value* each : concat<Value* const>(components, ArrayRef(distance.floor))) {
      auto* step = dyn_cast<Instruction>(each);
      if (step != nullptr && !dominators_.dominates(step, last)) last = placeAfter(*step);
    }
    for (Value* each : components) mark(quotient, *last, each, distance, components);
  }

  // Formulas on whole matrices keep the gaps from each point to all others.
  void markStoredGaps(Function& copy) {
    for (BinaryOperator* gap : all<BinaryOperator>(copy)) {
      if (!isFromFixedEnd(gap) || none_of(gap->users(), IsaPred<StoreInst>)) continue;
      IRBuilder<> builder(gap->getNextNode());
      builder.SetCurrentDebugLocation(lineOf(*gap));
      markShortcut(builder, gap, builder.CreateFCmpOEQ(gap, ConstantFP::getZero(gap->getType())),
                   ShortcutKind::SelfPair);
    }
  }

 private:
  // One that a callee is given may be one.
  static bool mayComeFromGap(Value* component) {
    const auto sources = sliceOf(component, formulaOf);
    return any_of(sources | std::views::take(8), [](Value* each) {
      const Value* address = getLoadStorePointerOperand(each);
      return isGap(each) || isa<Argument>(each) ||
             (address != nullptr &&
              isa<AllocaInst, Argument>(address->stripInBoundsConstantOffsets()));
    });
  }

  // One number's gap is otherwise more likely a limiter's, between neighbours.
  [[nodiscard]] bool isFromFixedEnd(Value* number) const {
    const auto* gap = isGap(number) ? cast<Instruction>(number) : nullptr;
    const Loop* loop = gap != nullptr ? loops_.getLoopFor(gap->getParent()) : nullptr;
    return loop != nullptr &&
           isFixedIn(*loop, gap->getOperand(0)) != isFixedIn(*loop, gap->getOperand(1));
  }

  // A component may be read again. If a loop has summed the squares, another loop reads them all.
  void markLaterLoads(Instruction& quotient, const Distance& distance, bool hasLoop) {
    const SmallVector<Value*> components = distance.measure.components();
    const auto isComponent = [&](Instruction& step) {
      const Loop* loop = loops_.getLoopFor(step.getParent());
      if (!hasLoop)
        return any_of(components, [&](const Value* each) { return isSpelledAlike(each, &step); });
      return loop != nullptr && !isFixedIn(*loop, &step);
    };
    for (Value* each : sliceOf(productsOf(quotient), formulaOf)) {
      auto* step = dyn_cast<Instruction>(each);
      if (step != nullptr && (isa<LoadInst>(step) || isGap(step)) &&
          step->getType() == distance.size->getType() && isComponent(*step) &&
          dominators_.dominates(distance.size, step) &&
          dominators_.dominates(distance.floor, step) && marked_.insert(step).second)
        mark(quotient, *step->getNextNode(), step, distance, {});
    }
  }

  // With itself, and the sums on the way.
  static SmallVector<Value*> productsOf(Instruction& quotient) {
    constexpr std::size_t kMostSteps = 32;
    SetVector<Value*> made;
    made.insert(&quotient);
    for (Value* each : growing(made) | std::views::take(kMostSteps)) {
      for (User* user : each->users()) {
        if (isa<BinaryOperator, UnaryOperator>(user) || isMultiplyAdd(*cast<Instruction>(user)))
          made.insert(user);
      }
    }
    return to_vector(made);
  }

  // With no `zeros`, the size must be no more than its floor.
  static void mark(Instruction& quotient, Instruction& place, Value* number,
                   const Distance& distance, ArrayRef<Value*> zeros) {
    if (isa<Constant>(number)) return;
    IRBuilder<> builder(&place);
    builder.SetCurrentDebugLocation(lineOf(quotient));
    const auto isZero = [&](Value* each) {
      return builder.CreateFCmpOEQ(each, ConstantFP::getZero(each->getType()));
    };
    SmallVector<Value*> conditions{builder.CreateFCmpOLE(
        distance.floor, ConstantFP::get(distance.floor->getType(), distance.largestFloor()))};
    for (Value* each : zeros) conditions.push_back(isZero(each));
    if (!is_contained(zeros, number)) conditions.push_back(isZero(number));
    if (zeros.empty())
      conditions.push_back(builder.CreateFCmpOLE(
          distance.size, builder.CreateFPCast(distance.floor, distance.size->getType())));
    markShortcut(builder, number, builder.CreateAnd(conditions), ShortcutKind::SelfPair);
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  SmallPtrSet<Value*, 8> marked_;
};

SmallVector<std::pair<Instruction*, Distance>, 0> findQuotients(Function& copy) {
  SmallVector<std::pair<Instruction*, Distance>, 0> found;
  for (Instruction& step : instructions(copy)) {
    const bool isQuotient = step.getOpcode() == Instruction::FDiv;
    const bool divides = isQuotient || fixedExponent(step).value_or(0) < 0;
    if (!divides || !step.getType()->isFloatingPointTy()) continue;
    if (const auto distance = Distance::of(step.getOperand(isQuotient ? 1 : 0)))
      found.emplace_back(&step, *distance);
  }
  return found;
}

}  // namespace

void markSelfPairs(ArrayRef<Function*> copies) {
  bool readsGaps = false;
  for (Function* copy : copies) {
    const auto quotients = findQuotients(*copy);
    if (quotients.empty()) continue;
    Marker marker(*copy);
    for (const auto& [quotient, distance] : quotients) {
      marker.visit(*quotient, distance);
      const SmallVector<Value*> components = distance.measure.components();
      readsGaps |= distance.counts() && components.size() > 1 && all_of(components, isElement);
    }
  }
  if (!readsGaps) return;
  for (Function* copy : copies) Marker(*copy).markStoredGaps(*copy);
}

}  // namespace revenant::transform
