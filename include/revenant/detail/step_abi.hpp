// What twins call for the root of an error that scales an adaptive step, and for a factor of a
// quotient that is near 0 / 0. Not for users.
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

// The same. `error` is the factor's relative rounding.
extern "C" [[gnu::visibility("default")]] double revenant_shake(TaskState* task, const Site* site,
                                                                double error,
                                                                double adjoint) noexcept;
extern "C" [[gnu::visibility("default")]] void revenant_judge_cancellation(
    TaskState* task, const Site* site, double error, double slope, double number) noexcept;

}  // namespace revenant::detail
