// Noting where numbers are not zero makes a *pattern*, and later code skips the rest.
#pragma once

#include "prepare/patches.hpp"

namespace revenant::transform {

// Whether the decision records a loop's index where the number is not zero.
bool makesPattern(const ZeroTest& test, const Instruction& decision, const Structure& structure);

// Whether the test sets a flag in memory where the number is not zero, or is the filter of
// std::remove or its like.
bool keepsPattern(const ZeroTest& test);

// Before simplifying, so that a test shows which algorithm it is part of.
void exposeFilters(Function& copy);

}  // namespace revenant::transform
