// A reduction runs the program's own operators with no twins. Its terms are checked by the runtime,
// but an operator may use variables too.
#pragma once

#include "prepare/call_targets.hpp"

namespace revenant::transform {

class MpiOperators {
 public:
  MpiOperators(Module& program, const CallTargets& targets);

  // Exposes those variables at the call, unless its operator is one of MPI's.
  void mark(CallBase& reduction) const;

 private:
  SmallVector<Value*> variables_;
  // Then one may copy its terms there.
  bool mayWriteVariables_ = false;
};

}  // namespace revenant::transform
