#include "prepare/levels.hpp"

#include "prepare/bands.hpp"
#include "prepare/bound_tests.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// What a sum is made of, within a loop.
struct Terms {
  Terms(Value* sum, const Loop& loop) {
    const auto terms = sliceOf(sum, [&](Instruction& step) {
      if (!loop.contains(&step)) return SmallVector<Value*>();
      return withoutScale(&step) != &step ? SmallVector<Value*>{withoutScale(&step)}
                                          : termsOf(step);
    });
    hasFixed =
        any_of(terms, [&](Value* each) { return !isa<Constant>(each) && isFixedIn(loop, each); });
    varies = !isFixedIn(loop, sum);
  }

  bool hasFixed, varies;
};

bool isKink(const Value* step) {
  const auto* choice = dyn_cast<SelectInst>(step);
  const auto* test = choice != nullptr ? dyn_cast<FCmpInst>(choice->getCondition()) : nullptr;
  return isLargestOrLeast(*step) || (test != nullptr && isContinuous(*choice, *test));
}

// The inner kink, or null. A box that holds each of an array's numbers is left out.
const Instruction* findClampOfLevel(Instruction& outer, const Loop& loop) {
  const SmallVector<Value*> arms = dataOf(outer);
  for (auto [held, bound] : {std::pair{arms[0], arms[1]}, {arms[1], arms[0]}}) {
    match(withoutScale(held), m_FSub(m_Value(held), m_Value(bound)));
    if (!isLargestOrLeast(*held)) continue;
    const SmallVector<Value*> inner = dataOf(*cast<Instruction>(held));
    const Terms a(inner[0], loop);
    const Terms b(inner[1], loop);
    const bool isFraction = (a.hasFixed && a.varies) || (b.hasFixed && b.varies);
    const bool isLayer =
        (a.hasFixed || b.hasFixed) && (a.varies || b.varies) && !isFixedIn(loop, bound);
    if (isFraction || isLayer) return cast<Instruction>(held);
  }
  return nullptr;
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

Levels::Levels(Function& copy, const LoopInfo& loops) : loops_(loops) {
  for (Instruction& step : instructions(copy)) {
    const Loop* loop = loops.getLoopFor(step.getParent());
    if (loop == nullptr) continue;
    if (auto* comparison = dyn_cast<FCmpInst>(&step)) addTest(*comparison, *loop);
    if (!step.getType()->isFloatingPointTy() || !isKink(&step)) continue;
    if (const Instruction* inner = findClampOfLevel(step, *loop)) clamps_.insert({&step, inner});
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

void Levels::markClashes() const {
  for (const auto& [loop, tests] : tests_) {
    for (const Test& test : tests) {
      const auto clashes = [&](const Test& other) {
        return other.side != test.side && isSpelledAlike(other.level, test.level) &&
               other.pair.agreesWith(test.pair) == 0;
      };
      if (none_of(tests, clashes) || !isUsedIn(*loop, *test.level) || !takesEveryCell(*loop))
        continue;
      IRBuilder<> builder(test.comparison);
      Value* a = test.comparison->getOperand(0);
      Value* b = test.comparison->getOperand(1);
      markShortcut(builder, builder.CreateFSub(a, b), builder.CreateFCmpOEQ(a, b),
                   ShortcutKind::SharedEdge);
    }
  }
}

}  // namespace revenant::transform
