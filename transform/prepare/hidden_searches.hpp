// Brings the comparisons of a search (searches.hpp) into its loop, out of the function that takes
// each step or judges each trial. The functions do what they did.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void uncoverSearches(ArrayRef<Function*> copies);

}  // namespace revenant::transform
