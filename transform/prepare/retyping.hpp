// Finds where the source treats a number as bytes in ways that the analysis, which trusts the types
// of fields (analyse/access_kinds.hpp), would not see once the code is simplified.
#pragma once

#include <vector>

#include "ir.hpp"

namespace revenant::transform {

// Marks each copy of a number's bytes into a pointer or an integer, and each change of a single
// byte of a number. True if the code may make a number from such a word.
bool markRetyping(Module& workspace);

// Removes the first kind of mark, and returns where those copies write.
std::vector<WeakTrackingVH> takeRetypedPlaces(ArrayRef<Function*> copies);

}  // namespace revenant::transform
