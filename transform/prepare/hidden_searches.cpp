#include "prepare/hidden_searches.hpp"

#include <utility>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr unsigned kLevels = 2;
constexpr unsigned kMostCalls = 4;
constexpr unsigned kMostInstructions = 4000;

// It outlasts the call, and is not an element of data that the callee scans.
bool isKept(Value* number, const LoopInfo& loops) {
  const auto ways = sliceOf(number, [](Instruction& step) {
    return isa<PHINode, SelectInst>(step) ? dataOf(step) : SmallVector<Value*>();
  });
  return any_of(ways, [&](Value* each) {
    auto* load = dyn_cast<LoadInst>(each);
    if (load == nullptr) return isa<Argument>(each);
    const Loop* loop = loops.getLoopFor(load->getParent());
    return loop == nullptr ||
           loop->isLoopInvariant(load->getPointerOperand()->stripInBoundsConstantOffsets());
  });
}

// Whether it says which of two values is better, or acts on a new one that beats an old one.
bool weighs(Function& callee) {
  if (callee.getInstructionCount() > kMostInstructions) return false;
  SmallVector<FCmpInst*> comparisons = all<FCmpInst>(callee);
  erase_if(comparisons, [](FCmpInst* each) {
    return each->isEquality() || isSettled(*each) || isa<Constant>(each->getOperand(1)) ||
           !mayTestBound(*each);
  });
  if (any_of(comparisons,
             [](FCmpInst* each) { return any_of(each->users(), IsaPred<ReturnInst>); }))
    return true;
  erase_if(comparisons, [](FCmpInst* each) {
    const auto isNew = [](Value* number) { return !isa<PHINode>(number) && isTrial(*number); };
    return none_of(each->users(), IsaPred<BranchInst>) || none_of(each->operand_values(), isNew);
  });
  if (comparisons.empty()) return false;
  const DominatorTree dominators(callee);
  const LoopInfo loops(dominators);
  return any_of(comparisons, [&](FCmpInst* each) {
    return any_of(each->operand_values(), [&](Value* number) { return isKept(number, loops); });
  });
}

bool inlineOneStep(Function& copy) {
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  return any_of(all<CallBase>(copy), [&](CallBase* call) {
    Function* callee = call->getCalledFunction();
    return loops.getLoopFor(call->getParent()) != nullptr && effectOf(*call).kind == Effect::Body &&
           !call->getAttributes().hasFnAttr(Attribute::NoInline) && callee != &copy &&
           weighs(*callee) && inlineUnlessHuge(call);
  });
}

}  // namespace

void uncoverSearches(ArrayRef<Function*> copies) {
  // A step may weigh only once it has taken in the function that it calls for each trial.
  bool hasInlined = true;
  for (unsigned level = 0; level < kLevels && std::exchange(hasInlined, false); ++level) {
    for (Function* copy : copies) {
      for (unsigned count = 0; count < kMostCalls && inlineOneStep(*copy); ++count)
        hasInlined = true;
    }
  }
}

}  // namespace revenant::transform
