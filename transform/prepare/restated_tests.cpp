#include "prepare/restated_tests.hpp"

#include <numbers>

#include "prepare/bound_tests.hpp"
#include "prepare/measures.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

using Sides = std::optional<std::pair<Value*, Value*>>;

// As in `log10(residual) - log10(first) < -6`.
Sides withoutLogarithm(IRBuilderBase& builder, Value* size, Value* bound) {
  Value* first = nullptr;
  match(size, m_FSub(m_Value(size), m_Value(first)));
  const bool isDecimal = isLibm(size, "log10");
  if (!isDecimal && !isLibm(size, "log")) return std::nullopt;
  Value* measure = cast<User>(size)->getOperand(0);
  if (!Measure::mayBe(*measure)) return std::nullopt;
  Value* power = first != nullptr ? builder.CreateFAdd(bound, first) : bound;
  if (isDecimal)
    power = builder.CreateFMul(power, ConstantFP::get(power->getType(), std::numbers::ln10));
  return std::pair{measure, builder.CreateUnaryIntrinsic(Intrinsic::exp, power)};
}

// As in `error / tolerance < 1`, or where each element has been divided by its own.
Sides withTolerance(IRBuilderBase& builder, Value* size, Value* bound) {
  Value* measure = nullptr;
  Value* tolerance = nullptr;
  if (!match(bound, m_FPOne())) return std::nullopt;
  if (match(size, m_FDiv(m_Value(measure), m_Value(tolerance))) && Measure::mayBe(*measure))
    return std::pair{measure, tolerance};
  const std::optional<Measure> weighted = Measure::of(*size, nullptr);
  const auto isWeighted = [](Value* each) {
    return match(each, m_FDiv(m_FSub(m_Value(), m_Value()), m_Value()));
  };
  if (!weighted || none_of(weighted->steps(), IsaPred<PHINode>) ||
      !all_of(weighted->components(), isWeighted))
    return std::nullopt;
  Constant* typical = ConstantFP::get(size->getType(), weighted->degree() == 2 ? 1e-8 : 1e-4);
  return std::pair{builder.CreateFMul(size, typical), typical};
}

}  // namespace

bool restateOneTest(Function& copy, ArrayRef<StepTest> steps, const DominatorTree& dominators,
                    const LoopInfo& loops) {
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    const Loop* loop = loops.getLoopFor(comparison->getParent());
    if (loop == nullptr || comparison->isEquality() || isSettled(*comparison) ||
        !mayTestBound(*comparison))
      continue;
    const bool holdsIfSmall = (comparison->getPredicate() & FCmpInst::FCMP_OLT) != 0;
    const auto leaves = [&](const Steered& each) {
      return loop->contains(each.branch) && each.leaves(*loop);
    };
    const auto isSame = [&](const StepTest& each) { return each.comparison == comparison; };
    if (none_of(branchesOn(*comparison, holdsIfSmall, dominators), leaves) || any_of(steps, isSame))
      continue;
    const SmallVector<Use*> uses(make_pointer_range(comparison->uses()));
    IRBuilder<> builder(comparison->getNextNode());
    builder.SetCurrentDebugLocation(lineOf(*comparison));
    Sides sides = withoutLogarithm(builder, comparison->getOperand(0), comparison->getOperand(1));
    if (!sides)
      sides = withTolerance(builder, comparison->getOperand(0), comparison->getOperand(1));
    if (!sides) continue;
    settle(*comparison);
    Value* same = emitIdleTest(builder, sides->first, sides->second, builder.getInt1(holdsIfSmall),
                               comparison);
    for (Use* use : uses) use->set(same);
    return true;
  }
  return false;
}

}  // namespace revenant::transform
