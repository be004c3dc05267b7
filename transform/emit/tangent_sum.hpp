// A tangent whose products have not been tested yet.
//
// Zero times infinity must give zero, but the NaN that it does give survives every later sum and
// product. So one test at the end of an expression does for all of its products.
#pragma once

#include "emit/derivative_code.hpp"

namespace revenant::transform {

class TangentSum {
 public:
  TangentSum() = default;
  explicit TangentSum(Value* tested) : tested_(tested) {}

  void add(DerivativeBuilder& builder, const TangentSum& operand, const Partial& partial,
           Plane plane);
  // Before it is multiplied by `scale`, so that infinity times zero is zero.
  void damp(DerivativeBuilder& builder, Value* scale);
  // Null if nothing was added.
  Value* test(DerivativeBuilder& builder) const;

 private:
  // Each may be null. The part that needs no test is kept apart, so that a reduction stays one.
  Value* tested_ = nullptr;
  // The rest, with plain products and with those that keep zero.
  Value* quick_ = nullptr;
  Value* careful_ = nullptr;
};

// The instructions with a LinearStep that reach only one later test, and so need none of their own.
DenseSet<const Instruction*> findTestedLater(const Twin& twin, const Plan& plan);

}  // namespace revenant::transform
