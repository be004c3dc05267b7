// Marks the quotients that come near 0 / 0, as `(exp(x) - 1) / x` and `(f(a) - f(b)) / (a - b)` do.
// Their slopes lose twice the digits that their values do (runtime/task/cancellations.hpp).
#pragma once

#include "ir.hpp"

namespace revenant::transform {

void markCancellations(Function& copy);

}  // namespace revenant::transform
