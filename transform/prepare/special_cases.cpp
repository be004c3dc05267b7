#include "prepare/special_cases.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/outcomes.hpp"
#include "prepare/roundings.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/tallies.hpp"
#include "prepare/work.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool isRounded(Value* whole, Value* number) {
  Value* rounded = nullptr;
  if (!match(whole, m_SIToFP(m_ZExtOrSExtOrSelf(m_FPToSI(m_Value(rounded))))) &&
      !match(whole, m_UIToFP(m_FPToUI(m_Value(rounded))))) {
    if (!isRounding(*whole)) return false;
    rounded = cast<User>(whole)->getOperand(0);
  }
  return isSpelledAlike(rounded, number) || isRounded(rounded, number) ||
         match(rounded, m_FAdd(m_Specific(number), m_Constant()));
}

// The number that it tests for being whole, or null.
Value* wholeNumberOf(const ZeroTest& test) {
  Value* a = test.a;
  Value* b = test.b;
  if (match(b, m_AnyZeroFP())) {
    const auto operand = [&](unsigned k) { return cast<User>(a)->getOperand(k); };
    // The model of modf gives its result a slope.
    if (calleeName(a) == "revenant_mark_linear") a = operand(0);
    if (isLibm(a, "modf") || match(a, m_FRem(m_Value(), m_FPOne())) ||
        (isLibm(a, "fmod") && match(operand(1), m_FPOne())))
      return operand(0);
    if (!match(test.a, m_FSub(m_Value(a), m_Value(b)))) return nullptr;
  }
  return isRounded(a, b) ? b : (isRounded(b, a) ? a : nullptr);
}

bool isOfFunctionLibrary(const ZeroTest& test) {
  static const Regex files("boost/math/|Eigen/src/MatrixFunctions/MatrixPower");
  const DebugLoc line = lineOf(*test.comparison);
  return test.comparison->isEquality() && line && files.match(line->getFilename());
}

bool isUsedFrom(BasicBlock& general, const Value& number, const DominatorTree& dominators) {
  return any_of(instructions(*general.getParent()), [&](const Instruction& step) {
    const auto isNumber = [&](const Value* each) { return isSpelledAlike(each, &number); };
    // A call that does no work only prints it.
    return !isa<FCmpInst>(step) && dominators.dominates(&general, step.getParent()) &&
           any_of(step.operand_values(), isNumber) && (!isa<CallBase>(step) || isWork(step));
  });
}

// As in `product *= factor; if (product == 0) break;`. Its slope needs the later factors too.
bool isRunningProduct(const ZeroTest& test) {
  const auto isCarried = [&](const User* each) {
    return isa<PHINode>(each) && match(test.a, m_c_FMul(m_Specific(each), m_Value()));
  };
  if (!match(test.b, m_AnyZeroFP())) return false;
  return any_of(test.a->users(), isCarried) ||
         (isa<PHINode>(test.a) && any_of(cast<User>(test.a)->operand_values(), [&](Value* next) {
            return match(next, m_c_FMul(m_Specific(test.a), m_Value()));
          }));
}

// An equal side that uses the number may well give it its slope. One of two that is used is kept,
// as where a queue's entry is compared with the best so far, and the stale ones are dropped.
bool goesOnWithNumber(const Steered& steered, const Sides& sides, const ZeroTest& test,
                      const DominatorTree& dominators) {
  const auto isUsed = [&](const Value* number) {
    return isUsedFrom(*steered.favoured, *number, dominators);
  };
  if (steered.favoured->getSinglePredecessor() == nullptr ||
      dominators.dominates(steered.favoured, test.comparison->getParent()))
    return false;
  if (isa<Constant>(test.b))
    return isUsed(test.a) && none_of(*steered.favoured, keepsChoice) && !isRunningProduct(test);
  return (isUsed(test.a) || isUsed(test.b)) && none_of(make_pointee_range(sides.other), isWork);
}

// A search for a pivot only passes over the zeros.
bool passesOver(const Steered& steered, const LoopInfo& loops) {
  const Loop* loop = loops.getLoopFor(steered.branch->getParent());
  return loop != nullptr && loop->contains(steered.favoured) && !loop->contains(steered.other);
}

// As where a matrix is split at a zero beside its diagonal. The place is all that the test gives.
bool endsSearch(const Steered& steered, const ZeroTest& test, const LoopInfo& loops) {
  const Loop* loop = loops.getLoopFor(steered.branch->getParent());
  if (loop == nullptr || !match(test.b, m_AnyZeroFP()) || loop->contains(steered.favoured) ||
      !loop->contains(steered.other))
    return false;
  const auto isUsedAfter = [&](const Instruction& step) {
    return step.getType()->isIntOrPtrTy() && !step.getType()->isIntegerTy(1) &&
           any_of(step.users(),
                  [&](const User* each) { return !loop->contains(cast<Instruction>(each)); });
  };
  return any_of(loop->blocks(),
                [&](const BasicBlock* block) { return any_of(*block, isUsedAfter); });
}

bool isOrdering(const Value* value) {
  if (const auto* choice = dyn_cast<SelectInst>(value)) value = choice->getCondition();
  const auto* comparison = dyn_cast<CmpInst>(value);
  // That of a loop's count puts nothing in order.
  return comparison != nullptr && comparison->isRelational() &&
         !match(comparison->getOperand(0), m_Add(m_Value(), m_One()));
}

