#include "prepare/zero_forms.hpp"

#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

void replaceTest(ICmpInst& test, bool holdsBelow, FCmpInst::Predicate below, Value* a, Value* b) {
  replaceAndErase(test, IRBuilder<>(&test).CreateFCmp(
                            holdsBelow ? below : CmpInst::getInversePredicate(below), a, b));
}

// ilogb puts a zero and a NaN below all others.
void restateTestOfExponent(ICmpInst& test, const APInt& bound) {
  IRBuilder<> builder(&test);
  Value* x = cast<User>(test.getOperand(0))->getOperand(0);
  const auto predicate = test.getPredicate();
  if (test.isEquality() && bound.isMinSignedValue()) {
    replaceTest(test, predicate == ICmpInst::ICMP_EQ, FCmpInst::FCMP_UEQ, x,
                ConstantFP::getZero(x->getType()));
  } else if (predicate == ICmpInst::ICMP_SLT || predicate == ICmpInst::ICMP_SGT) {
    const bool isLess = predicate == ICmpInst::ICMP_SLT;
    replaceTest(test, isLess, isLess ? FCmpInst::FCMP_ULT : FCmpInst::FCMP_ULE,
                callMath(builder, "logb", {x}),
                ConstantFP::get(x->getType(), bound.signedRoundToDouble()));
  }
}

// As in `(bits >> 52 & 0x7ff) == 0`.
void restateTestOfBits(ICmpInst& test) {
  Value* x = nullptr;
  const APInt* mask = nullptr;
  if (!test.isEquality() || !match(test.getOperand(1), m_Zero()) ||
      !match(test.getOperand(0), m_And(m_BitCast(m_Value(x)), m_APInt(mask))) ||
      !x->getType()->isIEEELikeFPTy())
    return;
  const fltSemantics& format = x->getType()->getFltSemantics();
  if (*mask != APFloat::getInf(format).bitcastToAPInt()) return;
  replaceTest(test, test.getPredicate() == ICmpInst::ICMP_EQ, FCmpInst::FCMP_OLT,
              IRBuilder<>(&test).CreateUnaryIntrinsic(Intrinsic::fabs, x),
              ConstantFP::get(x->getType(), APFloat::getSmallestNormalized(format)));
}

}  // namespace

void restateTestsForZero(Function& copy) {
  for (ICmpInst* test : all<ICmpInst>(copy)) {
    const APInt* bound = nullptr;
    if (isLibm(test->getOperand(0), "ilogb") && match(test->getOperand(1), m_Negative(bound))) {
      restateTestOfExponent(*test, *bound);
    } else {
      restateTestOfBits(*test);
    }
  }
}

}  // namespace revenant::transform
