#include "prepare/integer_uses.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Tests of alignment, and tags, take only a few bits.
bool passesOn(const Instruction& user) {
  constexpr unsigned kFewBits = 8;
  if (!user.getType()->isIntegerTy() || isa<CmpInst, LoadInst>(user)) return false;
  return computeKnownBits(&user, user.getDataLayout()).countMaxPopulation() >= kFewBits;
}

}  // namespace

void followIntegers(Integers& integers, function_ref<bool(const Use&)> visit) {
  for (std::size_t k = 0; k < integers.size(); ++k) {
    for (const Use& use : integers[k]->uses()) {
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
      } else if (passesOn(*user) && (call == nullptr || isa<IntrinsicInst>(call))) {
        integers.insert(user);
      }
    }
  }
}

}  // namespace revenant::transform
