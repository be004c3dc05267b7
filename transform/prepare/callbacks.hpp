// The program's functions that the C++ library's compiled code calls, where no twin can take their
// place: overrides in stream buffers, memory resources and facets, and destructors of exceptions.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

inline constexpr StringLiteral kSetNewHandler = "_ZSt15set_new_handlerPFvvE";

SetVector<Function*> findCallbacks(Module& program);

// True for a call in a copy that may run one.
bool mayCallBack(const Instruction& instruction);

}  // namespace revenant::transform
