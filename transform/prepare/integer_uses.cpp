#include "prepare/integer_uses.hpp"

#include "rules/effects.hpp"

namespace revenant::transform {

SmallVector<Value*> passedOnBy(const Use& use) {
  if (auto* exit = dyn_cast<ReturnInst>(use.getUser())) {
    SmallVector<Value*> calls;
    copy_if(exit->getFunction()->users(), std::back_inserter(calls), IsaPred<CallBase>);
    return calls;
  }
  const auto* call = dyn_cast<CallBase>(use.getUser());
  if (call == nullptr || effectOf(*call).kind != Effect::Body ||
      use.getOperandNo() >= call->getCalledFunction()->arg_size())
    return {};
  return {call->getCalledFunction()->getArg(use.getOperandNo())};
}

void followIntegers(Integers& integers, function_ref<bool(const Use&)> visit) {
  for (auto* integer : growing(integers)) {
    for (const Use& use : integer->uses()) {
      User* user = use.getUser();
      if (!visit(use)) continue;
      integers.set_union(passedOnBy(use));
      if ((user->getType()->isIntOrIntVectorTy() || user->getType()->isAggregateType()) &&
          !isa<CmpInst, LoadInst>(user) && (!isa<CallBase>(user) || isa<IntrinsicInst>(user)))
        integers.insert(user);
    }
  }
}

}  // namespace revenant::transform
