#include "prepare/zero_tests.hpp"

#include <cmath>
#include <numbers>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/orderings.hpp"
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

// `log10(fabs(x)) < -15` is a test of what it takes the logarithm of.
std::pair<Value*, Value*> withoutLogarithm(Value* size, Value* bound) {
  for (const auto& [name, base] :
       {std::pair{"log", std::numbers::e}, {"log2", 2.0}, {"logb", 2.0}, {"log10", 10.0}}) {
    if (!isLibm(size, name) || !isa<ConstantFP>(bound) ||
        bound->getType()->getScalarSizeInBits() > 64)
      continue;
    return {cast<User>(size)->getOperand(0),
            ConstantFP::get(bound->getType(), std::pow(base, valueOf(bound)))};
  }
  return {size, bound};
}

// Those of `fdim(a, b) + fdim(b, a)`.
std::optional<std::pair<Value*, Value*>> endsOfDistance(Value* sum) {
  Instruction* up = nullptr;
  Instruction* down = nullptr;
  if (!match(sum, m_FAdd(m_Instruction(up), m_Instruction(down))) || !isLibm(up, "fdim") ||
      !isLibm(down, "fdim") || up->getOperand(0) != down->getOperand(1) ||
      up->getOperand(1) != down->getOperand(0))
    return std::nullopt;
  return std::pair{up->getOperand(0), up->getOperand(1)};
}

// In the units of what the test's norm is made of.
Value* emitLinear(IRBuilderBase& builder, const ZeroTest& test, Value* size) {
  const bool isSquare = !test.components.empty() && Measure::likelyDegree(*test.a) == 2;
  return isSquare ? builder.CreateUnaryIntrinsic(Intrinsic::sqrt, size) : size;
}

// What the sum adds to the other number. Null if it is no such sum.
Value* addedTo(Value* other, Value* sum) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (match(sum, m_Intrinsic<Intrinsic::fmuladd>(m_Value(a), m_ConstantFP(), m_Value(b))))
    return isSpelledAlike(b, other) ? a : nullptr;
  if (!match(sum, m_CombineOr(m_FAdd(m_Value(a), m_Value(b)), m_FSub(m_Value(b), m_Value(a)))))
    return nullptr;
  if (Operator::getOpcode(sum) == Instruction::FAdd && isSpelledAlike(a, other)) return b;
  return isSpelledAlike(b, other) ? a : nullptr;
}

// `scale + size == scale` has the rounding of the scale for its tolerance.
std::optional<ZeroTest> testOfAbsorbed(FCmpInst& comparison) {
  for (const unsigned k : {0, 1}) {
    Value* size = addedTo(comparison.getOperand(1 - k), comparison.getOperand(k));
    if (size == nullptr || isa<Constant>(size)) continue;
    Type* type = size->getType();
    const unsigned holds = k == 0 ? comparison.getPredicate() : comparison.getSwappedPredicate();
    ZeroTest test{&comparison,
                  size,
                  ConstantFP::getZero(type),
                  (holds & FCmpInst::FCMP_OEQ) != 0,
                  ConstantFP::get(type, std::ldexp(1, -type->getFPMantissaWidth())),
                  componentsOf(size)};
    test.absorber = comparison.getOperand(1 - k);
    const bool isSize = match(size, m_FAbs(m_Value(test.a))) || !test.components.empty();
    const bool dividesAbove = ((holds & FCmpInst::FCMP_OGT) != 0) != test.holdsIfEqual;
    if (comparison.isEquality() || (isSize && dividesAbove)) return test;
  }
  return std::nullopt;
}

}  // namespace

// One that is computed is another of the problem's numbers, as in a limiter or a search.
bool mayBeTolerance(Value* bound, Value* size, double largest) {
  // So is one that keeps the largest size.
  const auto replacesBound = [&](const User* each) {
    return isa<StoreInst>(each) &&
           isSpelledAlike(each->getOperand(1), getLoadStorePointerOperand(bound));
  };
  if (isa<LoadInst>(bound) && !isa<Constant>(size) && any_of(size->users(), replacesBound))
    return false;
  return isAtMost(*bound, largest).value_or(isa<Argument, LoadInst>(bound));
}

double largestTolerance(const Type& type) { return type.isFloatTy() ? 1.1e-5 : 1.1e-8; }

Value* factorOf(Value* bound) {
  ConstantFP* factor = nullptr;
  const auto fused = m_Intrinsic<Intrinsic::fmuladd>(m_Value(), m_ConstantFP(factor), m_Constant());
  if (match(bound, m_CombineOr(m_FMul(m_Value(), m_ConstantFP(factor)), fused)) &&
      !factor->isNegative())
    return factor;
  // As in `epsilon * count * norm`.
  const auto product = m_FMul(m_Value(), m_ConstantFP(factor));
  return match(bound, m_c_FMul(m_CombineOr(product, m_c_FMul(product, m_Value())), m_Value())) &&
                 !factor->isNegative() && *isAtMost(*factor, largestTolerance(*bound->getType()))
             ? factor
             : bound;
}

