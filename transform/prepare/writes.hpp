// The calls that write bytes out of sight, and the operations that report them.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"

namespace revenant::transform {

// What the rest of the differentiated code can do with what is written.
struct WaysBack {
  // The order of this run's reads and writes tells nothing.
  bool readsAtAnyTime = false;
  bool parsesIntegers = false;
};

// Before the callee is inlined, which leaves nothing but arithmetic of std::to_string.
void markPrintedInteger(CallBase& call);

// True if it has added an operation, which must then be told of every read.
bool reportWrites(CallBase& call, WaysBack ways, Diagnostics& diagnostics);

// Calls an operation of file_abi.hpp, on an event with these fields.
void operateOnFiles(IRBuilderBase& builder, StringRef operation, ArrayRef<Value*> fields);

}  // namespace revenant::transform
