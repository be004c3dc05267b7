#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Adds the fast paths, the library models and the runtime's declarations to the program.
void linkSupport(Module& program);

// Calls one of those by name. Integer arguments are converted to the width that it takes.
CallInst* callSupport(IRBuilderBase& builder, StringRef name, ArrayRef<Value*> arguments);

// What stands in for the library function of that name (models.cpp), or null.
inline Function* modelOf(const Module& program, StringRef name) {
  return program.getFunction(("revenant_model_" + name).str());
}

}  // namespace revenant::transform
