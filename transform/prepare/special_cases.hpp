// A *special case* takes the place of a general method at isolated points, as a table of factorials
// does the gamma function's at whole numbers. The method is too large to be tried, as a patch's
// formula is, and the special case seldom has its slope.
#pragma once

#include "prepare/patches.hpp"

namespace revenant::transform {

// False unless it is a test for a whole number, or any exact one of Boost.Math's or of Eigen's
// matrix power.
bool markKnownSpecialCase(const ZeroTest& test, Structure& structure);
// For any other test, if only its general side uses the numbers.
void markSpecialCase(const ZeroTest& test, Structure& structure);

// An interpolation from `floor(x)` to `ceil(x)` has one point where x is whole, and so no slope.
void markEmptyIntervals(Function& copy);

}  // namespace revenant::transform
