// A region is differentiated on one thread. That is a run which OpenMP allows, unless the region
// counts on others to do their parts.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// It never asks how many threads it has, and either has no work-sharing construct, or acts on its
// thread's number outside one. It reads code that has not been simplified.
bool countsOnItsTeam(Function& region);

}  // namespace revenant::transform
