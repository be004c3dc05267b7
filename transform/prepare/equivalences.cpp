#include "prepare/equivalences.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include "prepare/bound_tests.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

// A discriminator, which inlining keeps. clang's own count from 1.
constexpr unsigned kLabel = 0x5e0000;

const DISubprogram* sourceOf(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  return callee != nullptr ? callee->getSubprogram() : nullptr;
}

// What <compare> adds only reads another's answer.
bool doesOwnWork(const CallBase& call) {
  return sourceOf(call) != nullptr && !sourceOf(call)->getFilename().ends_with("/compare");
}

bool mayBeOrdering(const CallBase& call) {
  return doesOwnWork(call) && call.getType()->isIntegerTy() &&
         call.getType()->getIntegerBitWidth() <= 32 && call.arg_size() >= 2 &&
         all_of(call.args(), [](const Use& each) { return each->getType()->isPointerTy(); });
}

// A comparator's own object comes before them.
std::array<Value*, 2> objectsOf(const CallBase& ordering) {
  return {ordering.getArgOperand(ordering.arg_size() - 2),
          ordering.getArgOperand(ordering.arg_size() - 1)};
}

bool asksConverse(const CallBase& first, const CallBase& second) {
  const auto [a, b] = objectsOf(first);
  const auto [c, d] = objectsOf(second);
  return first.getCalledFunction() == second.getCalledFunction() && isSpelledAlike(a, d) &&
         isSpelledAlike(b, c);
}

bool followsSearch(const CallBase& search, const CallBase& ordering) {
  return sourceOf(search) != nullptr && sourceOf(search)->getName().starts_with("lower_bound") &&
         any_of(search.args(), [&](const Use& key) {
           return any_of(objectsOf(ordering),
                         [&](Value* each) { return isSpelledAlike(each, key); });
         });
}

// It goes on to break the tie, or gives a sign.
bool isOrderingItself(Function& copy, std::size_t orderings) {
  const auto acts = [](const Instruction& step) {
    const auto* call = dyn_cast<CallBase>(&step);
    if (call != nullptr) return call->getType()->isVoidTy() && doesOwnWork(*call);
    return isa<StoreInst>(step) && !isa<AllocaInst>(getUnderlyingObject(step.getOperand(1)));
  };
  const auto orders = [](const Instruction& step) {
    return isa<CmpInst>(step) && cast<CmpInst>(step).isRelational();
  };
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
  FindFunctionBackedges(copy, loops);
  Type* result = copy.getReturnType();
  return result->isIntegerTy() && loops.empty() && none_of(instructions(copy), acts) &&
         (!result->isIntegerTy(1) || orderings > 2 || any_of(instructions(copy), orders));
}

void label(CallBase& call) {
  const DILocation* line = call.getDebugLoc();
  if (line != nullptr && isWatched(line)) call.setDebugLoc(line->cloneWithDiscriminator(kLabel));
}

}  // namespace

void labelEquivalences(Function& copy) {
  // A function may have thousands, and these lie close together.
  constexpr std::size_t kMostCallsBetween = 16;
  const SmallVector<CallBase*> calls = all<CallBase>(copy);
  const auto orderings = count_if(make_pointee_range(calls), mayBeOrdering);
  SmallVector<CallBase*> earlier;
  for (CallBase* call : calls) {
    if (sourceOf(*call) == nullptr) continue;
    const bool mayBeHalf = mayBeOrdering(*call);
    for (CallBase* each : ArrayRef(earlier).take_back(mayBeHalf ? kMostCallsBetween : 0)) {
      if (followsSearch(*each, *call)) label(*call);
      if (!mayBeOrdering(*each) || !asksConverse(*each, *call) || isOrderingItself(copy, orderings))
        continue;
      // Simplifying may leave the two with the first one's tests.
      label(*each);
      label(*call);
    }
    earlier.push_back(call);
  }
}

const DILocation* equivalenceOf(const Instruction& step) {
  const DILocation* line = step.getDebugLoc();
  while (line != nullptr && line->getDiscriminator() != kLabel) line = line->getInlinedAt();
  return line;
}

}  // namespace revenant::transform
