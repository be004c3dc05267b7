// A measure may be the result of `parallel_reduce`. Each block then samples its own part, and the
// sample travels beside it, from revenant_sample_of to revenant_with_sample.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Either of those two. They stay as calls until `removeSampleMarks`.
bool isSampleMark(const CallBase& call);

// What the blocks compute. Empty unless the value is a part that is about to be combined.
SmallVector<Value*> partsBehind(const Value& part);

// Passes such a part through a guess (stored_measures.hpp). False unless the blocks give a measure.
bool guessPart(CallBase& part);
void removeSampleMarks(Function& copy);

}  // namespace revenant::transform
