// The code of steep and flat steps (runtime/task/infinities.cpp). For those in a loop that may be
// vectorised, it calls the runtime only where the twin begins and ends.
#pragma once

#include "emit/derivative_code.hpp"

namespace revenant::transform {

class SteepSteps {
 public:
  SteepSteps(DerivativeBuilder& builder, Function& function, Value* task, const LoopInfo& loops)
      : builder_(builder), function_(function), task_(task), loops_(loops) {}

  // The same scale, except in a tilted sweep. A zero is moved too.
  Value* tilted(Value* scale);
  // A kink's gate, which also lets a tilted sweep through, or an infinite tangent.
  Value* openIfTilted(Value* gate);
  Value* openIfInfinite(Value* gate, Value* tangent);
  // A cube's scale, which leaves enough of a tangent at zero for its root to make infinite.
  Value* faintAtZero(Value* scale, Value* cubed);
  // What a term of `step` adds to its operand's adjoint, in place of `amount`.
  Value* undo(const Instruction& step, const LinearStep::Term& term, Value* scale, Value* adjoint,
              Value* amount);
  // The tangent of its operand that a term goes on with.
  Value* take(const Instruction& step, const LinearStep::Term& term, Value* tangent);
  // Once all steps are emitted. `name` is the function that is told what each has met.
  void report(StringRef name);

 private:
  Instruction* start();
  Value* tilt();
  Value* isSteep(const Instruction& step, Value* scale);
  bool mayBeVectorised(const Instruction& step);
  Value* meetingOf(Value* isMet, Value* derivative);
  void note(Constant* site, Value* isMet, Value* derivative);

  DerivativeBuilder& builder_;
  Function& function_;
  Value* task_;
  const LoopInfo& loops_;
  DenseMap<const Loop*, std::size_t> sitesInLoop_;
  Value* tilt_ = nullptr;
  unsigned flatSteps_ = 0;
  // A set of detail::Meetings for each site.
  MapVector<Constant*, AllocaInst*> met_;
};

}  // namespace revenant::transform
