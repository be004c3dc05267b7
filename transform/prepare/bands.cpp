#include "prepare/bands.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// How far a bound lies from its centre. A tolerance that is not a constant is taken to be positive.
struct Offset {
  int sign = 0;
  Value* tolerance = nullptr;
};

double valueOf(Value* constant) { return cast<ConstantFP>(constant)->getValue().convertToDouble(); }

std::optional<Offset> constantOffset(Type* type, double offset) {
  if (offset == 0 || !(std::abs(offset) <= largestTolerance(*type))) return std::nullopt;
  return Offset{offset > 0 ? 1 : -1, ConstantFP::get(type, std::abs(offset))};
}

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
  if (match(bound, m_Intrinsic<Intrinsic::fmuladd>(m_Value(), m_Value(b), m_Value(a))))
    add(a, offsetOf(b));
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

// An ordering, read as one of `a` with `b` plus an offset.
struct Edge {
  FCmpInst* comparison;
  Value *a, *b;
  Offset offset;

  [[nodiscard]] bool holdsBelow() const {
    return (comparison->getPredicate() & FCmpInst::FCMP_OLT) != 0;
  }
  // With no offset, the band lies towards the other edge, or is the tie itself.
  [[nodiscard]] bool holdsInside(int signOfOther) const {
    if (offset.sign != 0) return holdsBelow() == (offset.sign > 0);
    return holdsBelow() == ((signOfOther != 0 ? signOfOther : sideOfTie(*comparison)) < 0);
  }
};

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

std::optional<ZeroTest> bandBetween(const Edge& first, const Edge& second) {
  const int agreement = Pair::of(first.a, first.b).agreesWith(Pair::of(second.a, second.b));
  if (agreement == 0) return std::nullopt;
  const int firstSign = agreement * first.offset.sign;
  const auto isVariable = [](Value* each) { return each != nullptr && !isa<Constant>(each); };
  Value* tolerance = second.offset.sign != 0 ? second.offset.tolerance : first.offset.tolerance;
  if (tolerance == nullptr
          ? agreement * sideOfTie(*first.comparison) == sideOfTie(*second.comparison)
          : firstSign == second.offset.sign)
    return std::nullopt;
  // A third case is judged by what its sides do (kinks.hpp).
  const auto isStrict = [](const Edge& each) {
    return (each.comparison->getPredicate() & FCmpInst::FCMP_OEQ) == 0;
  };
  if (tolerance == nullptr && isStrict(first) && isStrict(second)) return std::nullopt;
  // Most ranges that end at a variable are wide, as `x > 0 && x < length` is.
  const bool isHalf = firstSign * second.offset.sign == 0;
  if ((isVariable(first.offset.tolerance) || isVariable(second.offset.tolerance)) &&
      (isHalf ? isa<Constant>(second.a) || isa<Constant>(second.b)
              : !isSpelledAlike(first.offset.tolerance, tolerance)))
    return std::nullopt;
  ZeroTest test{second.comparison, second.a, second.b, second.holdsInside(firstSign), tolerance};
  if (isa<Constant>(test.a)) std::swap(test.a, test.b);
  test.otherEdge = first.comparison;
  test.otherEdgeHolds = first.holdsInside(agreement * second.offset.sign);
  return test;
}

// Where constants have been folded, as in `x > 1 - 1e-9 && x < 1 + 1e-9`.
std::optional<ZeroTest> bandBetweenConstants(const Edge& first, const Edge& second) {
  if (!isa<ConstantFP>(first.b) || !isa<ConstantFP>(second.b)) return std::nullopt;
  const double half = (valueOf(second.b) - valueOf(first.b)) / 2;
  double centre = valueOf(first.b) + half;
  // Bounds round differently on the two sides of a power of two.
  if (const double round = static_cast<float>(centre);
      std::abs(round - centre) < std::abs(half) / 4)
    centre = round;
  Type* type = first.b->getType();
  const auto offset = constantOffset(type, half / std::max(1.0, std::abs(centre)));
  if (!offset) return std::nullopt;
  Value* middle = ConstantFP::get(type, centre);
  return bandBetween({first.comparison, first.a, middle, {-offset->sign, offset->tolerance}},
                     {second.comparison, second.a, middle, *offset});
}

std::optional<ZeroTest> bandOf(ArrayRef<Edge> first, ArrayRef<Edge> second) {
  for (const Edge& one : first) {
    for (const Edge& other : second) {
      if (auto test = bandBetween(one, other)) return test;
    }
  }
  return bandBetweenConstants(first.front(), second.front());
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

SmallVector<ZeroTest, 0> findBands(Function& copy, const DominatorTree& dominators) {
  // A function may have thousands, and a band's lie close together.
  constexpr std::size_t kMostTried = 16;
  SmallVector<ZeroTest, 0> bands;
  std::vector<SmallVector<Edge>> earlier;
  for (BasicBlock* block : ReversePostOrderTraversal(&copy)) {
    for (Instruction& step : *block) {
      auto* comparison = dyn_cast<FCmpInst>(&step);
      if (comparison == nullptr || !isDecisiveOrdering(*comparison) ||
          !isWatched(askerOf(lineOf(*comparison))))
        continue;
      SmallVector<Edge> edges = edgesOf(*comparison);
      for (const auto& others : earlier | std::views::reverse | std::views::take(kMostTried)) {
        if (!dominators.dominates(others.front().comparison, comparison)) continue;
        const auto band = bandOf(others, edges);
        // An iteration may end anywhere within its tolerance.
        if (band && (band->tolerance == nullptr || !isSettled(*comparison))) {
          bands.push_back(*band);
          break;
        }
      }
      earlier.push_back(std::move(edges));
    }
  }
  return bands;
}

}  // namespace revenant::transform
