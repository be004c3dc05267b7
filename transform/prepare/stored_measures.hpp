// A measure may pass through a member, an array, a variable that a callee is given, or a reduction
// of MPI's. What such a place holds is guessed from the stores that name it. Only a sample rests on
// that.
#pragma once

#include "prepare/measure_writers.hpp"

namespace revenant::transform {

// Passes each load of that place through a *guess*. False unless the function stores a measure
// there.
bool guessContents(LoadInst& load, MeasureWriters& writers);
// The same for one load from an array of measures, which may end `iteration`.
bool guessElement(LoadInst& load, const Loop* iteration, MeasureWriters& writers);
// An absolute value may be taken by a mask, as those of Eigen's packets are.
void guessClearedSigns(Function& copy);
// The number itself, which a reader of measures takes for `size`.
CallInst* emitGuess(IRBuilderBase& builder, Value* number, Value* size);
// A slot for the largest that the number has been at `place`, since the nest was entered.
AllocaInst* keepLargest(Value& number, Instruction& place, const Loop& nest);
// Null unless the value is a guess.
Value* guessedBy(const Value& value);
void removeGuesses(Function& copy);

}  // namespace revenant::transform
