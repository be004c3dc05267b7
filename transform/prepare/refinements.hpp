// Finds the tests by which a quadrature or an integrator halves its interval, where two estimates
// differ by more than a tolerance.
#pragma once

#include "prepare/step_control.hpp"

namespace revenant::transform {

SmallVector<StepTest> findRefinements(Function& copy);

}  // namespace revenant::transform
