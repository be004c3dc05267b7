#include "prepare/progress.hpp"

#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <cmath>

#include "prepare/bound_tests.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/zero_tests.hpp"

namespace revenant::transform {

namespace {

// An iteration that shrinks its measure by this has shrunk the error of its slopes as much.
constexpr double kProgress = 1e-3;
// How far a slope that has converged may lie above the tolerance. If the iteration takes steps
// anywhere in the run, the program is taken to be content with as much again.
constexpr double kLag = 1e2;

Value* number(IRBuilderBase& builder, double value) {
  return ConstantFP::get(builder.getDoubleTy(), value);
}

Value* emitUnit(IRBuilderBase& builder, const LoopEnd& end) {
  Value* bound = end.measure.emitLinear(builder, end.bound);
  // A tolerance near the last digit leaves no room for a slope's rounding.
  Value* rounding = number(builder, end.size->getType()->isFloatTy() ? 1e-4 : 1e-10);
  Value* times = builder.CreateFDiv(
      rounding, end.measure.emitLinear(builder, emitTolerance(builder, end.bound)));
  times = builder.CreateMinNum(builder.CreateMaxNum(times, number(builder, kLag)),
                               number(builder, kLag * kLag * kLag));
  return builder.CreateSelect(builder.CreateFCmpOGT(bound, number(builder, 0)),
                              builder.CreateFMul(bound, times), number(builder, kUnitOfZero));
}

// The measure at the loop's first test, and at the one before this; negative if there was none.
struct History {
  Value *first, *last;
};

Value* settled(Value* test) {
  if (auto* comparison = dyn_cast<FCmpInst>(test)) settle(*comparison);
  return test;
}

Value* emitShare(IRBuilderBase& builder, const LoopEnd& end, Value* size, double factor) {
  return builder.CreateFMul(size, number(builder, std::pow(factor, end.measure.degree())));
}

Value* emitHasFallenAtOnce(IRBuilderBase& builder, const LoopEnd& end, const History& history,
                           Value* now, double share) {
  Value* far = emitShare(builder, end, history.first, kProgress);
  return builder.CreateAnd(
      settled(builder.CreateFCmpOGE(history.last, far)),
      settled(builder.CreateFCmpOLE(now, emitShare(builder, end, history.last, share))));
}

History emitHistory(const LoopEnd& end, const Iteration& iteration, DominatorTree& dominators) {
  Function& copy = *end.branch->getFunction();
  Type* real = Type::getDoubleTy(copy.getContext());
  AllocaInst* first = newSlot(copy, real);
  AllocaInst* last = newSlot(copy, real);
  const auto* guard = find_if(iteration.guards, [&](const LoopEnd& each) {
    return isSpelledAlike(each.bound, end.bound) && each.measure.degree() == end.measure.degree();
  });
  for (BasicBlock* from : predecessors(iteration.loop->getHeader())) {
    if (iteration.loop->contains(from)) continue;
    IRBuilder<> before(from->getTerminator());
    Value* known =
        guard != iteration.guards.end() ? emitConstant(before, guard->size) : number(before, -1);
    before.CreateStore(known, first);
    before.CreateStore(known, last);
  }
  IRBuilder<> each(end.branch);
  Value* now = emitConstant(each, end.size);
  // They outlast the promotion.
  const WeakTrackingVH atFirst = each.CreateLoad(real, first);
  const WeakTrackingVH atLast = each.CreateLoad(real, last);
  Value* isKnown = settled(each.CreateFCmpOGT(atFirst, number(each, 0)));
  each.CreateStore(each.CreateSelect(isKnown, atFirst, now), first);
  // The slopes get no further in passes that only stir rounding. A first measure may stand for
  // infinity.
  Value* hasFallen =
      each.CreateAnd({isKnown, settled(each.CreateFCmpOLT(atFirst, number(each, 1e30))),
                      emitHasFallenAtOnce(each, end, {atFirst, atLast}, now,
                                          Residue::of(*end.size->getType()).size)});
  each.CreateStore(each.CreateSelect(hasFallen, atLast, now), last);
  PromoteMemToReg({first, last}, dominators);
  return {atFirst, atLast};
}

Value* emitIsEarly(IRBuilderBase& builder, const LoopEnd& end, const Loop& loop,
                   const History& history) {
  Value* now = emitConstant(builder, end.size);
  Value* isEarly = builder.CreateFCmpOGE(now, emitShare(builder, end, history.first, kProgress));
  // Newton's method for one number ends suddenly too, and rightly; so does a count of time.
  if ((!loop.isInnermost() || end.isOfSeries) && !end.measure.isOpaque()) {
    const double sudden = end.size->getType()->isFloatTy() ? 1e-4 : 1e-6;
    isEarly = builder.CreateOr(isEarly, emitHasFallenAtOnce(builder, end, history, now, sudden));
  }
  Value* tolerance = end.measure.emitLinear(builder, emitTolerance(builder, end.bound));
  // What was taken for a square may be some other dot product. An opaque root has no slope at zero.
  const auto isSize = end.measure.isOpaque() ? FCmpInst::FCMP_OGT : FCmpInst::FCMP_OGE;
  return builder.CreateAnd({isEarly, builder.CreateFCmp(isSize, now, number(builder, 0)),
                            end.emitIsSmall(builder), emitIsTolerance(builder, tolerance)});
}

Value* emitAllowance(IRBuilderBase& builder, const LoopEnd& end, const History& history,
                     Value* unit) {
  Value* first =
      end.measure.emitLinear(builder, builder.CreateMaxNum(history.first, number(builder, 0)));
  Value* share = builder.CreateFDiv(builder.CreateFMul(first, number(builder, kProgress)), unit);
  return builder.CreateSelect(builder.CreateFCmpOLT(history.last, number(builder, 0)),
                              number(builder, 1),
                              builder.CreateMaxNum(share, number(builder, kLag)));
}

// One number may be within its tolerance by chance, but hardly within a double's rounding.
Value* emitMayBeChance(IRBuilderBase& builder, const LoopEnd& end, Value* isEarly) {
  if (end.isOfArray || end.size->getType()->isFloatTy()) return builder.getInt1(!end.isOfArray);
  Value* tolerance = end.measure.emitLinear(builder, emitTolerance(builder, end.bound));
  Value* rounding = builder.CreateMinNum(builder.CreateFDiv(number(builder, 1e-14), tolerance),
                                         number(builder, 1e-4));
  Value* hasVanished = builder.CreateFCmpOLE(
      end.measure.emitLinear(builder, end.size),
      builder.CreateFMul(end.measure.emitLinear(builder, end.bound), rounding));
  return builder.CreateNot(builder.CreateAnd(isEarly, hasVanished));
}

}  // namespace

Progress emitProgress(IRBuilderBase& builder, const LoopEnd& end, const Iteration& iteration,
                      DominatorTree& dominators) {
  Value* none = number(builder, -1);
  const History history = iteration.loop->contains(end.comparison)
                              ? emitHistory(end, iteration, dominators)
                              : History{none, none};
  Value* unit = emitUnit(builder, end);
  Value* isEarly = emitIsEarly(builder, end, *iteration.loop, history);
  Value* allowance = emitAllowance(builder, end, history, unit);
  return {isEarly,
          builder.CreateSelect(emitMayBeChance(builder, end, isEarly),
                               builder.CreateFNeg(allowance), allowance),
          unit};
}

}  // namespace revenant::transform
