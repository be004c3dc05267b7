// Simplifying leaves some clamps in forms that show no kink. These become two choices of a number.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void restateClamps(Function& copy);

}  // namespace revenant::transform
