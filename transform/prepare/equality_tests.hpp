// Finds the shortcuts among a program's own tests for equality: those that skip a term, as
// `if (a != 0) y += a * x` does, and patches (prepare/patches.hpp).
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// In a simplified copy.
void markEqualityTests(Function& copy);

}  // namespace revenant::transform
