#include "emit/steep_steps.hpp"

#include <cmath>
#include <numbers>

#include "bitcode/embedded.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// A zero may have come by underflow, and its slope is then under this.
double underflowOf(const Instruction& step) { return step.getType()->isFloatTy() ? 1e-35 : 1e-100; }

// The slope that its operand may have, for a relative change of 1 in an input. Only a cosine has
// known units, by which to tell rounding.
double allowanceOf(const Instruction& step) {
  if (!isLibm(&step, "acos") && !isLibm(&step, "asin") && !isLibm(&step, "acosh"))
    return underflowOf(step);
  return step.getType()->isFloatTy() ? 1e-5 : 1e-12;
}

}  // namespace

Instruction* SteepSteps::start() { return function_.getEntryBlock().getTerminator(); }

Value* SteepSteps::tilt() {
  IRBuilder<> atStart(start());
  return tilt_ != nullptr ? tilt_ : tilt_ = callSupport(atStart, "revenant_tilt", {task_});
}

Value* SteepSteps::tilted(Value* scale) {
  // Steps differ, so that their tilts do not cancel.
  const double weight = 1 + std::fmod(++flatSteps_ * std::numbers::phi, 1);
  const auto number = [&](double value) { return ConstantFP::get(scale->getType(), value); };
  Value* own = builder_.CreateFMul(builder_.CreateFPCast(tilt(), scale->getType()), number(weight));
  return builder_.CreateIntrinsic(scale->getType(), Intrinsic::fmuladd,
                                  {scale, builder_.CreateFAdd(own, number(1)),
                                   builder_.CreateFMul(own, number(detail::kTiltOfZero))});
}

Value* SteepSteps::openIfTilted(Value* gate) {
  IRBuilder<> atStart(start());
  return builder_.CreateOr(
      gate, atStart.CreateFCmpONE(tilt(), ConstantFP::getZero(atStart.getDoubleTy())));
}

Value* SteepSteps::openIfInfinite(Value* gate, Value* tangent) {
  return builder_.CreateOr(
      gate, builder_.CreateFCmpOEQ(builder_.CreateUnaryIntrinsic(Intrinsic::fabs, tangent),
                                   ConstantFP::getInfinity(tangent->getType())));
}

Value* SteepSteps::faintAtZero(Value* scale, Value* cubed) {
  // Far above an underflow.
  const double faint = scale->getType()->isFloatTy() ? 1e-25 : 1e-60;
  return builder_.CreateSelect(builder_.CreateFCmpOEQ(cubed, ConstantFP::getZero(cubed->getType())),
                               ConstantFP::get(scale->getType(), faint), scale);
}

Value* SteepSteps::isSteep(const Instruction& step, Value* scale) {
  // Elsewhere a NaN is that of a value, such as the root of a negative number in an untaken branch.
  const bool mayBeNaN = isLibm(&step, "atan2") || isLibm(&step, "revenant_mark_linear");
  return builder_.CreateFCmp(mayBeNaN ? FCmpInst::FCMP_UEQ : FCmpInst::FCMP_OEQ,
                             builder_.CreateUnaryIntrinsic(Intrinsic::fabs, scale),
                             ConstantFP::getInfinity(scale->getType()));
}

bool SteepSteps::mayBeVectorised(const Instruction& step) {
  constexpr std::size_t kMostSites = 32;
  const Loop* loop = loops_.getLoopFor(step.getParent());
  return loop != nullptr && loop->isInnermost() && ++sitesInLoop_[loop] <= kMostSites;
}

Value* SteepSteps::meetingOf(Value* isMet, Value* derivative) {
  Value* isZero = builder_.CreateFCmpOEQ(derivative, ConstantFP::getZero(derivative->getType()));
  Value* meeting = builder_.CreateSelect(isZero, builder_.getInt64(detail::kMetZero),
                                         builder_.getInt64(detail::kMetSlope));
  return builder_.CreateSelect(isMet, meeting, builder_.getInt64(0));
}

void SteepSteps::note(Constant* site, Value* isMet, Value* derivative) {
  AllocaInst*& slot = met_[site];
  if (slot == nullptr) {
    slot = newSlot(function_, builder_.getInt64Ty());
    IRBuilder<>(slot->getNextNode()).CreateStore(builder_.getInt64(0), slot);
  }
  builder_.CreateStore(builder_.CreateOr(builder_.CreateLoad(builder_.getInt64Ty(), slot),
                                         meetingOf(isMet, derivative)),
                       slot);
}

Value* SteepSteps::undo(const Instruction& step, const LinearStep::Term& term, Value* scale,
                        Value* adjoint, Value* amount) {
  Value* isMet = isSteep(step, scale);
  if (!mayBeVectorised(step)) {
    return builder_.CreateFPCast(
        callSupport(
            builder_, "revenant_reverse_steep_at_once",
            {task_, term.steep, isMet, ConstantFP::get(builder_.getDoubleTy(), allowanceOf(step)),
             builder_.inPlane(adjoint, Plane::Doubles), builder_.inPlane(amount, Plane::Doubles)}),
        amount->getType());
  }
  note(term.steep, isMet, adjoint);
  IRBuilder<> atStart(start());
  Value* zero = ConstantFP::getZero(atStart.getDoubleTy());
  Value* seed =
      callSupport(atStart, "revenant_steep_seed",
                  {task_, term.steep, ConstantFP::get(zero->getType(), allowanceOf(step))});
  Value* isZero = builder_.CreateFCmpOEQ(adjoint, ConstantFP::getZero(adjoint->getType()));
  // A tilted sweep stops there, or its infinities would reach other steps.
  return builder_.CreateSelect(builder_.CreateAnd(isMet, openIfTilted(isZero)),
                               atStart.CreateFPCast(seed, amount->getType()), amount);
}

Value* SteepSteps::take(const Instruction& step, const LinearStep::Term& term, Value* tangent) {
  Value* isMet = isSteep(step, term.partial.scale);
  Value* hasUnderflowed =
      builder_.CreateFCmpOLT(builder_.CreateUnaryIntrinsic(Intrinsic::fabs, tangent),
                             ConstantFP::get(tangent->getType(), underflowOf(step)));
  tangent = builder_.gated(tangent, builder_.CreateNot(builder_.CreateAnd(isMet, hasUnderflowed)));
  if (mayBeVectorised(step)) {
    note(term.steep, isMet, tangent);
  } else {
    callSupport(builder_, "revenant_tangent_steep", {task_, term.steep, meetingOf(isMet, tangent)});
  }
  return tangent;
}

void SteepSteps::report(StringRef name) {
  for (ReturnInst* exit : all<ReturnInst>(function_)) {
    builder_.SetInsertPoint(exit);
    for (const auto [site, slot] : met_)
      callSupport(builder_, name, {task_, site, builder_.CreateLoad(builder_.getInt64Ty(), slot)});
  }
}

}  // namespace revenant::transform
