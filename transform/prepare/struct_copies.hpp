// Clang lists the fields of a struct's copy only if it has no base, and std::pair has one. With no
// list, each small integer that simplifying splits from the copy is followed as a number's piece,
// which is many times slower.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

class PointeeTypes;

// Adds the list, if both ends can have only one layout. Only for code with strict aliasing.
void listFields(MemCpyInst& copy, PointeeTypes& types);

}  // namespace revenant::transform
