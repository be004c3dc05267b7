// Eigen's iterations build rotations by cases, and from ratios of tiny numbers. Their values are
// sound. But a case for an exact zero drops its slope, and the literal derivative of such a ratio
// is a difference of huge terms. So the copies get their slopes from each rotation's angle.
#pragma once

#include "prepare/workspace.hpp"

namespace revenant::transform {

// Before the copy's calls are lowered.
void steadyEigenRotations(Function& copy, Workspace& workspace);

}  // namespace revenant::transform
