// A thread that runs a library's code cannot report what it uses, as a stray does. It is taken to
// use all that it can reach, wherever the copies synchronise.
#pragma once

#include "ir.hpp"
#include "prepare/call_targets.hpp"

namespace revenant::transform {

// Whether it may give a pointer to code without twins, other than C's and C++'s.
bool callsLibrary(Function& function, const CallTargets& targets,
                  const DenseSet<const Function*>& passive);

// `starts` are those of the program's own threads that call a library.
void exposeToLibraryThreads(ArrayRef<Function*> copies, ArrayRef<Function*> starts);

}  // namespace revenant::transform
