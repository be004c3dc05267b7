#include "prepare/work.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "prepare/shortcuts.hpp"
#include "prepare/tallies.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// As a logger is.
bool isGivenText(const CallBase& call) {
  static const Regex types("basic_string|PKc|RSo");
  return types.match(calleeName(&call)) || any_of(call.args(), [](const Value* each) {
           StringRef text;
           return each->getType()->isPointerTy() && getConstantStringInfo(each, text);
         });
}

// Whether it does arithmetic on numbers, or any function that it calls does.
bool computes(const Function& function) {
  SetVector<const Function*> reached;
  reached.insert(&function);
  return std::ranges::any_of(growing(reached), [&](const Function* each) {
    return any_of(instructions(*each), [&](const Instruction& step) {
      if (const auto* call = dyn_cast<CallBase>(&step);
          call && effectOf(*call).kind == Effect::Body)
        reached.insert(call->getCalledFunction());
      return isa<BinaryOperator, CallBase>(step) && step.getType()->isFloatingPointTy();
    });
  });
}

bool isTally(const Value* count) {
  const Value* earlier = nullptr;
  return match(count, m_Add(m_Value(earlier), m_One())) && isa<LoadInst, PHINode>(earlier);
}

// As where a bit of std::vector<bool> is set or cleared.
bool choosesWhatIsStored(const PHINode& choice) {
  return choice.getType()->isIntegerTy() &&
         any_of(choice.incoming_values(), IsaPred<BinaryOperator>) &&
         none_of(choice.incoming_values(), isTally) && any_of(choice.users(), IsaPred<StoreInst>);
}

bool isWorkAt(const Instruction& step, unsigned depth) {
  constexpr unsigned kDeepestCall = 3;
  if (isInText(step.getDebugLoc()) || shortcutOf(step)) return false;
  if (isa<StoreInst>(step)) return !isTally(step.getOperand(0)) || storesSteeringCount(step);
  if (const auto* choice = dyn_cast<PHINode>(&step))
    return !step.getType()->isIntegerTy() || choosesWhatIsStored(*choice);
  const auto* call = dyn_cast<CallBase>(&step);
  if (call == nullptr)
    return step.getType()->isFloatingPointTy() && !isa<LoadInst, FPExtInst>(step);
  if (isBlockOperation(step)) return true;
  const Effect::Kind kind = effectOf(*call).kind;
  if (kind != Effect::Body) {
    return is_contained({Effect::Foreign, Effect::Operates, Effect::Relinks}, kind) ||
           (kind == Effect::Computes && step.getType()->isFloatingPointTy());
  }
  if (call->getType()->isFPOrFPVectorTy()) return true;
  if (isGivenText(*call)) return computes(*call->getCalledFunction());
  return depth == kDeepestCall ||
         any_of(instructions(*call->getCalledFunction()),
                [&](const Instruction& each) { return isWorkAt(each, depth + 1); });
}

}  // namespace

bool isInText(const DILocation* line) {
  static const Regex files(
      "/include/c[+][+]/.*/(basic_(string|ios)|[a-z]*stream|ios_base|iomanip|format|charconv)");
  for (; line != nullptr; line = line->getInlinedAt()) {
    if (files.match(line->getFilename())) return true;
  }
  return false;
}

bool isWork(const Instruction& step) { return isWorkAt(step, 0); }

bool keepsChoice(const Instruction& step) {
  if (const auto* choice = dyn_cast<PHINode>(&step)) return choosesWhatIsStored(*choice);
  return isa<StoreInst>(step) && step.getOperand(0)->getType()->isIntOrPtrTy() &&
         !onlyMoves(step) && isWork(step);
}

bool onlyMoves(const Instruction& step) {
  // An exchange changes a determinant's sign, and what was loaded before it.
  if (isa<PHINode>(step))
    return any_of(step.operand_values(),
                  [](const Value* each) { return isa<LoadInst, UnaryOperator>(each); });
  if (isa<StoreInst>(step)) return isa<LoadInst>(step.getOperand(0));
  const auto* call = dyn_cast<CallBase>(&step);
  return !step.mayWriteToMemory() || isa<MemTransferInst>(step) ||
         (call != nullptr && (effectOf(*call).kind == Effect::Computes ||
                              calleeName(call).contains_insensitive("swap")));
}

bool decidesWork(Value& test, const DominatorTree& dominators) {
  const auto [flags, branches] = consequencesOf(test, true, dominators);
  const auto choosesOrAnswers = [](const Flag& flag) {
    return any_of(flag.value->users(), [](const User* each) {
      return isa<ReturnInst>(each) ||
             (isa<SelectInst>(each) && each->getType()->isFloatingPointTy());
    });
  };
  return any_of(flags, choosesOrAnswers) || any_of(branches, [](const Steered& each) {
           const Sides sides(each);
           return any_of(make_pointee_range(sides.other), isWork) ||
                  any_of(make_pointee_range(sides.rest), isWork);
         });
}

Sides::Sides(const Steered& steered) {
  const auto reachedFrom = [&](const BasicBlock* first) {
    SetVector<const BasicBlock*> reached;
    reached.insert(first);
    for (const BasicBlock* block : growing(reached)) {
      if (block == steered.branch->getParent()) continue;
      for (const BasicBlock* next : successors(block)) {
        if (!next->isEHPad()) reached.insert(next);
      }
    }
    return reached;
  };
  const auto fromFavoured = reachedFrom(steered.favoured);
  const auto fromOther = reachedFrom(steered.other);
  const auto isOwn = [&](const BasicBlock* block) {
    return block == steered.branch->getParent() ||
           fromFavoured.contains(block) != fromOther.contains(block);
  };
  for (const BasicBlock* block : fromFavoured) {
    if (!fromOther.contains(block)) {
      append_range(rest, make_pointer_range(*block));
    } else if (any_of(predecessors(block), isOwn)) {
      append_range(rest, make_pointer_range(block->phis()));
    }
  }
  for (const BasicBlock* block : fromOther) {
    otherReturns |= isa<ReturnInst>(block->getTerminator()) || block == steered.branch->getParent();
    if (!fromFavoured.contains(block)) append_range(other, make_pointer_range(*block));
  }
}

}  // namespace revenant::transform
