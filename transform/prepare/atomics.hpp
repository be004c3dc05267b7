// Atomic updates have no derivatives. Those of numbers become plain, and the rest are watched.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void lowerAtomics(Function& copy);

}  // namespace revenant::transform
