// Rewrites the calls of a new copy until each goes to another copy, to a library function that the
// tables describe, to another module's twins, or is known to be unknown.
#pragma once

#include <map>

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"
#include "prepare/call_targets.hpp"
#include "prepare/eigen_solvers.hpp"
#include "prepare/link_line.hpp"
#include "prepare/openmp_regions.hpp"
#include "prepare/user_rules.hpp"
#include "prepare/workspace.hpp"

namespace revenant::transform {

class CallLowering {
 public:
  CallLowering(Workspace& workspace, const CallTargets& targets, const LinkLine& link, bool open,
               Diagnostics& diagnostics);

  void lowerCallsIn(Function& copy);

  // Tests the pointer against each of `targets`, which are stand-ins or copies, and returns the
  // direct calls. `call` is left for when none matches.
  static SmallVector<CallBase*> promote(CallBase& call, ArrayRef<Function*> targets, bool guessed);

 private:
  void lower(CallBase& call);
  void lowerDirect(CallBase& call, Function& callee);
  void lowerIndirect(CallBase& call);
  void lowerVersioned(CallBase& call, GlobalIFunc& chooser);
  void guess(CallBase& call, ArrayRef<Function*> targets);
  void tryOtherModules(CallBase& call);
  void divertMappingInPlace(CallBase& mapping);
  bool refuseUnsupported(CallBase& call, StringRef name);
  void refuseOtherRounding(CallBase& setter);

  Workspace& workspace_;
  const CallTargets& targets_;
  const LinkLine& link_;
  bool open_;
  UserRules rules_;
  EigenSolvers eigenSolvers_;
  OpenMpRegions regions_;
  std::map<SmallVector<Function*>, Function*> dispatchers_;
};

// Refuses a run in which `condition` holds there.
void markRefused(Workspace& workspace, Instruction& before, Value* condition,
                 const Refusal& refusal);
// The refusal that a revenant_mark_refused call carries.
Refusal refusalOf(const CallBase& mark);
void describeRefusal(CallBase& mark, const Refusal& refusal);

}  // namespace revenant::transform
