// Variadic functions, made ordinary. The caller lays the extra arguments out in a slot, as the
// x86-64 ABI lays out those that miss the registers, and the callee's va_list starts there.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Returns a slot with the arguments from number `fixed` on, and gaps for those that are not needed.
Value* layOutVariadicArguments(CallBase& call, unsigned fixed, function_ref<bool(Value*)> isNeeded);

// Where the next argument lies, in a va_list that a copy has made.
Value* areaOfList(IRBuilderBase& builder, Value* list);
// One of the stores that lay them out. Each has a place of its own, whatever the others hold.
bool storesArgument(const Instruction& access);

// Replaces the call with one to `copy`, which takes the slot as its last argument.
CallBase& passVariadicArguments(CallBase& call, Function& copy);

// Replaces va_start, va_copy and va_end. False if the call is none of them.
bool lowerVariadicIntrinsic(CallBase& call);

}  // namespace revenant::transform
