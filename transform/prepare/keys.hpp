// What a table or a cache holds for a *key* was made for the number that it was first given.
// Another number may be equal to that, and have another slope.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Brings the containers' comparators into sight.
void uncoverKeys(Function& copy);

// The line by which a standard container decides that a key is one that it has already, if the step
// is taken for that.
const DILocation* lookupOf(const Instruction& step);

// For a call of memcmp or the like: whether a lookup makes it, or its result is tested for
// equality.
bool mayFindKey(CallBase& comparison);

void markEqualKeys(IRBuilderBase& builder, Value* a, Value* b);

// The numbers that standard containers find. See also bit_keys.hpp, and looks.hpp for a loop that
// compares arrays.
void markFoundKeys(Function& copy);

}  // namespace revenant::transform
