#include "emit/tangent_sum.hpp"

namespace revenant::transform {

namespace {

Value* sumOf(DerivativeBuilder& builder, Value* a, Value* b) {
  if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
  return builder.sum(a, b);
}

}  // namespace

void TangentSum::add(DerivativeBuilder& builder, const TangentSum& operand, const Partial& partial,
                     Plane plane) {
  const bool needsTest = mayBeInfinite(partial.scale);
  const auto addTo = [&](Value*& part, Value* term, bool keepsZero) {
    if (term == nullptr) return;
    term = builder.inPlane(term, plane);
    Value* scale = keepsZero ? builder.unlessZero(term, partial.scale) : partial.scale;
    part = sumOf(builder, part, builder.gated(builder.product(term, scale), partial.gate));
  };
  Value* joining = needsTest ? operand.tested_ : nullptr;
  if (!needsTest) addTo(tested_, operand.tested_, false);
  addTo(quick_, sumOf(builder, joining, operand.quick_), false);
  addTo(careful_, sumOf(builder, joining, operand.careful_), needsTest);
}

void TangentSum::damp(DerivativeBuilder& builder, Value* scale) {
  if (!mayBeInfinite(scale)) return;
  quick_ = sumOf(builder, tested_, quick_);
  careful_ = sumOf(builder, std::exchange(tested_, nullptr), careful_);
  if (careful_ == nullptr) return;
  // A NaN stays: it may be poison, or the slope of an angle that is not known.
  careful_ = builder.CreateSelect(builder.CreateFCmpUNO(careful_, careful_), careful_,
                                  builder.unlessZero(scale, careful_));
}

Value* TangentSum::test(DerivativeBuilder& builder) const {
  return sumOf(builder, tested_, quick_ != nullptr ? builder.unlessNaN(quick_, careful_) : nullptr);
}

DenseSet<const Instruction*> findTestedLater(const Twin& twin, const Plan& plan) {
  const LoopInfo& loops = plan.analyses->loops;
  DenseSet<const Instruction*> later;
  DenseMap<const Instruction*, const Instruction*> testOf;
  for (const auto& [instruction, steps] : reverse(plan.steps)) {
    if (!std::holds_alternative<LinearStep>(steps.front())) continue;
    // Code that two tests shared could not move into the rare branch of either.
    SmallPtrSet<const Instruction*, 2> tests;
    for (User* each : instruction->users()) {
      auto* user = cast<Instruction>(each);
      if (twin.facts.count(user) == 0) continue;
      const bool staysInLoop =
          loops.getLoopFor(user->getParent()) == loops.getLoopFor(instruction->getParent());
      if (staysInLoop && testOf.contains(user)) {
        tests.insert(testOf.lookup(user));
      } else if (plan.steps.contains(user) || isa<PHINode, ReturnInst, CallBase>(user)) {
        tests.insert(instruction);
      }
    }
    testOf[instruction] = tests.size() == 1 ? *tests.begin() : instruction;
    if (testOf[instruction] != instruction) later.insert(instruction);
  }
  return later;
}

}  // namespace revenant::transform
