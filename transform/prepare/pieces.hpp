// LLVM's code generator takes quadratic time in the length of a function, and the twin of a
// generated one, such as a chemical mechanism, has 100,000 instructions. So it is cut into
// *pieces*.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Only those that are far longer than any that is written by hand.
void splitLongBlocks(Function& function);

// Each piece of a long twin becomes a function. A leaf calls no other twin.
void outlinePieces(Module& program, bool onlyOfLeaves);

}  // namespace revenant::transform
