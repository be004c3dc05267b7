// A mark keeps its loop from being vectorised, and calls the runtime for each zero. A field of
// ratios may be mostly dry, so their loop only sums a sample, and the mark comes after it.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void gatherMarks(Function& copy);

}  // namespace revenant::transform
