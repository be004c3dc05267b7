// A *knot* is the point of a table or a grid that is found for a number, by rounding, by a loop
// that only looks, or by one that takes whole steps towards it. That sends a tie to one side. A
// kink must then take the same side, and an ordering that takes the other tests for equality, as `x
// >= *lower_bound(...)` does.
#pragma once

#include "prepare/choices.hpp"
#include "prepare/weights.hpp"
#include "prepare/zero_tests.hpp"

namespace revenant::transform {

class Knots {
 public:
  // A number, and the side to which its tie with the knot has gone.
  struct Origin {
    Value* number;
    int side;
    // Null for a rounding.
    const Loop* loop = nullptr;
  };

  Knots(Function& copy, const LoopInfo& loops);

  // 1 if a tie has been taken as a larger first number is, -1 for the converse, and otherwise 0.
  // The pair is a number and its knot, or 0 or 1 and the *fraction* of the way to the next.
  [[nodiscard]] int sideOf(const Pair& pair, const Instruction& place) const;

  [[nodiscard]] bool isKnot(const Value* number) const { return origins_.contains(number); }
  [[nodiscard]] SmallVector<Origin, 2> originsOf(const Value* knot) const {
    return origins_.lookup(knot);
  }
  [[nodiscard]] ArrayRef<Origin> placed() const { return placed_; }

  [[nodiscard]] std::optional<ZeroTest> testOf(FCmpInst& ordering) const;
  // Where two loops send a tie to both sides, as those of `equal_range` do, the number is a key.
  void markRanges() const;

 private:
  struct Look : Origin {
    FCmpInst* comparison;
    Value* entry;
  };

  void addRounding(Instruction& step);
  void addLook(FCmpInst& comparison, const Loop& loop);
  void addWholeSteps(FCmpInst& comparison, const Loop& loop);
  void addCopies(ArrayRef<Value*> knots, ArrayRef<Origin> origins, bool throughHeaders);
  void spread(SetVector<Value*> knots, ArrayRef<Origin> origins);
  [[nodiscard]] int sideAt(const Value* number, const Value* knot, const Instruction& place) const;
  [[nodiscard]] int sideOfFraction(Value* fraction, const Instruction& place) const;

  const LoopInfo& loops_;
  SmallVector<Look> looks_;
  SmallVector<Origin> placed_;
  DenseMap<const Value*, SmallVector<Origin, 2>> origins_;
  Weights weights_;
};

}  // namespace revenant::transform
