// A *clock* is a number that a loop moves towards an end, and its *rest* is the end less the clock.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// A variable of a loop or of an object, and not one of an array's many.
bool isClock(const Value* number);
// A count times a step, with a start perhaps.
bool isWholeSteps(const Value* time);

struct Rest {
  Value* end;
  // It may be whole steps. Null where their product has been fused with the difference.
  Value* clock;

  static std::optional<Rest> at(Value* number);
};

// Null unless a loop's test has computed it for the next pass, from an end that it reads again.
Value* endOfCarriedRest(Value* number);

// The step by which a time is reached, or null.
Value* stepTo(Value* time);

// Or is handed on to other code, which may do so.
bool advancesClock(const Value& step);
// As in `t += longest`, where the step that was chosen may be shorter.
bool ignoresStep(Value* clock, Instruction& choice);
bool takesSteps(Value* clock);

// Where a loop's test computes the next rest, simplifying carries that from pass to pass. This
// computes it from the clock again.
void restateRests(Function& copy);

}  // namespace revenant::transform
