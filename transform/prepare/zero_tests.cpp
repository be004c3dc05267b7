#include "prepare/zero_tests.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr std::size_t kMostComponents = 4;

// False unless the number is a sum of squares, or the root of one.
bool addComponents(Value* number, SetVector<Value*>& found) {
  Value* a = nullptr;
  Value* b = nullptr;
  const StringRef callee = calleeName(number);
  if (is_contained({"hypot", "hypotf"}, callee)) {
    found.insert(cast<CallBase>(number)->arg_begin(), cast<CallBase>(number)->arg_end());
    return true;
  }
  if (is_contained({"sqrt", "sqrtf"}, callee) || callee.starts_with("llvm.sqrt."))
    return addComponents(cast<CallBase>(number)->getArgOperand(0), found);
  if (match(number, m_FAdd(m_Value(a), m_Value(b))))
    return addComponents(a, found) && addComponents(b, found);
  if (!match(number, m_FMul(m_Value(a), m_Deferred(a))) &&
      !match(number, m_Intrinsic<Intrinsic::fmuladd>(m_Value(a), m_Deferred(a), m_Value(b))))
    return match(number, m_AnyZeroFP());
  found.insert(a);
  return found.size() <= kMostComponents && (b == nullptr || addComponents(b, found));
}

SetVector<Value*> componentsOf(Value* number) {
  SetVector<Value*> found;
  if (!addComponents(number, found)) found.clear();
  return found;
}

// Below the step of any finite difference. A larger one may be meant as a dead zone.
double largestTolerance(const Type& type) { return type.isFloatTy() ? 1.1e-5 : 1.1e-8; }

// That of a relative bound, and otherwise the bound itself.
Value* factorOf(Value* bound) {
  ConstantFP* factor = nullptr;
  const auto fused = m_Intrinsic<Intrinsic::fmuladd>(m_Value(), m_ConstantFP(factor), m_Constant());
  return match(bound, m_CombineOr(m_FMul(m_Value(), m_ConstantFP(factor)), fused)) &&
                 !factor->isNegative()
             ? factor
             : bound;
}

// One that is computed is another of the problem's numbers, as in a limiter or a search.
bool mayBeTolerance(Value* bound, Value* size) {
  // So is one that keeps the largest size.
  const auto replacesBound = [&](const User* each) {
    return isa<StoreInst>(each) &&
           isSpelledAlike(each->getOperand(1), getLoadStorePointerOperand(bound));
  };
  if (isa<LoadInst>(bound) && !isa<Constant>(size) && any_of(size->users(), replacesBound))
    return false;
  return isAtMost(*bound, largestTolerance(*bound->getType()))
      .value_or(isa<Argument, LoadInst>(bound));
}

}  // namespace

std::optional<ZeroTest> ZeroTest::of(FCmpInst& comparison) {
  Value* a = comparison.getOperand(0);
  Value* b = comparison.getOperand(1);
  if (!a->getType()->isFloatingPointTy() || isa<Constant>(a)) return std::nullopt;
  const auto predicate = comparison.getOrderedPredicate();
  if (comparison.isEquality()) {
    return ZeroTest{&comparison, a,
                    b,           predicate == FCmpInst::FCMP_OEQ,
                    nullptr,     match(b, m_AnyZeroFP()) ? componentsOf(a) : SetVector<Value*>()};
  }
  const bool isLess = is_contained({FCmpInst::FCMP_OLT, FCmpInst::FCMP_OLE}, predicate);
  if (!isLess && !is_contained({FCmpInst::FCMP_OGT, FCmpInst::FCMP_OGE}, predicate))
    return std::nullopt;
  for (const auto& [size, bound, holds] : {std::tuple{a, b, isLess}, {b, a, !isLess}}) {
    ZeroTest test{
        &comparison,       size, ConstantFP::getZero(a->getType()), holds, factorOf(bound),
        componentsOf(size)};
    if (mayBeTolerance(test.tolerance, size) &&
        (match(size, m_FAbs(m_Value(test.a))) || !test.components.empty()))
      return test;
  }
  return std::nullopt;
}

std::optional<ZeroTest> ZeroTest::ofTie(FCmpInst& comparison) {
  Value* a = comparison.getOperand(0);
  if (isa<Constant>(a)) return std::nullopt;
  return ZeroTest{&comparison, a, comparison.getOperand(1), false, nullptr, {}};
}

Value* ZeroTest::emitIsEqual(IRBuilderBase& builder) const {
  if (tolerance == nullptr && !comparison->isEquality()) return builder.CreateFCmpOEQ(a, b);
  Value* isEqual = holdsIfEqual ? comparison : builder.CreateNot(comparison);
  if (tolerance == nullptr) return isEqual;
  Constant* largest = ConstantFP::get(a->getType(), largestTolerance(*a->getType()));
  return builder.CreateAnd(isEqual, builder.CreateFCmpOLE(tolerance, largest));
}

}  // namespace revenant::transform
