#include "prepare/levels.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/clocks.hpp"
#include "prepare/cut_steps.hpp"
#include "prepare/orderings.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// Of two branches. A clock, which a loop adds to, only comes to rise with its end.
bool isPlainJoin(Instruction& step) {
  if (!isa<PHINode>(step) || step.getNumOperands() != 2) return false;
  return !sliceOf(dataOf(step), formulaOf).contains(&step);
}

int riseAtDepth(const Value* level, Value* number, unsigned depth) {
  constexpr unsigned kDeepest = 6;
  if (isSpelledAlike(level, number)) return 1;
  auto* step = dyn_cast<Instruction>(number);
  if (step == nullptr || depth == kDeepest) return 0;
  const auto of = [&](Value* each) { return riseAtDepth(level, each, depth + 1); };
  const APFloat* scale = nullptr;
  if (isa<UnaryOperator>(step) || (match(step, m_BinOp(m_Value(), m_APFloat(scale))) &&
                                   scale->isNegative() && termsOf(*step).empty()))
    return -of(step->getOperand(0));
  if (is_contained({Instruction::FMul, Instruction::FDiv}, step->getOpcode()))
    return withoutScale(step) == step
               ? 0
               : of(step->getOperand(0)) | (step->isCommutative() ? of(step->getOperand(1)) : 0);
  SmallVector<Value*> parts = isKink(*step) || isPlainJoin(*step) ? dataOf(*step) : termsOf(*step);
  if (parts.empty()) return 0;
  if (const int first = of(parts[0]); first != 0 || parts.size() == 1) return first;
  return step->getOpcode() == Instruction::FSub ? -of(parts[1]) : of(parts[1]);
}

bool isUsedIn(const Loop& loop, const Value& level) {
  return any_of(loop.blocks(), [&](const BasicBlock* block) {
    return any_of(*block, [&](const Instruction& step) {
      return step.getType()->isFloatingPointTy() && !isa<LoadInst>(step) &&
             any_of(step.operand_values(),
                    [&](const Value* each) { return isSpelledAlike(each, &level); });
    });
  });
}

// Otherwise one cell alone gives the result.
bool takesEveryCell(const Loop& loop) {
  return any_of(loop.blocks(), [&](BasicBlock* block) {
    return any_of(*block, [&](Instruction& step) {
      const auto isSum = [&](const Value* each) { return isVariable(each, loop); };
      return (isa<StoreInst>(step) && getLoadStoreType(&step)->isFloatingPointTy()) ||
             any_of(termsOf(step), isSum);
    });
  });
}

// The level itself, in `min(level, top)`.
Value* withoutCap(Value* number, const Loop& loop) {
  if (!isLargestOrLeast(*number) || isFixedIn(loop, number)) return number;
  const SmallVector<Value*> arms = dataOf(*cast<Instruction>(number));
  for (Value* arm : {arms[0], arms[1]}) {
    if (!isa<Constant>(arm) && isFixedIn(loop, arm)) return arm;
  }
  return number;
}

// Those with a margin come first. But `x >= z + h` also reads as one of h and 0, with x for a
// margin.
SmallVector<Edge> readingsOf(FCmpInst& comparison) {
  if (const Edge edge = edgeWithoutMargin(comparison); edge.offset.sign != 0) return {edge};
  const SmallVector<Edge> all = edgesOf(comparison);
  SmallVector<Edge> readings;
  for (const bool isOfConstant : {false, true}) {
    copy_if(reverse(all), std::back_inserter(readings), [&](const Edge& each) {
      return (isa<Constant>(each.a) || isa<Constant>(each.b)) == isOfConstant;
    });
  }
  return readings;
}

// The fixed number of the pair, and the other. In a table, either may be the level.
struct Candidates {
  Value *fixed = nullptr, *moving = nullptr;
  // The side of the pair on which the fixed one is the larger.
  int side = 0;
};

