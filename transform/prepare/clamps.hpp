// A *row* is the clamps of one level to one cell after another, as in `sum += clamp((level - z[k])
// / dz, 0, 1)`. On an edge one cell must have the slope, whether the loop reaches both or only one.
// So the first clamp that meets the edge takes it, and later kinks of the level keep to that side.
#pragma once

#include "prepare/choices.hpp"
#include "prepare/kink.hpp"
#include "prepare/shared_edges.hpp"

namespace revenant::transform {

// A kink of another's result, less an edge perhaps.
struct Clamp {
  Instruction *outer, *inner;
  // The outer one's.
  Value* bound;

  static std::optional<Clamp> at(Value& number);
};

class Rows {
 public:
  Rows(Function& copy, const DominatorTree& dominators, const LoopInfo& loops);

  // Branches on a clamp's result that disagree are a shortcut.
  [[nodiscard]] ArrayRef<SharedEdge> clashes() const { return clashes_; }

  // Whether the test only keeps a clamp from being reached. Which cell is the first then settles
  // it.
  [[nodiscard]] bool needsNoSide(const Kink& kink, const FCmpInst& test) const;
  // A branch has given this kink its side, and its row must follow.
  void follow(const Kink& kink, const Pair& pair, Side side);
  // False unless the kinks are of a row's level. They then take their side in `emit`.
  bool claim(ArrayRef<Kink> kinks, const Pair& pair);
  void emit();

 private:
  struct Row {
    Value* level;
    // The loop of the cells, and the one that moves the level. Either may be null.
    const Loop *cells, *scope;
    // Whether that loop is known to be the cells'.
    bool isSure;
    // The kinks of its clamps that give the level its slope at a tie, and those that do not.
    int closedEnds = 0, openEnds = 0;
    // The level's, if it is known before any tie.
    std::optional<Side> side{};
    AllocaInst* taken = nullptr;
  };

  // Of a clamp.
  struct Part {
    std::size_t row;
    std::array<Value*, 2> bounds;
  };

  struct Member {
    Kink kink;
    std::size_t row;
    int rise, sideIfFirst;
  };

  bool addIfInRow(const Clamp& clamp, const Loop& loop);
  void add(const Clamp& clamp, const Row& row);
  void addTestsOf(const Clamp& clamp, Row& row, Value* otherBound);
  AllocaInst* slotOf(Row& row);

  Function& copy_;
  const DominatorTree& dominators_;
  std::vector<Row> rows_;
  DenseMap<const Instruction*, Part> parts_;
  std::vector<Member> members_;
  SmallVector<SharedEdge> clashes_;
};

}  // namespace revenant::transform
