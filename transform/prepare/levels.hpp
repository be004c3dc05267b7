// A *level* is a number that a loop compares with the edges of one cell after another, as where
// layers are summed down to a depth. On an edge, the cells on both sides must agree which holds it.
#pragma once

#include "prepare/choices.hpp"
#include "prepare/shared_edges.hpp"

namespace revenant::transform {

bool isClamp(Value& number);

class Levels {
 public:
  Levels(Function& copy, const LoopInfo& loops);

  // The side that a kink of that pair must take: the branches', or else the mean for a clamp, as in
  // `clamp((level - z[k]) / dz, 0, 1)`. Nothing for other kinks.
  [[nodiscard]] std::optional<int> sideOf(const Instruction& kink, const Pair& pair) const;

  // Branches that disagree are a shortcut.
  [[nodiscard]] SmallVector<SharedEdge> findClashes() const;

 private:
  struct Test {
    FCmpInst* comparison;
    Pair pair;
    Value* level;
    // 1 if the level counts as the larger at a tie, and otherwise -1.
    int side;
  };

  void addTest(FCmpInst& comparison, const Loop& loop);

  const LoopInfo& loops_;
  MapVector<const Loop*, SmallVector<Test>> tests_;
  SmallPtrSet<const Instruction*, 4> clamps_;
};

}  // namespace revenant::transform
