#include "prepare/integer_uses.hpp"

#include "rules/effects.hpp"

namespace revenant::transform {

void followIntegers(Integers& integers, function_ref<bool(const Use&)> visit) {
  for (auto* integer : growing(integers)) {
    for (const Use& use : integer->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      const auto* call = dyn_cast<CallBase>(user);
      if (!visit(use)) continue;
      if (call != nullptr && effectOf(*call).kind == Effect::Body) {
        if (use.getOperandNo() < call->getCalledFunction()->arg_size())
          integers.insert(call->getCalledFunction()->getArg(use.getOperandNo()));
      } else if (isa<ReturnInst>(user)) {
        for (User* caller : user->getFunction()->users()) {
          if (isa<CallBase>(caller)) integers.insert(caller);
        }
      } else if ((user->getType()->isIntOrIntVectorTy() || user->getType()->isAggregateType()) &&
                 !isa<CmpInst, LoadInst>(user) && (call == nullptr || isa<IntrinsicInst>(call))) {
        integers.insert(user);
      }
    }
  }
}

}  // namespace revenant::transform
