// Lowers an OpenMP parallel region to calls on the thread that meets it.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "prepare/openmp_turns.hpp"

namespace revenant::transform {

class OpenMpRegions {
 public:
  OpenMpRegions(Workspace& workspace, const CallTargets& targets, const UserRules& rules, bool open,
                Diagnostics& diagnostics)
      : workspace_(workspace),
        targets_(targets),
        diagnostics_(diagnostics),
        turns_(findTurns(workspace.program(), targets, rules, open)) {}

  // Returns the call of the region's code, which has yet to be lowered.
  CallInst& serialise(CallBase& fork);

 private:
  CallInst* callModel(IRBuilderBase& builder, StringRef name, ArrayRef<Value*> arguments);

  Workspace& workspace_;
  const CallTargets& targets_;
  Diagnostics& diagnostics_;
  Turns turns_;
};

}  // namespace revenant::transform
