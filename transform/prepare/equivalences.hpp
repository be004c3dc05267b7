// Objects that have only an ordering are found equal when neither comes before the other:
// `!(a < b) && !(b < a)`, or the same with the half that `lower_bound` has done. That is a lookup
// of a key (keys.hpp).
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Before simplifying, while the orderings are still calls.
void labelEquivalences(Function& copy);
// The labelled call that the step is, or was inlined from. Null if none.
const DILocation* equivalenceOf(const Instruction& step);

}  // namespace revenant::transform
