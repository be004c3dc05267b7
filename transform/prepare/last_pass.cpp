#include "prepare/last_pass.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include <algorithm>

#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool isSum(const Value* value) {
  return match(value, m_CombineOr(m_FAdd(m_Value(), m_Value()), m_FSub(m_Value(), m_Value())));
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

  // Moves it before the test. False if it cannot be computed there.
  [[nodiscard]] bool hoist(Value* value) const {
    if (dominators.dominates(value, exit.branch)) return true;
    auto* step = cast<Instruction>(value);
    if (isa<PHINode>(step) || step->mayReadFromMemory() || !isSafeToSpeculativelyExecute(step) ||
        !all_of(step->operand_values(), [&](Value* each) { return hoist(each); }))
      return false;
    step->moveBefore(exit.branch);
    return true;
  }

  // Whether an address, a divisor or a callee may depend on the count.
  [[nodiscard]] bool indexes(PHINode& count) const {
    SetVector<const Value*> made;
    made.insert(&count);
    for (const Value* each : growing(made)) {
      if (!each->getType()->isIntegerTy() || isa<CallBase>(each)) return true;
      for (const User* user : each->users()) {
        const auto* step = cast<Instruction>(user);
        if (step->isIntDivRem() && step->getOperand(1) == each) return true;
        if (loop.contains(step) && !step->isTerminator() && !isa<SIToFPInst, UIToFPInst>(step) &&
            !(isa<SelectInst>(step) && step->getType()->isFloatingPointTy()))
          made.insert(step);
      }
    }
    return false;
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

Value* coreOf(Value* component) {
  Value* a = nullptr;
  Value* b = nullptr;
  Value* point = nullptr;
  const bool isRelative =
      match(component, m_FDiv(m_FSub(m_Value(a), m_Value(b)), m_Value(point))) &&
      (point == a || point == b || match(point, m_c_FAdd(m_Specific(a), m_Specific(b))));
  return isRelative ? cast<User>(component)->getOperand(0) : component;
}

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
  // An update that the result has no use for may have been moved past the test.
  const bool hasStepped =
      any_of(exit.measure.components(), [&](Value* each) { return last.hasAdded(coreOf(each)); });
  bool hasNumbers = false;
  for (PHINode& phi : loop.getHeader()->phis()) {
    const bool isNumber = phi.getType()->isFloatingPointTy();
    Value* value = phi.getIncomingValueForBlock(loop.getLoopLatch());
    const bool isAtHand = hasStepped ? last.hoist(value) : dominators.dominates(value, exit.branch);
    if (isNumber && (&phi == exit.size || !isAtHand || last.keeps(phi))) return false;
    // Only a series' next term may rest on its count: an index may then be past its end.
    if (isNumber || (hasStepped && isAtHand && !last.indexes(phi))) next[&phi] = value;
    hasNumbers |= isNumber;
  }
  return hasNumbers;
}

}  // namespace revenant::transform
