// Finds where a number's bits may become an integer with no copy of bytes and no union: in a
// vector, or through a pointer that breaks the rules of aliasing. Or the converse.
#pragma once

#include "prepare/pointee_types.hpp"

namespace revenant::transform {

bool mayCastNumber(Instruction& instruction, PointeeTypes& types);

}  // namespace revenant::transform
