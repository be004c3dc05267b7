// A *special case* takes the place of a general method at isolated points, as a table of factorials
// does the gamma function's at whole numbers. The method is too large to be tried, as a patch's
// formula is, and the special case seldom has its slope.
#pragma once

#include "prepare/patches.hpp"

namespace revenant::transform {

// False unless it is a test for a whole number, or any exact one of Boost.Math's or of Eigen's
// matrix power.
bool markKnownSpecialCase(const ZeroTest& test, Structure& structure);
// Any other test is one wherever its outcome can reach a number: by a branch around work, or by a
// flag, a count or a pointer. The numbers that `tried` choose are a patch's.
void markSpecialCase(const ZeroTest& test, ArrayRef<Instruction*> tried, Structure& structure);

}  // namespace revenant::transform
