// Finds the tests that end an iteration once a measure is small, or keep it from beginning.
#pragma once

#include "prepare/bound_tests.hpp"
#include "prepare/measures.hpp"

namespace revenant::transform {

struct LoopEnd : BoundTest {
  Measure measure;
  // Whether the measure goes over an array, in a loop of its own.
  bool isOfArray;
  // Whether it is a term of a sum.
  bool isOfSeries;
};

struct Iteration {
  Loop* loop;
  SmallVector<LoopEnd, 1> exits, guards;
};

SmallVector<Iteration, 0> findIterations(Function& copy, const DominatorTree& dominators,
                                         const LoopInfo& loops);

}  // namespace revenant::transform
