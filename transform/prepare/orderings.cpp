#include "prepare/orderings.hpp"

#include <cmath>

#include "prepare/choices.hpp"
#include "prepare/zero_tests.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

std::optional<Offset> times(int sign, std::optional<Offset> offset) {
  if (offset) offset->sign *= sign;
  return offset;
}

std::optional<Offset> offsetOf(Value* term) {
  Value* inner = nullptr;
  ConstantFP* factor = nullptr;
  if (match(term, m_FNeg(m_Value(inner)))) return times(-1, offsetOf(inner));
  if (match(term, m_CombineOr(m_ConstantFP(factor), m_FMul(m_Value(), m_ConstantFP(factor)))))
    return constantOffset(term->getType(), valueOf(factor));
  return isa<Argument, LoadInst>(term) ? std::optional(Offset{1, term}) : std::nullopt;
}

// The ways to read a bound as a centre and an offset.
SmallVector<std::pair<Value*, Offset>, 2> centresOf(Value* bound) {
  SmallVector<std::pair<Value*, Offset>, 2> found;
  const auto add = [&](Value* centre, std::optional<Offset> offset) {
    if (offset) found.emplace_back(centre, *offset);
  };
  add(Constant::getNullValue(bound->getType()), offsetOf(bound));
  Value* a = nullptr;
  Value* b = nullptr;
  if (match(bound, m_FSub(m_Value(a), m_Value(b)))) add(a, times(-1, offsetOf(b)));
  if (match(bound, m_Intrinsic<Intrinsic::fmuladd>(m_Value(), m_Value(b), m_Value(a)))) {
    add(a, offsetOf(b));
    // The product has no value of its own, so the sum stands for it.
    if (isa<ConstantFP>(a)) add(bound, offsetOf(a));
  }
  if (match(bound, m_FAdd(m_Value(a), m_Value(b)))) {
    add(a, offsetOf(b));
    add(b, offsetOf(a));
  }
  if (isLibm(bound, "nextafter") && isa<ConstantFP>(cast<User>(bound)->getOperand(1))) {
    add(cast<User>(bound)->getOperand(0),
        Offset{valueOf(cast<User>(bound)->getOperand(1)) > 0 ? 1 : -1,
               Constant::getNullValue(bound->getType())});
  }
  if (!match(bound, m_FMul(m_Value(a), m_Value(b)))) return found;
  for (const auto& [centre, factor] : {std::pair{a, b}, {b, a}}) {
    if (isa<ConstantFP>(factor)) add(centre, constantOffset(a->getType(), valueOf(factor) - 1));
    if (!isa<BinaryOperator>(factor) || Operator::getOpcode(factor) == Instruction::FMul) continue;
    for (const auto& [one, offset] : centresOf(factor)) {
      if (match(one, m_FPOne())) add(centre, offset);
    }
  }
  return found;
}

}  // namespace

bool isDecisiveOrdering(const FCmpInst& comparison) {
  const unsigned holds = comparison.getPredicate();
  Type* type = comparison.getOperand(0)->getType();
  return (type->isDoubleTy() || type->isFloatTy()) &&
         ((holds & FCmpInst::FCMP_OGT) != 0) != ((holds & FCmpInst::FCMP_OLT) != 0) &&
         !all_of(comparison.operand_values(), IsaPred<Constant>) &&
         !all_of(comparison.users(), [&](const User* each) {
           return isa<SelectInst>(each) && isContinuous(*cast<SelectInst>(each), comparison);
         });
}

int sideOfTie(const FCmpInst& ordering) {
  const unsigned holds = ordering.getPredicate();
  return ((holds & FCmpInst::FCMP_OEQ) != 0) == ((holds & FCmpInst::FCMP_OGT) != 0) ? 1 : -1;
}

std::optional<Offset> constantOffset(Type* type, double offset) {
  if (offset == 0 || !(std::abs(offset) <= largestTolerance(*type))) return std::nullopt;
  return Offset{offset > 0 ? 1 : -1, ConstantFP::get(type, std::abs(offset))};
}

SmallVector<Edge> edgesOf(FCmpInst& comparison) {
  Value* left = comparison.getOperand(0);
  Value* right = comparison.getOperand(1);
  SmallVector<Edge> edges{{&comparison, left, right, {}}};
  for (const auto& [centre, offset] : centresOf(right))
    edges.push_back({&comparison, left, centre, offset});
  for (const auto& [centre, offset] : centresOf(left))
    edges.push_back({&comparison, centre, right, {-offset.sign, offset.tolerance}});
  erase_if(edges, [](const Edge& each) { return isa<Constant>(each.a) && isa<Constant>(each.b); });
  return edges;
}

Edge edgeWithoutMargin(FCmpInst& comparison) {
  const SmallVector<Edge> edges = edgesOf(comparison);
  for (const Edge& edge : edges) {
    if (isa_and_nonnull<Constant>(edge.offset.tolerance)) return edge;
  }
  const Edge& plain = edges.front();
  if (!isa<ConstantFP>(plain.b)) return plain;
  // As in `fraction > 1 - 1e-12`, which has been folded.
  const double whole = std::round(valueOf(plain.b));
  const auto offset = constantOffset(plain.b->getType(), valueOf(plain.b) - whole);
  return offset ? Edge{&comparison, plain.a, ConstantFP::get(plain.b->getType(), whole), *offset}
                : plain;
}

}  // namespace revenant::transform
