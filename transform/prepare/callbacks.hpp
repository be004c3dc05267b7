// The program's functions that the C++ library's compiled code calls, where no twin can take their
// place: overrides in stream buffers, memory resources and facets, and destructors of exceptions.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"
#include "prepare/call_targets.hpp"

namespace revenant::transform {

inline constexpr StringLiteral kSetNewHandler = "_ZSt15set_new_handlerPFvvE";
inline constexpr StringLiteral kOpenCookie = "fopencookie";

SetVector<Function*> findCallbacks(Module& program);

// True for a call in a copy that may run one.
bool mayCallBack(const Instruction& instruction);

// Gives the callbacks their own clones of `code`, so that reporting slows nothing else. Returns
// what they then run.
SetVector<Function*> isolateCallbacks(const SetVector<Function*>& callbacks,
                                      const SetVector<Function*>& code, const CallTargets& targets);

// For the bytes that a callback copies, or lends to a stream.
bool movesBytes(Function* function);
void reportMoves(Function& function);
void checkMovesDuring(CallBase& call, Diagnostics& diagnostics);

}  // namespace revenant::transform
