// A bisection's result is made of its first bounds, and has none of the root's slope. So once its
// interval is small, the comparison that steers it is a shortcut.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Inlines the calls that hide such a comparison. Nothing may have been marked yet.
void uncoverBisections(Function& copy);

// In a simplified copy. Golden-section searches and the like count too.
void markBisections(Function& copy);

}  // namespace revenant::transform