Candidates candidatesOf(Pair pair, const Loop& loop) {
  // As in `min(dz, level - z[k]) > 0`, which may be written with branches.
  const bool isJoin = isa<PHINode>(pair.first) && !isVariable(pair.first, loop);
  if (match(pair.second, m_AnyZeroFP()) && (isJoin || isLeast(*pair.first))) {
    for (Value* arm : dataOf(*cast<Instruction>(pair.first))) {
      const Pair own = Pair::of(isJoin ? withoutFloor(arm) : arm, pair.second);
      if (isJoin && match(own.second, m_AnyZeroFP()) && !Rest::at(own.first)) continue;
      if (const Candidates found = candidatesOf(own, loop); found.fixed != nullptr)
        return {found.fixed, found.moving, found.side * own.sign};
    }
  }
  int sign = 1;
  // A fraction of the cell is compared with 0 or 1.
  if (isa<Constant>(pair.second) && !isa<UnaryOperator>(pair.first)) {
    pair = Pair::of(withoutScale(pair.first), Constant::getNullValue(pair.first->getType()));
    sign = pair.sign;
    // As in `level - k * dz`.
    for (Value* term : isa<Constant>(pair.second) && !isFixedIn(loop, pair.first)
                           ? termsOf(*pair.first)
                           : SmallVector<Value*>()) {
      if (!isa<Constant>(term) && isFixedIn(loop, term)) return {term, pair.first, sign};
    }
  }
  for (const auto& [own, edge, side] :
       {std::tuple{pair.first, pair.second, sign}, {pair.second, pair.first, -sign}}) {
    Value* level = withoutCap(own, loop);
    if (!isa<Constant>(level) && isFixedIn(loop, level) && !isFixedIn(loop, edge))
      return {level, edge, side};
  }
  return {};
}

}  // namespace

int riseWith(const Value* level, Value* number) { return riseAtDepth(level, number, 0); }

int riseWith(const Value* level, const Pair& pair) {
  return std::clamp(riseWith(level, pair.first) - riseWith(level, pair.second), -1, 1);
}

bool isBoundOfClamp(const Value* number, const Pair& pair, const Loop& loop) {
  return any_of(std::array{std::pair{pair.first, pair.second}, std::pair{pair.second, pair.first}},
                [&](const auto& each) {
                  const auto [inner, bound] = each;
                  return isKink(*inner) && !isa<Constant>(bound) &&
                         isFixedIn(loop, number) == isFixedIn(loop, bound) &&
                         any_of(dataOf(*cast<Instruction>(inner)),
                                [&](const Value* arm) { return isSpelledAlike(arm, number); });
                });
}

SetVector<Value*> allTermsOf(Value* sum) {
  return sliceOf(sum, [](Instruction& step) {
    return withoutScale(&step) != &step ? SmallVector<Value*>{withoutScale(&step)} : termsOf(step);
  });
}

bool mayBeFound(const Value& source) {
  if (const auto* join = dyn_cast<PHINode>(&source))
    return !join->getType()->isPointerTy() ||
           !all_of(join->incoming_values(), IsaPred<CallBase, Constant>);
  if (const auto* call = dyn_cast<CallBase>(&source);
      call != nullptr && is_contained({Effect::Body, Effect::Foreign}, effectOf(*call).kind))
    return true;
  return isLibm(&source, "floor") ||
         (source.getType()->isIntegerTy() &&
          isa<LoadInst, CallBase, Argument, FPToSIInst, FPToUIInst, ExtractValueInst>(source));
}

const Loop* loopThatMoves(const Value* number, const Loop* loop) {
  while (loop != nullptr && isFixedIn(*loop, number)) loop = loop->getParentLoop();
  return loop;
}

bool isTable(Value* moving, const Loop& inner, const Loop* outer) {
  if (outer == nullptr || outer == &inner) return false;
  SmallVector<Value*> roots;
  for (Value* term : allTermsOf(moving)) {
    if (isa<LoadInst, CastInst>(term) && !isFixedIn(inner, term)) roots.push_back(term);
  }
  for (BasicBlock* block : outer->blocks()) {
    for (Instruction& step : *block) {
      const bool storesNumber =
          isa<StoreInst>(step) && getLoadStoreType(&step)->isFloatingPointTy();
      if (writes(step) && !storesNumber) return false;
      if (isa<ICmpInst>(step) &&
          any_of(*outer, [&](const Loop* each) { return each->contains(block); }))
        roots.push_back(&step);
    }
  }
  const auto sources = sliceOf(roots, [&](Instruction& step) {
    return outer->contains(&step) ? to_vector<6>(step.operand_values()) : SmallVector<Value*>();
  });
  return none_of(sources, [&](const Value* each) { return isVariable(each, *outer); });
}

Levels::Levels(Function& copy, const LoopInfo& loops, const Knots& knots) : loops_(loops) {
  for (const Loop* loop : loops.getLoopsInPreorder()) addCount(*loop, knots);
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    if (const Loop* loop = loops.getLoopFor(comparison->getParent())) addTest(*comparison, *loop);
  }
}

