// What twins call for the root of an error that scales an adaptive step. Not for users.
#pragma once

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

// Returns the adjoint that it is to have.
extern "C" [[gnu::visibility("default")]] double revenant_reverse_step_size(
    TaskState* task, const Site* site, double root, double adjoint) noexcept;
extern "C" [[gnu::visibility("default")]] void revenant_tangent_step_size(TaskState* task,
                                                                          const Site* site,
                                                                          double root,
                                                                          double slope) noexcept;

}  // namespace revenant::detail
