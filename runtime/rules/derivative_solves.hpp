// The solves that give a linear solve its derivatives, and the checks of the user's functions.
#pragma once

#include <span>
#include <vector>

#include "revenant/detail/linear_system.h"

namespace revenant::detail {

// The matrix times a fixed, random vector.
std::vector<double> fingerprintOf(const revenant_detail_system& system);

// Their right sides are finite. Each throws if the solution cannot be believed.
void solveForAdjoint(const revenant_detail_system& system, std::span<const double> fingerprint,
                     std::span<const double> right, double* solution);
void solveForTangent(const revenant_detail_system& system, std::span<const double> right,
                     double* solution);

}  // namespace revenant::detail
