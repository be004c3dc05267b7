// What a condition steers within its function, perhaps by flags or with other conditions.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

struct Flag {
  Value* value;
  // What the condition tends to make it.
  APInt favoured;
  // Whether one that is kept in a loop needs the condition each time, and not just once.
  bool isNeeded;
  // It has not yet passed a phi.
  bool isFresh = false;
  // It has been added to something.
  bool isCount = false;
};

struct Steered {
  // Or a switch, as where scopes with destructors end.
  Instruction* branch;
  BasicBlock *favoured, *other;
  // As the flag is.
  bool isNeeded, isByCount;

  // At once, or by one more test that the other side does not reach.
  [[nodiscard]] bool leaves(const Loop& loop) const;
  // Whether only one of its sides comes to that step.
  [[nodiscard]] bool maySkip(const Instruction& step, const DominatorTree& dominators) const {
    return dominators.dominates({branch->getParent(), favoured}, step.getParent()) ||
           dominators.dominates({branch->getParent(), other}, step.getParent());
  }
};

struct Consequences {
  // The condition is the first.
  SmallVector<Flag> flags;
  SmallVector<Steered> branches;
};

// Of the condition's having that value.
Consequences consequencesOf(Value& condition, bool value, const DominatorTree& dominators);

inline SmallVector<Steered> branchesOn(Value& condition, bool value,
                                       const DominatorTree& dominators) {
  return consequencesOf(condition, value, dominators).branches;
}

}  // namespace revenant::transform
