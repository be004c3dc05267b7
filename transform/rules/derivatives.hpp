// The one table of derivatives. The tangent sums partial × operand's tangent; the adjoint adds
// partial × result's adjoint to each operand.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// A partial derivative: `scale` where `gate` holds, and exactly zero elsewhere.
struct Partial {
  Value* scale = nullptr;  // Null for 1.
  Value* gate = nullptr;   // Null for always.
};

struct Rule;

// The rule for an arithmetic instruction, intrinsic or libm call on scalars; null if there is none.
const Rule* ruleFor(const Instruction& instruction);
// False for operands on which the result does not depend smoothly, such as floor's.
bool differentiates(const Rule& rule, unsigned operand);
// Emits one partial, in the result's type. The builder must stand after the instruction.
Partial emitPartial(const Rule& rule, Instruction& instruction, unsigned operand,
                    IRBuilderBase& builder);

// Calls the form of a libm function that fits the last argument's type.
Value* callMath(IRBuilderBase& builder, StringRef name, ArrayRef<Value*> arguments);
StringRef libmSuffix(const Type& number);

// That of a root, or of a power by a constant.
std::optional<double> fixedExponent(const Instruction& step);

}  // namespace revenant::transform
