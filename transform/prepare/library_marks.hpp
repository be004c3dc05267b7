// Marks, around a library call, the memory that the table of effects says it overwrites or copies
// out of sight. What goes to a stream is left to binary_data.hpp.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// It may replace the call.
void markLibraryEffects(CallBase& call);

// Says that the call copies these bytes to where they cannot be followed.
void markConsumed(CallBase& call, Value* first, Value* bytes);
void markConsumed(IRBuilderBase& builder, StringRef cause, Value* first, Value* bytes);

// Gives an integer an address: at the end of a word, where a number's derivative is kept.
Value* storeBits(IRBuilderBase& builder, Value* integer);

}  // namespace revenant::transform
