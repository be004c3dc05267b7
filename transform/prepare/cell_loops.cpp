#include "prepare/cell_loops.hpp"

#include <llvm/Transforms/Utils/LoopUtils.h>

#include "prepare/forms.hpp"
#include "prepare/levels.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Those whose order a kink or a test turns on, each once.
template <class Blocks>
SmallVector<Pair> orderedPairsIn(const Blocks& blocks) {
  constexpr std::size_t kMostPairs = 16;
  SmallVector<Pair> pairs;
  for (BasicBlock* block : blocks) {
    for (Instruction& step : *block) {
      const auto predicate = predicateOf(step);
      if (predicate ? FCmpInst::isEquality(*predicate)
                    : !isa<CallInst>(step) || !isLargestOrLeast(step))
        continue;
      const Pair pair = Pair::of(step.getOperand(0), step.getOperand(1));
      if (none_of(pairs, [&](const Pair& each) { return each.agreesWith(pair) != 0; }))
        pairs.push_back(pair);
      if (pairs.size() == kMostPairs) return pairs;
    }
  }
  return pairs;
}

bool anyHasTwoEdges(ArrayRef<Pair> pairs, function_ref<bool(Value*, const Pair&)> mayBeLevel) {
  const auto hasTwo = [&](Value* number) {
    return !isa<Constant>(number) && count_if(pairs, [&](const Pair& each) {
                                       return riseWith(number, each) != 0 &&
                                              mayBeLevel(number, each);
                                     }) > 1;
  };
  return any_of(pairs, [&](const Pair& each) {
    return any_of(allTermsOf(each.first), hasTwo) || any_of(allTermsOf(each.second), hasTwo);
  });
}

bool callsCell(const Loop& loop) {
  constexpr unsigned kMostInstructions = 150;
  return any_of(loop.blocks(), [&](BasicBlock* block) {
    return any_of(*block, [&](Instruction& step) {
      auto* call = dyn_cast<CallBase>(&step);
      Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      return callee != nullptr && !callee->isDeclaration() &&
             !loop.hasLoopInvariantOperands(call) &&
             !hasNItemsOrMore(instructions(callee), kMostInstructions) && hasTwoEdges(*callee);
    });
  });
}

}  // namespace

bool hasTwoEdges(Function& function) {
  return anyHasTwoEdges(orderedPairsIn(make_pointer_range(function)),
                        [](Value* number, const Pair&) { return isa<Argument, LoadInst>(number); });
}

void keepIfOverCells(Loop& loop) {
  const auto mayBeLevel = [&](Value* number, const Pair& pair) {
    if (isFixedIn(loop, pair.first) && isFixedIn(loop, pair.second)) return false;
    if (isFixedIn(loop, number)) return !isBoundOfClamp(number, pair, loop);
    return isa<LoadInst>(number) && any_of(loop, [&](const Loop* inner) {
             return inner->contains(cast<LoadInst>(number)) && isTable(number, *inner, &loop);
           });
  };
  if (anyHasTwoEdges(orderedPairsIn(loop.blocks()), mayBeLevel) || callsCell(loop))
    addStringMetadataToLoop(&loop, "llvm.loop.unroll.disable", 1);
}

}  // namespace revenant::transform
