// A comparison of a size with a bound, and a branch that it steers.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// A larger bound may be one of the problem's own numbers.
inline constexpr double kLargestTolerance = 1.1e-3;
// What stands for a relative bound that has vanished with its measure.
inline constexpr double kUnitOfZero = 1e-9;

struct Steered {
  // Or a switch, as where scopes with destructors end.
  Instruction* branch;
  BasicBlock *favoured, *other;
  // Whether a flag that is kept in a loop needs the condition each time, and not just once.
  bool isNeeded;

  [[nodiscard]] bool leaves(const Loop& loop) const {
    return !loop.contains(favoured) && loop.contains(other);
  }
};

// Where the condition's having that value leads, perhaps by flags or with other conditions.
SmallVector<Steered> branchesOn(Value& condition, bool value, const DominatorTree& dominators);

// A small size is favoured.
struct BoundTest : Steered {
  FCmpInst* comparison;
  Value *size, *bound;
  bool holdsIfSmall;

  // Whether a small size keeps the loop from beginning.
  [[nodiscard]] bool guards(const Loop& loop, const DominatorTree& dominators,
                            const LoopInfo& loops) const;
};

// Either operand may be the size. libstdc++'s and Revenant's own are left out, and so are
// Eigen's outside its iterative solvers, special functions and `isApprox`.
SmallVector<BoundTest> findBoundTests(Function& copy, const DominatorTree& dominators);
bool mayTestBound(const FCmpInst& comparison);
// One that has been hoisted has none of its own.
DebugLoc lineOf(const FCmpInst& comparison);

// The same condition, which a test of `size <= bound` then seems to steer towards `favoured`. That
// test decides nothing, but is found as one that does.
Value* emitIdleTest(IRBuilderBase& builder, Value* size, Value* bound, Constant* favoured,
                    Value* condition);

// The bound without its large factors, such as the norm of a right side.
Value* emitTolerance(IRBuilderBase& builder, Value* bound, unsigned depth = 0);

// Other searches for shortcuts pass over one that is settled.
void settle(FCmpInst& comparison);
bool isSettled(const FCmpInst& comparison);

}  // namespace revenant::transform
