// A *search* moves a point by comparing numbers, as Nelder and Mead's does, or one that halves its
// step. Its result has none of the slope of what it has found. It is known by its comparisons,
// whose *gaps* close while their slopes do not. From then on each is a shortcut.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// In a simplified copy. Settled comparisons are passed over.
void markSearches(Function& copy);

}  // namespace revenant::transform
