// A comparison of a size with a bound, and a branch that it steers.
#pragma once

#include "prepare/flags.hpp"

namespace revenant::transform {

// What stands for a relative bound that has vanished with its measure.
inline constexpr double kUnitOfZero = 1e-9;

// A small size is favoured.
struct BoundTest : Steered {
  FCmpInst* comparison;
  Value *size, *bound;
  bool holdsIfSmall;

  Value* emitIsSmall(IRBuilderBase& builder) const {
    return holdsIfSmall ? comparison : builder.CreateNot(comparison);
  }

  // Whether a small size keeps the loop from beginning.
  [[nodiscard]] bool guards(const Loop& loop, const DominatorTree& dominators,
                            const LoopInfo& loops) const;
};

// libstdc++'s and Revenant's own tests are left out, and so are Eigen's outside its iterative
// solvers, special functions and `isApprox`.
bool isWatched(const DILocation* line);
// libstdc++'s comparisons and classes of numbers only answer, and it is their caller that acts.
const DILocation* askerOf(const DILocation* line);

// Either operand may be the size.
SmallVector<BoundTest> findBoundTests(Function& copy, const DominatorTree& dominators);
bool mayTestBound(const FCmpInst& comparison);
// One that has been hoisted has none of its own.
DebugLoc lineOf(const Instruction& step);

// The same condition, which a test of `size <= bound` then seems to steer towards `favoured`. That
// test decides nothing, but is found as one that does.
Value* emitIdleTest(IRBuilderBase& builder, Value* size, Value* bound, Constant* favoured,
                    Value* condition);

// The bound without its large factors, such as the norm of a right side.
Value* emitTolerance(IRBuilderBase& builder, Value* bound, unsigned depth = 0);

// Whether it is small enough to be one. A larger bound may be one of the problem's own numbers.
Value* emitIsTolerance(IRBuilderBase& builder, Value* tolerance);
// Nothing unless the number is a constant.
std::optional<bool> isAtMost(const Value& number, double limit);

// Other searches for shortcuts pass over one that is settled.
void settle(FCmpInst& comparison);
bool isSettled(const FCmpInst& comparison);

}  // namespace revenant::transform
