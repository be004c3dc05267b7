// Where its members cannot take turns (openmp_turns.hpp), a region is differentiated with a team of
// one. That is a run which OpenMP allows, unless the region counts on others to do their parts.
// These read code that has not been simplified.
#pragma once

#include "ir.hpp"
#include "prepare/call_targets.hpp"

namespace revenant::transform {

// A function's work-sharing constructs. Any thread may be given all of that work.
class SharedWork {
 public:
  explicit SharedWork(Function& function);

  [[nodiscard]] bool has(const Instruction* instruction) const;

 private:
  DominatorTree dominators_;
  SmallVector<CallBase*> ends_;
};

// Or its region. That polls, stores its size and fills slots, but all within the team that it gets.
bool isEigensProduct(const Function& function);

// Outside work-sharing constructs, it acts on its thread's number with no regard to the team's
// size; or it has no such construct, and never asks that size; or it fills a slot for each member.
bool countsOnItsTeam(Function& region, const CallTargets& targets);

// It leaves the size of its team where other regions may use it.
bool tellsItsSize(Function& region);

}  // namespace revenant::transform
