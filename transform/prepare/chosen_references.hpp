// Where std::min and std::max are nested, as in std::clamp, simplifying chooses an address and
// loads the number again. No kink would then be seen, and a temporary would be a chunk.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void chooseNumbersForReferences(Function& copy);

}  // namespace revenant::transform
