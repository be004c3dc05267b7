// The threads that code without twins has started. The runtime defines pthread_create and
// thrd_create, and passes each call on.
#pragma once

#include <vector>

#include "exposure/search.hpp"

namespace revenant::detail {

// False under a sanitizer, or when the runtime is loaded into a running process.
bool seesThreadsStart();
bool anyLibraryThreadRuns();
// Apart from the one that asks.
std::vector<LibraryThread> listLibraryThreads();

}  // namespace revenant::detail
