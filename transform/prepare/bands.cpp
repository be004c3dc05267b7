#include "prepare/bands.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/cut_steps.hpp"
#include "prepare/orderings.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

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
  auto offset = constantOffset(type, half / std::max(1.0, std::abs(centre)));
  if (!offset && centre == 0 && half != 0 && std::abs(half) <= kWidestTolerance)
    offset = Offset{half > 0 ? 1 : -1, ConstantFP::get(type, std::abs(half))};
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

SmallVector<ZeroTest, 0> findBands(Function& copy, const DominatorTree& dominators) {
  // A function may have thousands, and a band's lie close together.
  constexpr std::size_t kMostTried = 16;
  SmallVector<ZeroTest, 0> bands;
  std::vector<SmallVector<Edge>> earlier;
  for (BasicBlock* block : ReversePostOrderTraversal(&copy)) {
    for (Instruction& step : *block) {
      auto* comparison = dyn_cast<FCmpInst>(&step);
      if (comparison == nullptr || !isDecisiveOrdering(*comparison) || cutsStep(*comparison) ||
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
