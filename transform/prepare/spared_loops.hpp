// A floor that is a variable is mostly too large to count, and its marks would only keep a hot loop
// from being vectorised. Such a loop gets a second version without them.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void spareLoops(Function& copy);

}  // namespace revenant::transform
