// Noting where numbers are not zero makes a *pattern*, and later code skips the rest.
#pragma once

#include <llvm/Support/Regex.h>

#include "prepare/patches.hpp"

namespace revenant::transform {

// Whether the decision records a loop's index where the number is not zero.
bool makesPattern(const ZeroTest& test, const Instruction& decision, const Structure& structure);

// Whether the test sets a flag in memory where the number is not zero, or is the filter of
// std::remove or its like.
bool keepsPattern(const ZeroTest& test);

// As in `if (std::all_of(first, last, isZero)) return;`, or the same as a loop.
void markLooksForAny(ArrayRef<ZeroTest> tests, Structure& structure);

// Before simplifying, so that a test shows which algorithm it is part of.
void exposeFilters(Function& copy);

// Where a library's algorithm of such a name was called, that the test is part of.
const DILocation* algorithmOf(const Instruction& test, const Regex& names);

}  // namespace revenant::transform
