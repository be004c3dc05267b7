// Restates the rarer ways to test for zero as those that zero_tests.hpp knows. No outcome changes.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void restateTestsForZero(Function& copy);

}  // namespace revenant::transform
