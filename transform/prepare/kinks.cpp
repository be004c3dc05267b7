#include "prepare/kinks.hpp"

#include "bitcode/embedded.hpp"
#include "prepare/choices.hpp"
#include "prepare/drives.hpp"
#include "prepare/knots.hpp"
#include "prepare/levels.hpp"
#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A *side* is 1 where a pair's first number is the larger, -1 where its second is, and 0 for the
// mean of the two.
struct Kink {
  Instruction* step;
  // Where it takes its first arm, and what it does of itself at a tie.
  int firstSide, side;
};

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
  std::pair<Tie&, int> find(Value* a, Value* b) {
    // A function has few of one kind near each other, and may have thousands in all.
    constexpr std::size_t kMostTried = 256;
    const Pair pair = Pair::of(a, b);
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
    const auto [tie, above] = find(comparison.getOperand(0), comparison.getOperand(1));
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

// A side may be known only to the run.
using SideOf = function_ref<Value*(IRBuilderBase&, const Kink&)>;

void takeSide(const Kink& kink, SideOf sideOf) {
  Instruction& step = *kink.step;
  IRBuilder<> builder(step.getNextNode());
  builder.SetCurrentDebugLocation(step.getDebugLoc());
  const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
  const unsigned first = isa<SelectInst>(step) ? 1 : 0;
  Value* x = step.getOperand(first);
  Value* y = isLibm(&step, "fabs") ? builder.CreateFNeg(x) : step.getOperand(first + 1);
  Value* isTie = builder.CreateFCmpOEQ(x, y);
  Value* lean = builder.CreateFMul(sideOf(builder, kink), number(0.5 * kink.firstSide));
  Value* p = builder.CreateFAdd(number(0.5), lean);
  Value* q = isLibm(&step, "fdim") ? builder.CreateFNeg(p) : builder.CreateFSub(number(0.5), lean);
  replaceSlope(builder, step, isTie, {p, x, q, y});
}

void takeSide(const Tie& tie, int side) {
  for (const Kink& kink : tie.kinks) {
    if (kink.side == side) continue;
    takeSide(kink, [&](IRBuilderBase& builder, const Kink&) {
      return ConstantFP::get(builder.getDoubleTy(), side);
    });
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
           1);
  for (const Kink& kink : tie.kinks) {
    if (kink.side != 0) continue;
    takeSide(kink, [](IRBuilderBase& builder, const Kink& size) {
      Value* x = size.step->getOperand(0);
      const Pair own = Pair::of(x, Constant::getNullValue(x->getType()));
      return match(own.second, m_AnyZeroFP()) ? emitSign(builder, own.first)
                                              : ConstantFP::get(builder.getDoubleTy(), 1);
    });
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

// That of a knot, a level or the tie's own branches. Nothing if none of them has a say.
std::optional<int> sideGivenTo(const Tie& tie, const Knots& knots, const Levels& levels) {
  if (tie.kinks.empty()) return std::nullopt;
  if (!tie.tests.empty())
    return agree(tie.tests) ? tie.tests.front().side : (markSignProducts(tie) ? 1 : 0);
  const Instruction& kink = *tie.kinks.front().step;
  const int side = knots.sideOf(tie.pair, kink);
  return side != 0 ? side : levels.sideOf(kink, tie.pair);
}

void reconcile(Function& copy, const Ties& ties, bool clashAtZero) {
  if (ties.all.empty()) return;
  const LoopInfo loops{DominatorTree(copy)};
  const Knots knots(copy, loops);
  const Levels levels(copy, loops);
  // Before any kink is rewritten.
  const auto sides =
      map_to_vector(ties.all, [&](const Tie& each) { return sideGivenTo(each, knots, levels); });
  for (const auto [tie, side] : zip(ties.all, sides)) {
    if (tie.kinks.empty()) continue;
    if (side) {
      takeSide(tie, *side);
    } else if (!tie.signCopies.empty()) {
      followSigns(tie);
    } else if (!agree(tie.kinks) || (clashAtZero && isFreeAtZero(tie))) {
      takeSide(tie, 0);
    }
  }
}

}  // namespace

void replaceSlope(IRBuilderBase& builder, Instruction& step, Value* isTie,
                  std::array<Value*, 4> pxqy) {
  const SmallVector<Use*> uses(make_pointer_range(step.uses()));
  SmallVector<Value*> arguments{emitConstant(builder, &step)};
  for (Value* each : pxqy) arguments.push_back(builder.CreateFPCast(each, builder.getDoubleTy()));
  Value* atTie =
      builder.CreateFPCast(callSupport(builder, "revenant_mark_linear", arguments), step.getType());
  Value* result = builder.CreateSelect(isTie, atTie, &step);
  for (Use* use : uses) use->set(result);
}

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
    return any_of(test.comparison->users(), [](const User* each) {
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
