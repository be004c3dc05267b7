// Notices the MPI calls of code that has no twins, in any module.
#pragma once

#include <absl/functional/function_ref.h>

namespace revenant::detail::mpi {

// Runs `code`. True if, on this thread, it has moved data on a communicator of several ranks.
bool communicates(absl::FunctionRef<void()> code);
// Within such a call, in a program that has MPI.
bool isWatching();

}  // namespace revenant::detail::mpi
