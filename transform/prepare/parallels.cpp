#include "prepare/parallels.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/orderings.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/work.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;
using Products = SmallVector<std::pair<Value*, Value*>, 4>;

// False unless it is a short sum of products.
bool addProducts(Value* sum, Products& found) {
  constexpr std::size_t kMostProducts = 4;
  Value* a = nullptr;
  Value* b = nullptr;
  Value* rest = nullptr;
  if (match(sum, m_FAdd(m_Value(a), m_Value(b))))
    return addProducts(a, found) && addProducts(b, found);
  if (!match(sum, m_FMul(m_Value(a), m_Value(b))) &&
      !match(sum, m_Intrinsic<Intrinsic::fmuladd>(m_Value(a), m_Value(b), m_Value(rest)))) {
    // An axis has a factor of 1.
    a = sum;
    b = ConstantFP::get(sum->getType(), 1);
  }
  if (!isa<Constant>(a)) found.emplace_back(a, b);
  return found.size() <= kMostProducts && (rest == nullptr || addProducts(rest, found));
}

struct Cosine {
  Value* value;
  Products products;
  bool holdsIfParallel;

  static std::optional<Cosine> testedBy(FCmpInst& comparison) {
    Value* cosine = comparison.getOperand(0);
    if (!isDecisiveOrdering(comparison) || !isa<ConstantFP>(comparison.getOperand(1)))
      return std::nullopt;
    double bound = valueOf(comparison.getOperand(1));
    bool holdsAbove = (comparison.getPredicate() & FCmpInst::FCMP_OGT) != 0;
    if (match(cosine, m_FSub(m_FPOne(), m_Value(cosine)))) {
      bound = 1 - bound;
      holdsAbove = !holdsAbove;
    }
    if (const double gap = 1 - std::abs(bound); gap < 0 || gap > kWidestTolerance)
      return std::nullopt;
    match(cosine, m_FAbs(m_Value(cosine)));
    while (Value* held = clampedBy(cosine)) cosine = held;
    Value* dot = cosine;
    match(cosine, m_FDiv(m_Value(dot), m_Value()));
    Cosine found{cosine, {}, holdsAbove == (bound > 0)};
    const auto isSquare = [](const auto& each) { return isSpelledAlike(each.first, each.second); };
    const auto isProduct = [](const auto& each) {
      return !isa<Constant>(each.second) || match(each.second, m_AnyZeroFP());
    };
    if (!addProducts(dot, found.products) || count_if(found.products, isProduct) < 2 ||
        any_of(found.products, isSquare))
      return std::nullopt;
    return found;
  }

  [[nodiscard]] bool dropsVector(const Sides& sides) const {
    const auto isDropped = [&](Value* factor) {
      const auto uses = [&](const Instruction* step) {
        return isSpelledAlike(step, factor) ||
               any_of(step->operand_values(),
                      [&](const Value* each) { return isSpelledAlike(each, factor); });
      };
      return !isa<Constant>(factor) && any_of(sides.other, uses) && none_of(sides.rest, uses);
    };
    return sides.otherReturns && any_of(products, [&](const auto& each) {
             return isDropped(each.first) || isDropped(each.second);
           });
  }

  // The part of the first that lies across the second.
  void markTurn(IRBuilderBase& builder) const {
    Value* zero = ConstantFP::getZero(products.front().first->getType());
    Value* dot = zero;
    Value* square = zero;
    Value* ownSquare = zero;
    for (const auto& [a, b] : products) {
      dot = builder.CreateFAdd(dot, builder.CreateFMul(a, b));
      square = builder.CreateFAdd(square, builder.CreateFMul(b, b));
      ownSquare = builder.CreateFAdd(ownSquare, builder.CreateFMul(a, a));
    }
    Value* along = builder.CreateFDiv(dot, square);
    const auto number = [&](double value) { return ConstantFP::get(zero->getType(), value); };
    // Any other sum of products may be held to 1 too.
    Value* isParallel = builder.CreateAnd(
        builder.CreateFCmpOGT(builder.CreateFMul(along, dot),
                              builder.CreateFMul(ownSquare, number(1 - 2 * kWidestTolerance))),
        builder.CreateFCmpOLT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, value),
                              number(1 + 1e-6)));
    for (const auto& [a, b] : products) {
      // This says how large the noise in that part's slope can be.
      markShortcut(builder, a, builder.getFalse(), ShortcutKind::SpecialCase);
      markShortcut(builder, builder.CreateFSub(a, builder.CreateFMul(along, b)), isParallel,
                   ShortcutKind::SpecialCase);
    }
  }
};

}  // namespace

void markParallels(Function& copy, Structure& structure) {
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    const std::optional<Cosine> cosine = Cosine::testedBy(*comparison);
    if (!cosine || !mayTestBound(*comparison) || isSettled(*comparison)) continue;
    for (const Steered& each :
         branchesOn(*comparison, cosine->holdsIfParallel, structure.dominators)) {
      if (each.branch->getOperand(0) != comparison || !cosine->dropsVector(Sides(each))) continue;
      IRBuilder<> builder(SplitBlockPredecessors(each.favoured, each.branch->getParent(), "",
                                                 &structure.dominators, &structure.loops)
                              ->getTerminator());
      builder.SetCurrentDebugLocation(lineOf(*comparison));
      cosine->markTurn(builder);
      structure.joins.recalculate(copy);
    }
  }
}

}  // namespace revenant::transform
