#include "prepare/last_pass.hpp"

#include <algorithm>

#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool isSum(const Value* value) {
  return match(value, m_CombineOr(m_FAdd(m_Value(), m_Value()), m_FSub(m_Value(), m_Value())));
}

// A change, without what makes it relative.
Value* coreOf(Value* component) {
  Value* a = nullptr;
  Value* b = nullptr;
  Value* point = nullptr;
  const bool isRelative =
      match(component, m_FDiv(m_FSub(m_Value(a), m_Value(b)), m_Value(point))) &&
      (point == a || point == b || match(point, m_c_FAdd(m_Specific(a), m_Specific(b))));
  return isRelative ? cast<User>(component)->getOperand(0) : component;
}

SmallVector<const Value*> arraysOf(const Value* number) {
  return isa<LoadInst>(number) ? objectsOf(getLoadStorePointerOperand(number))
                               : SmallVector<const Value*>();
}

struct LastPass {
  const LoopEnd& exit;
  const Loop& loop;
  const DominatorTree& dominators;

  [[nodiscard]] bool keeps(const Instruction& value) const {
    return any_of(value.uses(), [&](const Use& use) {
      const auto* user = cast<Instruction>(use.getUser());
      if (loop.contains(user))
        return isa<StoreInst>(user) && dominators.dominates(user, exit.branch);
      return !isa<PHINode>(user) ||
             dominators.dominates(BasicBlockEdge(exit.branch->getParent(), exit.favoured), use);
    });
  }

  [[nodiscard]] bool hasAdded(Value* component) const {
    const auto isStepFrom = [&](Value* later, Value* earlier) {
      return !loop.isLoopInvariant(later) && isSum(later) && keeps(*cast<Instruction>(later)) &&
             any_of(cast<User>(later)->operand_values(),
                    [&](Value* each) { return isSpelledAlike(each, earlier); });
    };
    Value* a = nullptr;
    Value* b = nullptr;
    if (match(component, m_FSub(m_Value(a), m_Value(b))) && (isStepFrom(a, b) || isStepFrom(b, a)))
      return true;
    return any_of(component->uses(), [&](const Use& use) {
      auto* user = cast<Instruction>(use.getUser());
      const unsigned k = use.getOperandNo();
      // A fixed multiple of a residual is no step of Newton's.
      const auto varies = [&] { return !loop.isLoopInvariant(user->getOperand(1 - k)); };
      if (isSum(user) || (isMultiplyAdd(*user) && (k == 2 || varies()))) return keeps(*user);
      return user->getOpcode() == Instruction::FDiv && k == 0 && varies() && hasAdded(user);
    });
  }

  // Where the measure reads the steps from an array.
  [[nodiscard]] bool hasAddedArray(Value* component) const {
    const SmallVector<const Value*> steps = arraysOf(component);
    const auto adds = [&](Instruction& step) {
      Value* sum = nullptr;
      if (!match(&step, m_Store(m_Value(sum), m_Value())) || !isSum(sum)) return false;
      const auto isOld = [&](const Value* each) {
        return isa<LoadInst>(each) &&
               isSpelledAlike(getLoadStorePointerOperand(each), step.getOperand(1));
      };
      const auto isStep = [&](const Value* each) {
        const SmallVector<const Value*> arrays = arraysOf(each);
        return !isOld(each) &&
               std::ranges::find_first_of(arrays, steps, isSpelledAlike) != arrays.end();
      };
      const auto terms = cast<User>(sum)->operand_values();
      return any_of(terms, isOld) && any_of(terms, isStep);
    };
    return !steps.empty() && any_of(loop.blocks(), [&](BasicBlock* block) {
      return !dominators.dominates(exit.branch, block) && any_of(*block, adds);
    });
  }
};

}  // namespace

bool hasAddedWhatItTests(const LoopEnd& exit, const Loop& loop, const DominatorTree& dominators) {
  const LastPass last{exit, loop, dominators};
  return all_of(exit.measure.components(), [&](Value* each) {
    return exit.isOfArray ? last.hasAddedArray(each) : last.hasAdded(coreOf(each));
  });
}

bool findNextState(const LoopEnd& exit, const Loop& loop, const DominatorTree& dominators,
                   ValueToValueMapTy& next) {
  const LastPass last{exit, loop, dominators};
  if (loop.getLoopLatch() == nullptr) return false;
  for (PHINode& phi : loop.getHeader()->phis()) {
    if (!phi.getType()->isFloatingPointTy()) continue;
    Value* value = phi.getIncomingValueForBlock(loop.getLoopLatch());
    if (&phi == exit.size || !dominators.dominates(value, exit.branch) || last.keeps(phi))
      return false;
    next[&phi] = value;
  }
  return !next.empty();
}

}  // namespace revenant::transform
