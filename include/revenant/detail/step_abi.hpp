// What twins call for the numbers whose adjoints some sweeps change. Not for users.
#pragma once

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

#pragma GCC visibility push(default)
extern "C" {

// For the root of an error that scales an adaptive step. Those that are given an adjoint return the
// one that it is to have.
double revenant_reverse_step_size(TaskState* task, const Site* site, double root,
                                  double adjoint) noexcept;
void revenant_tangent_step_size(TaskState* task, const Site* site, double root, double slope,
                                double number) noexcept;

// For a side of a quotient that is near 0 / 0. `error` is its relative rounding.
double revenant_shake(TaskState* task, const Site* site, double error, double adjoint) noexcept;
void revenant_judge_cancellation(TaskState* task, const Site* site, double error, double slope,
                                 double number) noexcept;

// For a component of a distance of zero.
double revenant_drop_if_huge(TaskState* task, const Site* site, double adjoint,
                             bool isFloat) noexcept;
}
#pragma GCC visibility pop

}  // namespace revenant::detail
