#include "prepare/signed_roots.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/powers.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// As erf is P(1/2, x * x).
bool takesSquare(const CallBase& call, const Value* signer) {
  return effectOf(call).kind == Effect::Body && any_of(call.args(), [&](Value* each) {
           const auto square = m_FMul(m_Specific(signer), m_Specific(signer));
           return match(each, m_CombineOr(square, m_FMul(square, m_Constant())));
         });
}

// Kinks agree with a sign, so a root of `fabs(signer)` has the slope that it should.
bool isRoot(Value* size, const Value* signer, unsigned depth = 4) {
  auto* step = dyn_cast<Instruction>(withoutFloor(withoutScale(size)));
  if (step == nullptr || depth == 0) return false;
  const auto holds = [&](Value* each) { return isRoot(each, signer, depth - 1); };
  if (isa<PHINode, SelectInst, FPExtInst, FPTruncInst>(step) || isLinearAtZero(*step))
    return any_of(dataOf(*step), holds);
  if (fixedExponent(*step) == 0.5) return !isLibm(withoutScale(step->getOperand(0)), "fabs");
  return any_of(std::array{"hypot", "cabs", "acos", "acosh"},
                [&](StringRef name) { return isLibm(step, name); }) ||
         (isa<CallBase>(step) && takesSquare(cast<CallBase>(*step), signer));
}

// The ordering that chooses between a number and its negative, and that number.
std::pair<FCmpInst*, Value*> signChoiceOf(Instruction& step, const DominatorTree& dominators) {
  if (!isa<PHINode, SelectInst>(step) || !step.getType()->isFloatingPointTy()) return {};
  const SmallVector<Value*> arms = dataOf(step);
  if (arms.size() != 2) return {};
  const bool isFirstNegated = match(arms[0], m_FNeg(m_Value()));
  const bool areOpposite =
      isFirstNegated || match(arms[1], m_FNeg(m_Value())) ||
      (match(arms[0], m_CombineOr(m_FPOne(), m_SpecificFP(-1))) && isa<Constant>(arms[1]) &&
       match(arms[1], m_SpecificFP(match(arms[0], m_FPOne()) ? -1 : 1)));
  if (!areOpposite) return {};
  const SmallVector<Value*> conditions = conditionsOf(step, dominators);
  auto* test = conditions.size() == 1 ? dyn_cast<FCmpInst>(conditions[0]) : nullptr;
  return {test != nullptr && test->isRelational() ? test : nullptr, arms[isFirstNegated ? 1 : 0]};
}

// `step` is `size` with the sign of `a - b`, or is only that sign if `size` is a constant.
void markIfRoot(Instruction& step, Value* size, Value* a, Value* b) {
  if (isa<Constant>(size)) {
    for (User* user : to_vector(step.users())) {
      auto& product = cast<Instruction>(*user);
      if (product.getOpcode() != Instruction::FMul && !isMultiplyAdd(product)) continue;
      Value* other = product.getOperand(product.getOperand(0) == &step ? 1 : 0);
      if (product.getOperand(other == product.getOperand(0) ? 1 : 0) == &step &&
          !isa<Constant>(other))
        markIfRoot(product, other, a, b);
    }
    return;
  }
  if (!isRoot(size, a) || !isWatched(askerOf(step.getDebugLoc()))) return;
  IRBuilder<> builder(placeAfter(step));
  builder.SetCurrentDebugLocation(lineOf(step));
  Value* result = isa<PHINode>(step) ? &step : size;
  markShortcut(
      builder, isa<Constant>(b) ? a : builder.CreateFSub(a, b),
      builder.CreateAnd(builder.CreateFCmpOEQ(a, b),
                        builder.CreateFCmpOEQ(result, ConstantFP::getZero(result->getType()))),
      ShortcutKind::SignedRoot);
}

}  // namespace

void markSignedRoots(Function& copy, const DominatorTree& dominators) {
  for (Instruction* step : all<Instruction>(copy)) {
    if (isLibm(step, "copysign")) {
      markIfRoot(*step, step->getOperand(0), step->getOperand(1),
                 ConstantFP::getZero(step->getType()));
    } else if (const auto [test, size] = signChoiceOf(*step, dominators); test != nullptr) {
      markIfRoot(*step, size, test->getOperand(0), test->getOperand(1));
    }
  }
}

}  // namespace revenant::transform