void Levels::addCount(const Loop& loop, const Knots& knots) {
  // A kernel's support starts at a knot too, and its pieces meet smoothly.
  const auto startsAtKnot = [&](const PHINode& variable) {
    return any_of(variable.blocks(), [&](const BasicBlock* from) {
      return !loop.contains(from) && knots.isKnot(variable.getIncomingValueForBlock(from));
    });
  };
  const ICmpInst* end = loop.getLatchCmpInst();
  if (end == nullptr || any_of(loop.getHeader()->phis(), startsAtKnot)) return;
  for (const Value* count : end->operand_values()) {
    if (!loop.isLoopInvariant(count)) continue;
    for (const Knots::Origin& origin : knots.originsOf(count)) {
      if (!isa<Constant>(origin.number)) counts_[&loop].push_back(origin);
    }
  }
}

void Levels::addTest(FCmpInst& comparison, const Loop& loop) {
  // The program's own test may have been merged with that of a `std::max`.
  const auto isUsers = [](const User* each) {
    return isa<BranchInst>(each) && isWatched(cast<BranchInst>(each)->getDebugLoc());
  };
  if (!isDecisiveOrdering(comparison) || cutsStep(comparison) ||
      !(mayTestBound(comparison) || any_of(comparison.users(), isUsers)))
    return;
  // Another search has added it.
  if (isSettled(comparison) && !comparison.getDebugLoc()) return;
  SmallPtrSet<const Value*, 2> seen;
  for (const Edge& edge : readingsOf(comparison)) {
    Value* margin = edge.offset.tolerance;
    const Pair pair = Pair::beyondClamp(edge.a, edge.b);
    const auto [level, moving, sign] = candidatesOf(pair, loop);
    if (level == nullptr || (margin != nullptr && !isFixedIn(loop, margin)) ||
        !seen.insert(level).second)
      continue;
    Test test{&comparison, edge.a, edge.b, level, {edge.side()}};
    if (margin != nullptr && !isa<Constant>(margin)) {
      // It may be a cell's width.
      const int plain = sideOfTie(comparison);
      test = {&comparison,
              comparison.getOperand(0),
              comparison.getOperand(1),
              level,
              {plain, plain != edge.side() ? margin : nullptr}};
    }
    test.side = test.side.times(sign * pair.sign);
    tests_[&loop].push_back(test);
    if (isa<LoadInst>(moving) && isTable(moving, loop, loopThatMoves(level, &loop)))
      tests_[&loop].push_back({&comparison, test.a, test.b, moving, test.side.times(-1)});
  }
}

std::optional<Side> Levels::sideOf(const Instruction& kink, const Pair& pair,
                                   function_ref<bool(const FCmpInst&)> isIdle) const {
  const Loop* loop = loops_.getLoopFor(kink.getParent());
  const auto* found = tests_.find(loop);
  if (found == tests_.end() || (isFixedIn(*loop, pair.first) && isFixedIn(*loop, pair.second)))
    return std::nullopt;
  for (const Test& test : found->second) {
    const int rise = riseWith(test.level, pair);
    if (rise != 0 && !isIdle(*test.comparison) && !isBoundOfClamp(test.level, pair, *loop))
      return test.side.times(rise);
  }
  return std::nullopt;
}

std::optional<Side> Levels::sideOfCount(const Instruction& kink, const Pair& pair) const {
  const Loop* loop = loops_.getLoopFor(kink.getParent());
  for (const Knots::Origin& count : counts_.lookup(loop)) {
    const int rise = riseWith(count.number, pair);
    if (rise != 0 && !(isFixedIn(*loop, pair.first) && isFixedIn(*loop, pair.second)))
      return Side{count.side * rise};
  }
  return std::nullopt;
}

SmallVector<SharedEdge> Levels::findClashes() const {
  SmallVector<SharedEdge> found;
  for (const auto& [loop, tests] : tests_) {
    for (const Test& test : tests) {
      // Both meet the tie, in neighbouring cells, so the later is enough.
      const auto clashes = [&](const Test& other) {
        return &other < &test && other.side.plain != test.side.plain &&
               isSpelledAlike(other.level, test.level) &&
               Pair::of(other.a, other.b).agreesWith(Pair::of(test.a, test.b)) == 0;
      };
      // A count that stops short of the cell above leaves no pass for that cell's slope.
      const auto stopsShort = [&](const Knots::Origin& count) {
        return count.side < 0 && test.side.plain > 0 && isSpelledAlike(count.number, test.level);
      };
      if ((any_of(tests, clashes) || any_of(counts_.lookup(loop), stopsShort)) &&
          !isSettled(*test.comparison) && isUsedIn(*loop, *test.level) && takesEveryCell(*loop))
        found.push_back({test.comparison, test.a, test.b});
    }
  }
  return found;
}

}  // namespace revenant::transform
