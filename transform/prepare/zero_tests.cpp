#include "prepare/zero_tests.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// False unless the number is a sum or the largest of squares or absolute values, or the root of
// one.
bool addComponents(Value* number, SetVector<Value*>& found) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (isLibm(number, "hypot")) {
    found.insert(cast<CallBase>(number)->arg_begin(), cast<CallBase>(number)->arg_end());
    return true;
  }
  if (isLibm(number, "sqrt")) return addComponents(cast<CallBase>(number)->getArgOperand(0), found);
  if (match(number, m_FAdd(m_Value(), m_Value())) ||
      (isLargestOrLeast(*number) && !isLeast(*number))) {
    const SmallVector<Value*> parts = dataOf(*cast<Instruction>(number));
    return addComponents(parts[0], found) && addComponents(parts[1], found);
  }
  if (match(number, m_FMul(m_Value(a), m_ConstantFP())) &&
      !cast<ConstantFP>(cast<User>(number)->getOperand(1))->isNegative())
    return addComponents(a, found);
  Value* again = nullptr;
  const bool isFused =
      match(number, m_Intrinsic<Intrinsic::fmuladd>(m_Value(again), m_Value(a), m_Value(b)));
  if (isFused || match(number, m_FMul(m_Value(again), m_Value(a)))) {
    if (match(a, m_FMul(m_Specific(again), m_ConstantFP()))) std::swap(a, again);
    // A square may have a weight.
    if (again != a &&
        !match(again, m_c_FMul(m_Specific(a), m_CombineOr(m_ConstantFP(), m_Load(m_Value())))))
      return false;
  } else if (!match(number, m_FAbs(m_Value(a)))) {
    return match(number, m_AnyZeroFP());
  }
  found.insert(a);
  return found.size() <= ZeroTest::kMostComponents && (!isFused || addComponents(b, found));
}

SetVector<Value*> componentsOf(Value* number) {
  SetVector<Value*> found;
  if (match(number, m_FAbs(m_Value())) || !addComponents(number, found)) found.clear();
  return found;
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

double largestTolerance(const Type& type) { return type.isFloatTy() ? 1.1e-5 : 1.1e-8; }

Value* factorOf(Value* bound) {
  ConstantFP* factor = nullptr;
  const auto fused = m_Intrinsic<Intrinsic::fmuladd>(m_Value(), m_ConstantFP(factor), m_Constant());
  return match(bound, m_CombineOr(m_FMul(m_Value(), m_ConstantFP(factor)), fused)) &&
                 !factor->isNegative()
             ? factor
             : bound;
}

std::optional<ZeroTest> ZeroTest::of(FCmpInst& comparison) {
  Value* a = comparison.getOperand(0);
  Value* b = comparison.getOperand(1);
  if (!a->getType()->isFloatingPointTy() || isa<Constant>(a)) return std::nullopt;
  const auto predicate = comparison.getOrderedPredicate();
  if (comparison.isEquality()) {
    // An absolute value has no slope at zero.
    if (match(b, m_AnyZeroFP())) match(a, m_FAbs(m_Value(a)));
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

Value* ZeroTest::emitHasVanished(IRBuilderBase& builder) const {
  if (isRemainder) return builder.getTrue();
  // Infinities have no difference.
  Value* gap = builder.CreateFSub(a, b);
  const SmallVector<Value*> terms = match(b, m_AnyZeroFP()) ? termsOf(*a) : SmallVector<Value*>{b};
  if (tolerance == nullptr || terms.empty() || !components.empty())
    return builder.CreateFCmpOEQ(gap, ConstantFP::getZero(a->getType()));
  const auto size = [&](Value* each) {
    return builder.CreateUnaryIntrinsic(Intrinsic::fabs, each);
  };
  Constant* rounding = ConstantFP::get(a->getType(), a->getType()->isFloatTy() ? 5e-7 : 1e-15);
  return builder.CreateFCmpOLE(size(gap), builder.CreateFMul(size(terms.front()), rounding));
}

Value* ZeroTest::emitIsEqual(IRBuilderBase& builder) const {
  if (tolerance == nullptr && !comparison->isEquality()) return builder.CreateFCmpOEQ(a, b);
  Value* isEqual = holdsIfEqual ? comparison : builder.CreateNot(comparison);
  if (tolerance == nullptr) return isEqual;
  // A weight may be negative.
  if (!components.empty()) isEqual = builder.CreateAnd(isEqual, builder.CreateFCmpOGE(a, b));
  if (otherEdge != nullptr)
    isEqual = builder.CreateAnd(isEqual, otherEdgeHolds ? otherEdge : builder.CreateNot(otherEdge));
  Constant* largest = ConstantFP::get(a->getType(), largestTolerance(*a->getType()));
  return builder.CreateAnd(isEqual, builder.CreateFCmpOLE(tolerance, largest));
}

}  // namespace revenant::transform
