#include "prepare/kink.hpp"

#include "bitcode/embedded.hpp"
#include "prepare/measures.hpp"
#include "prepare/zero_tests.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

Value* Side::emit(IRBuilderBase& builder) const {
  Value* side = ConstantFP::get(builder.getDoubleTy(), plain);
  if (margin == nullptr) return side;
  Type* type = margin->getType();
  Value* isTolerance = builder.CreateAnd(
      builder.CreateFCmpOGT(margin, ConstantFP::getZero(type)),
      builder.CreateFCmpOLE(margin, ConstantFP::get(type, largestTolerance(*type))));
  return builder.CreateSelect(isTolerance, builder.CreateFNeg(side), side);
}

TieBuilder::TieBuilder(const Kink& kink, function_ref<Value*(IRBuilderBase&)> window)
    : IRBuilder<>(kink.step->getNextNode()), kink_(kink), x_(kink.arm(0)) {
  SetCurrentDebugLocation(kink.step->getDebugLoc());
  y_ = isLibm(kink.step, "fabs") ? CreateFNeg(x_) : kink.arm(1);
  isTie_ = window ? CreateFCmpOLE(CreateUnaryIntrinsic(Intrinsic::fabs, CreateFSub(x_, y_)),
                                  window(*this))
                  : CreateFCmpOEQ(x_, y_);
}

Value* TieBuilder::ownSide(int ifEqual) {
  return CreateSelect(CreateFCmpOEQ(x_, y_), number(ifEqual),
                      CreateSelect(CreateFCmpOEQ(kink_.step, x_), number(kink_.firstSide),
                                   number(-kink_.firstSide)));
}

void TieBuilder::take(Value* side) {
  Value* lean = CreateFMul(side, number(0.5 * kink_.firstSide));
  Value* p = CreateFAdd(number(0.5), lean);
  Value* q = isLibm(kink_.step, "fdim") ? CreateFNeg(p) : CreateFSub(number(0.5), lean);
  replaceSlope(*this, *kink_.step, isTie_, {p, x_, q, y_});
}

void replaceSlope(IRBuilderBase& builder, Instruction& step, Value* isTie,
                  std::array<Value*, 4> pxqy) {
  // Those that the caller has just emitted lie between.
  const auto isEarlier = [&](const Use* use) {
    const auto* user = cast<Instruction>(use->getUser());
    return user->getParent() == step.getParent() && step.comesBefore(user) &&
           user->comesBefore(&*builder.GetInsertPoint());
  };
  SmallVector<Use*> uses(make_pointer_range(step.uses()));
  erase_if(uses, isEarlier);
  SmallVector<Value*> arguments{emitConstant(builder, &step)};
  for (Value* each : pxqy) arguments.push_back(builder.CreateFPCast(each, builder.getDoubleTy()));
  Value* atTie =
      builder.CreateFPCast(callSupport(builder, "revenant_mark_linear", arguments), step.getType());
  Value* result = builder.CreateSelect(isTie, atTie, &step);
  for (Use* use : uses) use->set(result);
}

}  // namespace revenant::transform
