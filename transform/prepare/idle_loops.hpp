// A size of unknown form, or the change in an energy, may have no slope at zero to be judged by.
// A loop that tests one is *idle* if that size has vanished, or is what an earlier solve has
// left, at every test of the run. It is then refused if the size may depend on the inputs
// (runtime/task/idle_loops.hpp).
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markIdleLoops(Function& copy);

// A test that does neither says nothing.
CallInst& markIdleness(IRBuilderBase& builder, Value* size, Value* hasVanished, Value* moves);

}  // namespace revenant::transform
