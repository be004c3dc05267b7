// Minima and maxima of minima and maxima sort some numbers, as a median's do. Means would not add
// up where three are equal. So each number gets a *rank*, and of two equal ones, that of the higher
// rank counts as the larger throughout.
#pragma once

#include "prepare/kink.hpp"

namespace revenant::transform {

// `clashing` are those that weigh the same two numbers as one of the opposite kind. The result is
// the steps that have been given their sides.
SmallPtrSet<const Instruction*, 8> followRanks(ArrayRef<Kink> kinks, ArrayRef<Kink> clashing);

}  // namespace revenant::transform
