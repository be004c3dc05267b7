// A cosine of 1 finds two vectors parallel, as in `if (dot(a, b) > 1 - 1e-12) return a`. It is at
// its peak there, so it has no slope even where they turn apart.
#pragma once

#include "prepare/patches.hpp"

namespace revenant::transform {

// Those whose side for that has no use for one of the vectors.
void markParallels(Function& copy, Structure& structure);

}  // namespace revenant::transform
