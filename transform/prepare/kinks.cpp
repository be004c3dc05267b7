#include "prepare/kinks.hpp"

#include <llvm/Analysis/CFG.h>

#include "prepare/choices.hpp"
#include "prepare/clamps.hpp"
#include "prepare/cut_steps.hpp"
#include "prepare/drives.hpp"
#include "prepare/knots.hpp"
#include "prepare/levels.hpp"
#include "prepare/measures.hpp"
#include "prepare/orderings.hpp"
#include "prepare/rankings.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

struct Test {
  FCmpInst* comparison;
  int side;
};

// All that turns on the order of one pair.
struct Tie {
  Pair pair;
  SmallVector<Kink, 1> kinks{};
  // These choose more than a slope, so the kinks must follow them.
  SmallVector<Test, 1> tests{};
  SmallVector<Kink, 1> signCopies{};
};

bool isPlainNumber(const Value* value) {
  return value->getType()->isDoubleTy() || value->getType()->isFloatTy();
}

bool isAnyOf(const Value* call, ArrayRef<StringRef> names) {
  return any_of(names, [&](StringRef name) { return isLibm(call, name); });
}

class Ties {
 public:
  explicit Ties(Function& copy) {
    for (Instruction& step : instructions(copy)) {
      if (step.getNumOperands() < 2 || !isPlainNumber(step.getOperand(0))) continue;
      if (auto* comparison = dyn_cast<FCmpInst>(&step)) {
        addComparison(*comparison);
      } else if (isa<CallInst>(step) && effectOf(cast<CallInst>(step)).kind == Effect::Computes) {
        addCall(step);
      }
    }
  }

  std::vector<Tie> all;

 private:
  // With the side on which `a` is the larger.
  std::pair<Tie&, int> find(Value* a, Value* b) { return find(Pair::of(a, b)); }

  std::pair<Tie&, int> find(const Pair& pair) {
    // A function has few of one kind near each other, and may have thousands in all.
    constexpr std::size_t kMostTried = 256;
    for (Tie& tie : all | std::views::reverse | std::views::take(kMostTried)) {
      if (const int sign = tie.pair.agreesWith(pair)) return {tie, sign};
    }
    all.push_back({{pair.first, pair.second, 1}});
    return {all.back(), pair.sign};
  }

  void addComparison(FCmpInst& comparison) {
    const unsigned holds = comparison.getPredicate();
    const bool holdsAbove = (holds & FCmpInst::FCMP_OGT) != 0;
    if (holdsAbove == ((holds & FCmpInst::FCMP_OLT) != 0)) return;
    const auto pairOf = isDecisiveOrdering(comparison) ? Pair::beyondClamp : Pair::of;
    const auto [tie, above] = find(pairOf(comparison.getOperand(0), comparison.getOperand(1)));
    const int trueSide = holdsAbove ? above : -above;
    const int side = (holds & FCmpInst::FCMP_OEQ) != 0 ? trueSide : -trueSide;
    bool choosesMore = false;
    for (User* user : comparison.users()) {
      auto* choice = dyn_cast<SelectInst>(user);
      if (choice != nullptr && isContinuous(*choice, comparison)) {
        tie.kinks.push_back({choice, trueSide, side});
      } else {
        choosesMore = true;
      }
    }
    if (choosesMore) tie.tests.push_back({&comparison, side});
  }

  void addCall(Instruction& call) {
    Value* x = call.getOperand(0);
    Value* zero = Constant::getNullValue(x->getType());
    const bool isLeast = isAnyOf(&call, {"minnum", "fmin", "minimum"});
    if (isLibm(&call, "fabs")) {
      if (all_of(call.users(), IsaPred<FCmpInst>)) return;
      const auto [tie, above] = find(x, zero);
      tie.kinks.push_back({&call, above, 0});
    } else if (isLibm(&call, "copysign")) {
      const auto [tie, above] = find(call.getOperand(1), zero);
      tie.signCopies.push_back({&call, above, above});
    } else if (isLeast || isAnyOf(&call, {"maxnum", "fmax", "maximum", "fdim"})) {
      const auto [tie, above] = find(x, call.getOperand(1));
      const int first = isLeast ? -above : above;
      tie.kinks.push_back({&call, first, isLibm(&call, "fdim") ? -first : first});
    }
  }
};

void takeSide(const Tie& tie, Side side) {
  for (const Kink& kink : tie.kinks) {
    if (kink.side == side.plain && side.margin == nullptr) continue;
    TieBuilder builder(kink);
    builder.take(side.emit(builder));
  }
}

Value* emitSign(IRBuilderBase& builder, Value* number) {
  return builder.CreateCopySign(ConstantFP::get(builder.getDoubleTy(), 1),
                                emitConstant(builder, number));
}

