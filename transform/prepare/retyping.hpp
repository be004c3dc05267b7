// Finds where the source treats a number as bytes in ways that the analysis, which trusts the types
// of fields (analyse/access_kinds.hpp), would not see once the code is simplified.
#pragma once

#include <vector>

#include "prepare/prepare.hpp"

namespace revenant::transform {

// Marks each copy of a number's bytes into a pointer or an integer, and records in `prepared`
// what else the source does with such bytes.
void markRetyping(Module& workspace, Prepared& prepared);

// Removes the marks, and returns where those copies write.
std::vector<WeakTrackingVH> takeRetypedPlaces(ArrayRef<Function*> copies);

}  // namespace revenant::transform
