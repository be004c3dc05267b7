#include "prepare/levels.hpp"

#include "prepare/bands.hpp"
#include "prepare/bound_tests.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// Its terms, with their own in turn.
SetVector<Value*> allTermsOf(Value* sum) {
  return sliceOf(sum, [](Instruction& step) {
    return withoutScale(&step) != &step ? SmallVector<Value*>{withoutScale(&step)} : termsOf(step);
  });
}

bool isKink(const Value* step) {
  const auto* choice = dyn_cast<SelectInst>(step);
  const auto* test = choice != nullptr ? dyn_cast<FCmpInst>(choice->getCondition()) : nullptr;
  return isLargestOrLeast(*step) || (test != nullptr && isContinuous(*choice, *test));
}

// A kink of another's result, less an edge perhaps.
struct Clamp {
  Instruction *outer, *inner;
  // The outer one's.
  Value* bound;

  static std::optional<Clamp> at(Instruction& outer) {
    if (!outer.getType()->isFloatingPointTy() || !isKink(&outer)) return std::nullopt;
    const SmallVector<Value*> arms = dataOf(outer);
    for (auto [held, bound] : {std::pair{arms[0], arms[1]}, {arms[1], arms[0]}}) {
      if (Operator::getOpcode(withoutScale(held)) == Instruction::FSub)
        match(withoutScale(held), m_FSub(m_Value(held), m_Value(bound)));
      if (isLargestOrLeast(*held)) return Clamp{&outer, cast<Instruction>(held), bound};
    }
    return std::nullopt;
  }

  // Its cell has then been found, and is not one of a row that is gone through.
  [[nodiscard]] bool isOfChosenCell(const Loop* loop) const {
    const auto isOutside = [&](const Value* each) {
      return loop != nullptr && loop->isLoopInvariant(each);
    };
    const auto sources = sliceOf(inner, [&](Instruction& step) {
      return isa<PHINode>(step) || isOutside(&step) ? SmallVector<Value*>() : dataOf(step);
    });
    return any_of(sources, [&](const Value* each) {
      const bool isCount = loop != nullptr && isVariable(each, *loop);
      const bool isIndex =
          each->getType()->isIntegerTy() &&
          isa<LoadInst, CallBase, Argument, PHINode, FPToSIInst, FPToUIInst, ExtractValueInst>(
              each);
      return (isIndex || isLibm(each, "floor")) && !isCount && !isOutside(each);
    });
  }

  // A box that holds each of an array's numbers has none.
  [[nodiscard]] bool hasLevelIn(const Loop& loop) const {
    const auto varies = [&](Value* each) { return !isFixedIn(loop, each); };
    const auto hasFixedTerm = [&](Value* sum) {
      return any_of(allTermsOf(sum),
                    [&](Value* each) { return !isa<Constant>(each) && !varies(each); });
    };
    SmallVector<Value*> arms = dataOf(*inner);
    arms.truncate(2);
    return any_of(arms, [&](Value* each) { return varies(each) && hasFixedTerm(each); }) ||
           (varies(bound) && any_of(arms, varies) && any_of(arms, hasFixedTerm));
  }

  // Where the loop has been unrolled: what an edge is taken from, between constants.
  [[nodiscard]] Value* likelyLevel() const {
    const SmallVector<Value*> arms = dataOf(*inner);
    if (!isa<Constant>(arms[0]) && !isa<Constant>(arms[1])) return nullptr;
    Value* held = withoutScale(arms[isa<Constant>(arms[0]) ? 1 : 0]);
    return Pair::of(held, Constant::getNullValue(held->getType())).first;
  }
};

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

// With the side of the pair on which the level is the larger. Null if it has none.
std::pair<Value*, int> levelOf(Pair pair, const Loop& loop) {
  int sign = 1;
  // A fraction of the cell is compared with 0 or 1.
  if (isa<Constant>(pair.second) && !isa<UnaryOperator>(pair.first)) {
    pair = Pair::of(withoutScale(pair.first), Constant::getNullValue(pair.first->getType()));
    sign = pair.sign;
  }
  for (const auto& [own, edge, side] :
       {std::tuple{pair.first, pair.second, sign}, {pair.second, pair.first, -sign}}) {
    Value* level = withoutCap(own, loop);
    if (!isa<Constant>(level) && isFixedIn(loop, level) && !isFixedIn(loop, edge))
      return {level, side};
  }
  return {};
}

}  // namespace

bool isClamp(Value& number) {
  return isa<Instruction>(number) && Clamp::at(cast<Instruction>(number));
}

Levels::Levels(Function& copy, const LoopInfo& loops) : loops_(loops) {
  DenseMap<Value*, Clamp> firstOfLevel;
  const auto add = [&](const Clamp& each) { clamps_.insert({each.outer, each.inner}); };
  for (Instruction& step : instructions(copy)) {
    const Loop* loop = loops.getLoopFor(step.getParent());
    if (auto* comparison = dyn_cast<FCmpInst>(&step); comparison != nullptr && loop != nullptr)
      addTest(*comparison, *loop);
    const std::optional<Clamp> clamp = Clamp::at(step);
    if (!clamp || clamp->isOfChosenCell(loop)) continue;
    if (loop != nullptr && clamp->hasLevelIn(*loop)) add(*clamp);
    Value* level = clamp->likelyLevel();
    if (level == nullptr) continue;
    if (const auto [first, isNew] = firstOfLevel.try_emplace(level, *clamp); !isNew) {
      add(first->second);
      add(*clamp);
    }
  }
}

void Levels::addTest(FCmpInst& comparison, const Loop& loop) {
  if (!isDecisiveOrdering(comparison) || isSettled(comparison) || !mayTestBound(comparison)) return;
  const Pair pair = Pair::of(comparison.getOperand(0), comparison.getOperand(1));
  if (const auto [level, side] = levelOf(pair, loop); level != nullptr)
    tests_[&loop].push_back({&comparison, pair, level, side * pair.sign * sideOfTie(comparison)});
}

std::optional<int> Levels::sideOf(const Instruction& kink, const Pair& pair) const {
  const Loop* loop = loops_.getLoopFor(kink.getParent());
  if (const auto* found = tests_.find(loop); found != tests_.end()) {
    const auto [level, side] = levelOf(pair, *loop);
    for (const Test& test : found->second) {
      if (level != nullptr && isSpelledAlike(test.level, level)) return side * test.side;
    }
  }
  return clamps_.contains(&kink) ? std::optional(0) : std::nullopt;
}

SmallVector<SharedEdge> Levels::findClashes() const {
  SmallVector<SharedEdge> found;
  for (const auto& [loop, tests] : tests_) {
    for (const Test& test : tests) {
      // Both meet the tie, in neighbouring cells, so the later is enough.
      const auto clashes = [&](const Test& other) {
        return &other < &test && other.side != test.side &&
               isSpelledAlike(other.level, test.level) && other.pair.agreesWith(test.pair) == 0;
      };
      if (any_of(tests, clashes) && isUsedIn(*loop, *test.level) && takesEveryCell(*loop))
        found.push_back(
            {test.comparison, test.comparison->getOperand(0), test.comparison->getOperand(1)});
    }
  }
  return found;
}

}  // namespace revenant::transform