// As in `copysign(g(fabs(x)), x)`, where the sign of the zero says which side it is.
void followSigns(const Tie& tie) {
  takeSide(Tie{tie.pair, to_vector<1>(make_filter_range(
                             tie.kinks, [](const Kink& each) { return each.side != 0; }))},
           {1});
  for (const Kink& kink : tie.kinks) {
    if (kink.side != 0) continue;
    TieBuilder builder(kink);
    const Pair own = Pair::of(kink.arm(0), Constant::getNullValue(kink.step->getType()));
    builder.take(match(own.second, m_AnyZeroFP()) ? emitSign(builder, own.first)
                                                  : builder.number(1));
  }
  for (const Kink& copy : tie.signCopies) {
    Value* size = copy.step->getOperand(0);
    Value* signer = copy.step->getOperand(1);
    if (isa<Constant>(size)) continue;
    IRBuilder<> builder(copy.step->getNextNode());
    builder.SetCurrentDebugLocation(copy.step->getDebugLoc());
    Value* zero = Constant::getNullValue(size->getType());
    const Pair own = Pair::of(signer, zero);
    // A difference is +0 in either order.
    Value* side = match(own.second, m_AnyZeroFP())
                      ? emitSign(builder, signer)
                      : ConstantFP::get(builder.getDoubleTy(), copy.side);
    Value* isTie =
        builder.CreateAnd(builder.CreateFCmpOEQ(size, zero), builder.CreateFCmpOEQ(signer, zero));
    replaceSlope(builder, *copy.step, isTie, {side, size, zero, zero});
  }
}

// A sign that is 0 at the tie, as in `((x > 0) - (x < 0)) * g(fabs(x))`, drops the slope of g.
// False if there is no such product.
bool markSignProducts(const Tie& tie) {
  constexpr std::size_t kMostSteps = 16;
  SetVector<Value*> signs;
  for (const Test& test : tie.tests) signs.insert(test.comparison);
  bool isMarked = false;
  for (Value* sign : growing(signs) | std::views::take(kMostSteps)) {
    for (User* user : to_vector(sign->users())) {
      auto* step = cast<Instruction>(user);
      const bool isProduct = step->getOpcode() == Instruction::FMul ||
                             (isMultiplyAdd(*step) && step->getOperand(2) != sign);
      if (isa<CastInst, SelectInst, UnaryOperator>(step) ||
          (isa<BinaryOperator>(step) && (isProduct || step->getType()->isIntegerTy())))
        signs.insert(step);
      if (!isProduct) continue;
      Value* size = step->getOperand(step->getOperand(0) == sign ? 1 : 0);
      if (isa<Constant>(size)) continue;
      IRBuilder<> builder(step);
      Value* zero = Constant::getNullValue(size->getType());
      markShortcut(
          builder, size,
          builder.CreateAnd(builder.CreateFCmpOEQ(sign, zero), builder.CreateFCmpOEQ(size, zero)),
          ShortcutKind::Patch);
      isMarked = true;
    }
  }
  return isMarked;
}

template <class Members>
bool agree(const Members& members) {
  return all_of(members, [&](const auto& each) { return each.side == members.front().side; });
}

bool isFreeAtZero(const Tie& tie) {
  return tie.tests.empty() && tie.signCopies.empty() && match(tie.pair.second, m_AnyZeroFP());
}

// Those that its kinks at zero take of themselves, but for the mean.
SmallVector<int, 2> sidesAtZero(const Ties& ties) {
  SmallSetVector<int, 2> sides;
  for (const Tie& tie : make_filter_range(ties.all, isFreeAtZero)) {
    for (const Kink& kink : tie.kinks) sides.insert(kink.side);
  }
  sides.remove(0);
  return sides.takeVector();
}

// A cell that was found holds its number on both edges, so a knot may only give a kink its slope.
bool keepsSlope(const Kink& kink, int side, const Knots& knots) {
  if (isLibm(kink.step, "fabs") || isLibm(kink.step, "fdim")) return true;
  const unsigned taken = side == kink.firstSide ? 0 : 1;
  return !isa<Constant>(kink.arm(taken)) &&
         (isa<Constant>(kink.arm(1 - taken)) || !knots.isKnot(kink.arm(taken)));
}

// Each case of a formula may have a sign of its own, and take the tie as it likes.
SmallVector<Test, 1> testsOnTheWay(const Tie& tie) {
  const auto meetsKink = [&](const User* each) {
    const auto* choice = cast<Instruction>(each);
    return any_of(tie.kinks, [&](const Kink& kink) {
      return isPotentiallyReachable(choice, kink.step) || isPotentiallyReachable(kink.step, choice);
    });
  };
  return to_vector<1>(make_filter_range(
      tie.tests, [&](const Test& each) { return any_of(each.comparison->users(), meetsKink); }));
}