bool ordersSameNumbers(const Value* value, const ZeroTest& test) {
  const auto* ordering = dyn_cast<FCmpInst>(value);
  return ordering != nullptr && isOrdering(ordering) &&
         Pair::of(ordering->getOperand(0), ordering->getOperand(1))
                 .agreesWith(Pair::of(test.a, test.b)) != 0;
}

bool areOrderedToo(const ZeroTest& test) {
  return !isa<Constant>(Pair::of(test.a, test.b).second) &&
         any_of(instructions(*test.comparison->getFunction()),
                [&](const Instruction& each) { return ordersSameNumbers(&each, test); });
}

// As in `a.time != b.time ? a.time < b.time : a.id < b.id`, or a comparison for qsort.
bool breaksTie(const ZeroTest& test, const Consequences& consequences) {
  const auto ordersNext = [](const Steered& each) {
    return each.favoured->getSinglePredecessor() != nullptr &&
           any_of(*each.favoured,
                  [](const Instruction& step) {
                    return isOrdering(&step) &&
                           (!isa<FCmpInst>(step) || !isa<Constant>(step.getOperand(1)));
                  }) &&
           none_of(*each.favoured, [](Instruction& step) { return step.mayWriteToMemory(); });
  };
  // The test may itself be made of orderings.
  const auto ordersOthers = [&](const Value* each) {
    return isOrdering(each) && each != test.comparison && each != test.otherEdge;
  };
  const auto isOfOrder = [&](const Flag& flag) {
    return any_of(flag.value->users(), [&](const User* each) {
      // One that writes may return a status.
      if (isa<ReturnInst>(each))
        return none_of(instructions(*test.comparison->getFunction()), writes);
      // The three cases of one pair are no order yet, as in weak_order.
      const bool isThreeWay = isa<SelectInst>(each) &&
                              ordersSameNumbers(each->getOperand(0), test) &&
                              all_of(each->users(), IsaPred<SwitchInst>);
      return !isThreeWay && each->getType()->isIntegerTy() &&
             any_of(each->operand_values(), ordersOthers);
    });
  };
  return areOrderedToo(test) &&
         (any_of(consequences.flags, isOfOrder) || any_of(consequences.branches, ordersNext));
}

// Whether the flag gets out of sight there, or chooses something other than another flag.
bool passesOn(const Use& use, const Flag& flag, const ZeroTest& test) {
  const auto& user = cast<Instruction>(*use.getUser());
  if (isa<StoreInst>(user)) return (!flag.isCount || storesSteeringCount(user)) && isWork(user);
  if (isa<CallBase>(user)) return isWork(user);
  if (isa<ICmpInst>(user)) return flag.isCount && !isa<Constant>(user.getOperand(1));
  // Which of several largest numbers is found is a kink.
  if (isa<SelectInst>(user) && user.getType()->isIntegerTy())
    return use.getOperandNo() == 0 && isa<Constant>(test.b) && !isa<Constant>(user.getOperand(1)) &&
           !isa<Constant>(user.getOperand(2));
  return isa<ReturnInst, SelectInst, SIToFPInst, UIToFPInst, GetElementPtrInst, InsertValueInst>(
      user);
}

}  // namespace

bool markKnownSpecialCase(const ZeroTest& test, Structure& structure) {
  const bool isOfLibrary = isOfFunctionLibrary(test);
  Value* whole = mayTestBound(*test.comparison) ? wholeNumberOf(test) : nullptr;
  if (!isOfLibrary && whole == nullptr) return false;
  Outcome outcome(test, structure);
  for (const Steered& each : outcome.consequences().branches) {
    if (isOfLibrary || isUsedFrom(*each.other, *whole, structure.dominators))
      outcome.addDepartures(each);
  }
  for (User* user : test.comparison->users()) {
    if (isOfLibrary && isa<SelectInst>(user) && user->getType()->isFloatingPointTy())
      outcome.addUse(*cast<Instruction>(user), outcome.consequences().flags.front());
  }
  return outcome.mark();
}

void markSpecialCase(const ZeroTest& test, ArrayRef<Instruction*> tried, Structure& structure) {
  Outcome outcome(test, structure);
  const auto& [flags, branches] = outcome.consequences();
  if (breaksTie(test, outcome.consequences())) return;
  for (const Flag& flag : flags) {
    for (const Use& use : flag.value->uses()) {
      auto& user = cast<Instruction>(*use.getUser());
      if (!is_contained(tried, &user) && passesOn(use, flag, test)) outcome.addUse(user, flag);
    }
  }
  for (const Steered& each : branches) {
    const Sides sides(each);
    // A check such as `assert(a[i][j] == a[j][i])` has no general method.
    if (!sides.otherReturns || passesOver(each, structure.loops) ||
        goesOnWithNumber(each, sides, test, structure.dominators))
      continue;
    // A trial sees only numbers.
    const auto counts = is_contained(tried, each.branch) ? keepsChoice : isWork;
    if (!endsSearch(each, test, structure.loops) && !isRunningProduct(test) &&
        none_of(make_pointee_range(sides.other), counts) &&
        none_of(make_pointee_range(sides.rest), counts))
      continue;
    if (each.isByCount) {
      outcome.addCount();
      continue;
    }
    outcome.addDepartures(each);
    outcome.addDetours(each,
                       [&](const Instruction& step) { return counts(step) && !onlyMoves(step); });
  }
  outcome.mark();
}

}  // namespace revenant::transform
