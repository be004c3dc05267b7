// The small set of forms that the later stages expect.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// In `if (x == 1) return 1 - (x - 1) / 2;` the optimiser would return the constant 1.
void hideEquality(CmpInst& comparison);
// After simplifying.
void showEqualities(Function& copy);
// That of a comparison, even while it is hidden. Nothing for another step.
std::optional<CmpInst::Predicate> predicateOf(const Instruction& step);

// Before simplifying: takes away each licence to change a value's derivative along with its form.
void protectDerivatives(Function& copy);

// Lets the optimiser treat libm as pure. Only for code that never looks at errno.
void ignoreErrno(Function& copy);

// The inliner would copy such arguments with no alignment, and their numbers would seem misaligned.
void lowerByValueEarly(Module& workspace);

// After simplifying: by-value arguments are slots and copies, atomic arithmetic is plain, and
// marks say what libraries write.
void lowerToPlainForms(Function& copy);

}  // namespace revenant::transform