// That of a knot, a level or the tie's own branches. Nothing if none of them has a say.
std::optional<Side> sideGivenTo(const Tie& tie, const Knots& knots, const Levels& levels,
                                const Rows& rows) {
  const Kink& kink = tie.kinks.front();
  const auto isIdle = [&](const FCmpInst& test) { return rows.needsNoSide(kink, test); };
  if (!all_of(tie.tests, [&](const Test& each) { return isIdle(*each.comparison); })) {
    const SmallVector<Test, 1> tests = agree(tie.tests) ? tie.tests : testsOnTheWay(tie);
    return Side{!tests.empty() && agree(tests) ? tests.front().side
                                               : (markSignProducts(tie) ? 1 : 0)};
  }
  const int side = knots.sideOf(tie.pair, *kink.step);
  return side != 0 && keepsSlope(kink, side, knots) ? Side{side}
                                                    : levels.sideOf(*kink.step, tie.pair, isIdle);
}

bool isLeastBesideLargest(const Tie& tie) {
  return !all_equal(map_range(tie.kinks, [](const Kink& each) { return isLeast(*each.step); }));
}

void reconcile(Function& copy, const Ties& ties, bool clashAtZero) {
  const auto hasKinks = [](const Tie& each) { return !each.kinks.empty(); };
  if (none_of(ties.all, hasKinks)) return;
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  const Knots knots(copy, loops);
  const Levels levels(copy, loops, knots);
  Rows rows(copy, dominators, loops);
  // All is decided before any kink is rewritten.
  SmallVector<std::pair<const Tie*, std::optional<Side>>> sides;
  for (const Tie& tie : make_filter_range(ties.all, hasKinks)) {
    std::optional<Side> side = sideGivenTo(tie, knots, levels, rows);
    const auto isReady = [&](const Kink& each) {
      return dominators.dominates(side->margin, each.step);
    };
    if (side && side->margin != nullptr && !all_of(tie.kinks, isReady)) side.reset();
    if (side || !tie.signCopies.empty() || !rows.claim(tie.kinks, tie.pair))
      sides.emplace_back(&tie, side ? side : levels.sideOfCount(*tie.kinks.front().step, tie.pair));
  }
  for (const auto& [tie, side] : sides) {
    if (side) rows.follow(tie->kinks.front(), tie->pair, *side);
  }
  rows.emit();
  SmallVector<Kink> free;
  SmallVector<Kink> clashing;
  for (const auto& [tie, side] : sides) {
    if (side || !tie->signCopies.empty() || match(tie->pair.second, m_AnyZeroFP()) ||
        !all_of(tie->kinks, [](const Kink& each) { return isLargestOrLeast(*each.step); }))
      continue;
    append_range(free, tie->kinks);
    if (isLeastBesideLargest(*tie)) clashing.push_back(tie->kinks.front());
  }
  const auto ranked = followRanks(free, clashing);
  for (const auto& [tie, side] : sides) {
    if (ranked.contains(tie->kinks.front().step)) continue;
    if (side) {
      takeSide(*tie, *side);
    } else if (!tie->signCopies.empty()) {
      followSigns(*tie);
    } else if (!agree(tie->kinks) || (clashAtZero && isFreeAtZero(*tie))) {
      takeSide(*tie, {0});
    }
  }
}

}  // namespace

void reconcileKinks(ArrayRef<Function*> copies, ArrayRef<Function*> roots) {
  DenseMap<Function*, SmallVector<int, 2>> sides;
  std::vector<Ties> ties;
  ties.reserve(copies.size());
  for (Function* copy : copies) sides[copy] = sidesAtZero(ties.emplace_back(*copy));
  // One number may come by two ways, as the flux through a face does for each of its cells.
  DenseSet<Function*> clashing;
  for (Function* root : roots) {
    const SetVector<Function*> code = withCallees(root);
    const auto isTaken = [&](int side) {
      return any_of(code, [&](Function* each) { return is_contained(sides[each], side); });
    };
    if (isTaken(1) && isTaken(-1)) clashing.insert(code.begin(), code.end());
  }
  for (const auto [copy, own] : zip(copies, ties)) reconcile(*copy, own, clashing.contains(copy));
}

SmallVector<Pair> findTiedPairs(Function& copy) {
  return map_to_vector(Ties(copy).all, [](const Tie& each) { return each.pair; });
}

SmallPtrSet<FCmpInst*, 4> findThreeWayTests(Function& copy) {
  const auto leavesOutTie = [](const Test& test) {
    return !cutsStep(*test.comparison) && any_of(test.comparison->users(), [](const User* each) {
      const bool isJoined =
          match(each, m_LogicalOp()) && any_of(each->users(), IsaPred<BranchInst>);
      return isa<BranchInst>(each) || each->getType()->isFloatingPointTy() || isJoined;
    });
  };
  const auto isStrict = [](const Test& test) {
    return (test.comparison->getPredicate() & FCmpInst::FCMP_OEQ) == 0;
  };
  SmallPtrSet<FCmpInst*, 4> found;
  const Ties ties(copy);
  for (const Tie& tie : ties.all) {
    const auto tests = to_vector(make_filter_range(tie.tests, leavesOutTie));
    for (const Test& test : tests) {
      if (test.side != tests.front().side && isStrict(test) && isStrict(tests.front()))
        found.insert(test.comparison);
    }
  }
  return found;
}

}  // namespace revenant::transform