std::optional<ZeroTest> ZeroTest::of(FCmpInst& comparison) {
  Value* a = comparison.getOperand(0);
  Value* b = comparison.getOperand(1);
  if (!a->getType()->isFloatingPointTy() || isa<Constant>(a)) return std::nullopt;
  if (const auto absorbed = testOfAbsorbed(comparison)) return absorbed;
  const auto predicate = comparison.getOrderedPredicate();
  if (comparison.isEquality()) {
    // An absolute value has no slope at zero.
    if (match(b, m_AnyZeroFP())) match(a, m_FAbs(m_Value(a)));
    if (match(b, m_AnyZeroFP())) std::tie(a, b) = endsOfDistance(a).value_or(std::pair{a, b});
    return ZeroTest{&comparison, a,
                    b,           predicate == FCmpInst::FCMP_OEQ,
                    nullptr,     match(b, m_AnyZeroFP()) ? componentsOf(a) : SetVector<Value*>()};
  }
  const bool isLess = is_contained({FCmpInst::FCMP_OLT, FCmpInst::FCMP_OLE}, predicate);
  if (!isLess && !is_contained({FCmpInst::FCMP_OGT, FCmpInst::FCMP_OGE}, predicate))
    return std::nullopt;
  for (const auto& [tested, limit, holds] : {std::tuple{a, b, isLess}, {b, a, !isLess}}) {
    const auto [size, bound] = withoutLogarithm(tested, limit);
    ZeroTest test{
        &comparison,       size, ConstantFP::getZero(a->getType()), holds, factorOf(bound),
        componentsOf(size)};
    if (bound != test.tolerance) test.bound = bound;
    if (mayBeTolerance(test.tolerance, size, kWidestTolerance) &&
        (match(size, m_FAbs(m_Value(test.a))) || !test.components.empty() || size != tested))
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

Value* ZeroTest::emitScale(IRBuilderBase& builder) const {
  if (!isRelative()) return ConstantFP::get(builder.getDoubleTy(), 1);
  Value* scale = builder.CreateUnaryIntrinsic(
      Intrinsic::fabs, emitConstant(builder, absorber != nullptr ? absorber : bound));
  if (absorber == nullptr) scale = builder.CreateFDiv(scale, emitConstant(builder, tolerance));
  return emitLinear(builder, *this, scale);
}

Value* ZeroTest::emitResidueAllowance(IRBuilderBase& builder) const {
  if (tolerance == nullptr || isRemainder) return nullptr;
  const Residue residue = Residue::of(*a->getType());
  Value* scale = emitScale(builder);
  const auto share = [&](double part) {
    return builder.CreateFMul(scale, ConstantFP::get(scale->getType(), part));
  };
  Value* size = builder.CreateUnaryIntrinsic(Intrinsic::fabs,
                                             emitConstant(builder, builder.CreateFSub(a, b)));
  Value* isSmall = builder.CreateFCmpOLE(emitLinear(builder, *this, size), share(residue.size));
  Value* isResidue = builder.CreateAnd(
      {emitIsEqual(builder), builder.CreateNot(emitHasVanished(builder)), isSmall});
  return builder.CreateSelect(isResidue, share(residue.slope),
                              ConstantFP::getZero(scale->getType()));
}

bool ZeroTest::isWide() const {
  return tolerance != nullptr &&
         !isAtMost(*tolerance, largestTolerance(*a->getType())).value_or(true);
}

Value* ZeroTest::emitIsEqual(IRBuilderBase& builder, bool evenIfWide) const {
  if (tolerance == nullptr && !comparison->isEquality()) return builder.CreateFCmpOEQ(a, b);
  Value* isEqual = holdsIfEqual ? comparison : builder.CreateNot(comparison);
  if (tolerance == nullptr) return isEqual;
  // A weight may be negative.
  if (!components.empty()) isEqual = builder.CreateAnd(isEqual, builder.CreateFCmpOGE(a, b));
  if (otherEdge != nullptr)
    isEqual = builder.CreateAnd(isEqual, otherEdgeHolds ? otherEdge : builder.CreateNot(otherEdge));
  Constant* largest = ConstantFP::get(
      a->getType(), evenIfWide ? kWidestTolerance : largestTolerance(*a->getType()));
  return builder.CreateAnd(isEqual, builder.CreateFCmpOLE(tolerance, largest));
}

}  // namespace revenant::transform
