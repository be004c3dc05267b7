#include "prepare/shared_edges.hpp"

#include "prepare/choices.hpp"
#include "prepare/orderings.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool isComparedWith(const Value& number, double constant) {
  return any_of(number.users(), [&](const User* each) {
    return (isa<FCmpInst>(each) || isLargestOrLeast(*each)) &&
           any_of(each->operand_values(),
                  [&](const Value* other) { return match(other, m_SpecificFP(constant)); });
  });
}

// As in a smooth kernel, which is flat at its peak.
bool isRaised(const Value& number) {
  return any_of(number.users(), [&](const User* each) {
    if (isLargestOrLeast(*each)) return isRaised(*each);
    const auto isMultiple = [&](const Value* factor) {
      return factor == &number || (Operator::getOpcode(factor) == Instruction::FMul &&
                                   is_contained(number.users(), factor));
    };
    return isLibm(each, "pow") || isLibm(each, "powi") ||
           (!isa<FCmpInst>(each) &&
            count_if(
                drop_end(each->operand_values(), isMultiplyAdd(*cast<Instruction>(each)) ? 2 : 0),
                isMultiple) > 1);
  });
}

void addIfTent(Instruction& step, SmallVectorImpl<SharedEdge>& found) {
  Value* distance = nullptr;
  Value* offset = nullptr;
  const auto negated = m_FNeg(m_Value(distance));
  ConstantFP* scale = nullptr;
  if (!match(&step, m_FSub(m_FPOne(), m_Value(distance))) &&
      !match(&step, m_Intrinsic<Intrinsic::fmuladd>(negated, m_Value(), m_FPOne())) &&
      !(match(&step,
              m_Intrinsic<Intrinsic::fmuladd>(m_Value(distance), m_ConstantFP(scale), m_FPOne())) &&
        scale->isNegative()))
    return;
  if (!match(withoutScale(distance), m_FAbs(m_Value(offset))) || isRaised(step)) return;
  offset = withoutScale(offset);
  Value* knot = nullptr;
  if (!match(offset, m_FSub(m_Value(), m_Value(knot))) &&
      !match(offset, m_FAdd(m_Value(), m_ConstantFP())))
    return;
  const bool isOfGrid =
      knot != nullptr && (isa<SIToFPInst, UIToFPInst>(knot) || isLibm(knot, "floor"));
  if (!isOfGrid && !isComparedWith(step, 0) && !isComparedWith(*distance, 1)) return;
  // The absolute value then takes that branch's side.
  const Pair pair = Pair::of(offset, ConstantFP::getZero(step.getType()));
  if (any_of(all<FCmpInst>(*step.getFunction()), [&](FCmpInst* test) {
        return isDecisiveOrdering(*test) &&
               pair.agreesWith(Pair::of(test->getOperand(0), test->getOperand(1))) != 0;
      }))
    return;
  Value* point = knot != nullptr ? cast<User>(offset)->getOperand(0) : offset;
  found.push_back({&step, point, knot != nullptr ? knot : ConstantFP::getZero(step.getType())});
}

void addIfOverlap(Instruction& step, SmallVectorImpl<SharedEdge>& found) {
  if (step.getOpcode() != Instruction::FSub || !isLeast(*step.getOperand(0)) ||
      !isLargestOrLeast(*step.getOperand(1)) || isLeast(*step.getOperand(1)) ||
      all_of(step.users(), IsaPred<FCmpInst>))
    return;
  for (Value* end : step.operand_values()) {
    const SmallVector<Value*> edges = dataOf(*cast<Instruction>(end));
    found.push_back({&step, edges[0], edges[1], &step});
  }
}

}  // namespace

SmallVector<SharedEdge> findSharedEdges(Function& copy, const LoopInfo& loops) {
  SmallVector<SharedEdge> found;
  for (Instruction& step : instructions(copy)) {
    if (!step.getType()->isFloatingPointTy()) continue;
    addIfTent(step, found);
    if (loops.getLoopFor(step.getParent()) != nullptr) addIfOverlap(step, found);
  }
  return found;
}

void mark(const SharedEdge& edge) {
  IRBuilder<> builder(edge.place);
  Value* isTie = builder.CreateFCmpOEQ(edge.a, edge.b);
  if (edge.overlap != nullptr)
    isTie = builder.CreateAnd(
        isTie, builder.CreateFCmpOGT(edge.overlap->getOperand(0), edge.overlap->getOperand(1)));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(isTie, edge.place, false));
  builder.SetCurrentDebugLocation(edge.place->getDebugLoc());
  // This says how large the noise in the difference's slope can be.
  markShortcut(builder, edge.a, builder.getFalse(), ShortcutKind::SharedEdge);
  markShortcut(builder, builder.CreateFSub(edge.a, edge.b), builder.getTrue(),
               ShortcutKind::SharedEdge);
}

}  // namespace revenant::transform
