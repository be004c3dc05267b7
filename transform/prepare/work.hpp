// *Work* is what may come to change a number of the program's. Messages and tallies are none.
#pragma once

#include "prepare/flags.hpp"

namespace revenant::transform {

// In the standard strings or streams.
bool isInText(const DILocation* line);
bool isWork(const Instruction& step);
// The work of storing an integer or a pointer.
bool keepsChoice(const Instruction& step);
// As an exchange of rows does, or the rest of a condition.
bool onlyMoves(const Instruction& step);

// Or chooses a number, or is returned.
bool decidesWork(Value& test, const DominatorTree& dominators);

// The steps that a branch decides, but for those of handlers.
struct Sides {
  explicit Sides(const Steered& steered);

  // The rest are the favoured side's, and the phis where they join.
  SmallVector<const Instruction*> other, rest;
  // False if it can only throw or abort.
  bool otherReturns = false;
};

}  // namespace revenant::transform
