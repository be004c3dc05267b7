// The last stage: plans and emits every twin that the entries and exports reach, and hands them to
// the runtime.
#pragma once

#include "analyse/instance.hpp"
#include "diagnostics/diagnostics.hpp"
#include "prepare/prepare.hpp"

namespace revenant::transform {

void emit(Module& program, const Prepared& prepared, const Analysis& analysis, bool plainest,
          Diagnostics& diagnostics);

// What the names of the constants that answer the program's requests for twins begin with.
SetVector<Constant*> twinsOfEntries(Module& program);

Constant* addConstant(Module& program, Constant* contents, const Twine& name);
void runAtLoadAndUnload(Module& program, const Twine& name,
                        function_ref<void(IRBuilderBase&, bool isLoad)> emitBody);

}  // namespace revenant::transform
