// A series or a continued fraction ends at once where a factor such as `a + k` is zero. The terms
// after it are zero too, but their slopes in `a` are not. So ending there is a shortcut.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// In a simplified copy.
void markSeriesEnds(Function& copy);

}  // namespace revenant::transform
