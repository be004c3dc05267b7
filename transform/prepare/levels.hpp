// A *level* is a number that a loop compares with the edges of one cell after another, as where
// layers are summed down to a depth. On an edge, the cells on both sides must agree which holds it.
#pragma once

#include "prepare/choices.hpp"
#include "prepare/kink.hpp"
#include "prepare/knots.hpp"
#include "prepare/shared_edges.hpp"

namespace revenant::transform {

// 1 if the number rises with the level, -1 if it falls, and otherwise 0.
int riseWith(const Value* level, Value* number);
// The same for the pair's first number less its second.
int riseWith(const Value* level, const Pair& pair);

// As `low` is for the pair of `max(x, low)` and `high`, which turns on x alone.
bool isBoundOfClamp(const Value* number, const Pair& pair, const Loop& loop);

// Its terms, with their own in turn.
SetVector<Value*> allTermsOf(Value* sum);
// As an index, an entry or an edge that was looked for is.
bool mayBeFound(const Value& source);
// The first loop around `loop`, if any, in which the number changes.
const Loop* loopThatMoves(const Value* number, const Loop* loop);
// Whether each pass of the outer loop takes the inner ones through the same terms of `moving`.
// Every level then meets every cell, whichever of the loops is the cells'.
bool isTable(Value* moving, const Loop& inner, const Loop* outer);

// The branches on levels, and the counts of cells that were found for them.
class Levels {
 public:
  Levels(Function& copy, const LoopInfo& loops, const Knots& knots);

  // The side that they give to a kink of that pair, if they have a say.
  [[nodiscard]] std::optional<Side> sideOf(const Instruction& kink, const Pair& pair,
                                           function_ref<bool(const FCmpInst&)> isIdle) const;

  // That of the count, for a kink that has no other.
  [[nodiscard]] std::optional<Side> sideOfCount(const Instruction& kink, const Pair& pair) const;

  // Branches that disagree are a shortcut.
  [[nodiscard]] SmallVector<SharedEdge> findClashes() const;

 private:
  struct Test {
    FCmpInst* comparison;
    // What it compares, without a margin.
    Value *a, *b;
    Value* level;
    // 1 if the level counts as the larger at a tie, and otherwise -1.
    Side side;
  };

  void addTest(FCmpInst& comparison, const Loop& loop);
  void addCount(const Loop& loop, const Knots& knots);

  const LoopInfo& loops_;
  MapVector<const Loop*, SmallVector<Test>> tests_;
  DenseMap<const Loop*, SmallVector<Knots::Origin, 2>> counts_;
};

}  // namespace revenant::transform
