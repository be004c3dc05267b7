#include "prepare/extremes.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <algorithm>

#include "prepare/choices.hpp"
#include "prepare/kink.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

struct Extreme {
  Loop* loop;
  // What weighs the best number so far against the next.
  Instruction* contest;
  Value* next;
  // Those that the contest decides: the best number, and its address or index.
  SmallVector<PHINode*, 2> variables;
  // It also decides another number.
  bool hasCompanion;
};

// What the variable may become in one pass, and the choices on the way.
SetVector<Value*> coursesOf(PHINode& variable, const Loop& loop) {
  return sliceOf(&variable, [&](Instruction& step) {
    const bool chooses = isa<PHINode, SelectInst>(step) || isLargestOrLeast(step);
    const bool isOther = &step != &variable && isVariable(&step, loop);
    return chooses && loop.contains(&step) && !isOther ? dataOf(step) : SmallVector<Value*>();
  });
}

bool isLoadedBy(Value* number, PHINode* place) {
  auto* load = dyn_cast<LoadInst>(number);
  return load != nullptr && sliceOf(load->getPointerOperand(), formulaOf).contains(place);
}

void addExtremes(Loop& loop, const DominatorTree& dominators, SmallVectorImpl<Extreme>& found) {
  MapVector<Instruction*, SmallVector<PHINode*, 2>> decided;
  for (PHINode& variable : loop.getHeader()->phis()) {
    SetVector<Instruction*> contests;
    for (Value* each : coursesOf(variable, loop)) {
      auto* step = dyn_cast<Instruction>(each);
      if (step == nullptr || !loop.contains(step) || isVariable(step, loop)) continue;
      if (isa<CallBase>(step) && isLargestOrLeast(*step)) contests.insert(step);
      for (Value* condition : conditionsOf(*step, dominators)) {
        auto* test = dyn_cast<FCmpInst>(condition);
        if (test != nullptr && test->isRelational() && loop.contains(test)) contests.insert(test);
      }
    }
    for (Instruction* each : contests) decided[each].push_back(&variable);
  }
  for (const auto& [contest, variables] : decided) {
    if (!contest->getOperand(0)->getType()->isFloatingPointTy()) continue;
    for (const unsigned k : {0, 1}) {
      Value* best = contest->getOperand(k);
      Value* next = contest->getOperand(1 - k);
      SmallVector<PHINode*, 2> own(variables);
      const auto isOtherNumber = [&](PHINode* each) {
        return each->getType()->isFPOrFPVectorTy() && each != best;
      };
      erase_if(own, isOtherNumber);
      // Each test of an `else if` has a say in the other's extreme too.
      const auto isCompanion = [&](PHINode* each) {
        return isOtherNumber(each) && !coursesOf(*each, loop).contains(next);
      };
      const auto holdsBest = [&](PHINode* each) {
        return each == best
                   ? coursesOf(*each, loop).contains(next)
                   : isLoadedBy(best, each) && isa<LoadInst>(next) && !isLoadedBy(next, each);
      };
      if (!isFixedIn(loop, next) && any_of(own, holdsBest))
        found.push_back({&loop, contest, next, own, any_of(variables, isCompanion)});
    }
  }
}

SmallVector<Extreme> findExtremes(const LoopInfo& loops, const DominatorTree& dominators) {
  SmallVector<Extreme> found;
  for (Loop* loop : loops.getLoopsInPreorder()) addExtremes(*loop, dominators, found);
  return found;
}

SmallVector<Place> arraysIn(Value* number) {
  SmallVector<Place> arrays;
  for (Value* each : sliceOf(number, formulaOf)) {
    if (isElement(each))
      append_range(arrays, arraysOf(getLoadStorePointerOperand(each), *cast<LoadInst>(each)));
  }
  return arrays;
}

bool areOfSameNumbers(const Extreme& one, const Extreme& other) {
  if (one.contest == other.contest) return false;
  if (one.loop == other.loop) return isSpelledAlike(one.next, other.next);
  const SmallVector<Place> arrays = arraysIn(one.next);
  return !arrays.empty() && arrays == arraysIn(other.next);
}

// The last that a run passes on its way to both.
BasicBlock* blockBefore(const Loop& loop, Instruction& result, const DominatorTree& dominators) {
  return dominators.findNearestCommonDominator(dominators[loop.getHeader()]->getIDom()->getBlock(),
                                               result.getParent());
}

// A place may also find a neighbour, a number of another array, or one that has replaced it.
bool rereads(Instruction& load, const Extreme& extreme, const DominatorTree& dominators) {
  const auto* step = dyn_cast<GetElementPtrInst>(load.getOperand(0));
  if (load.getType() != extreme.next->getType() || arraysIn(&load) != arraysIn(extreme.next) ||
      (step != nullptr && (step->hasAllConstantIndices() || step->getNumIndices() > 1)))
    return false;
  const BasicBlock* top = blockBefore(*extreme.loop, load, dominators);
  SetVector<BasicBlock*> ways(pred_begin(load.getParent()), pred_end(load.getParent()));
  for (BasicBlock* block : growing(ways)) {
    if (block == top) continue;
    if (any_of(*block, writes)) return false;
    ways.insert(pred_begin(block), pred_end(block));
  }
  return std::none_of(load.getParent()->begin(), load.getIterator(), writes);
}

// As where a branch stores the index.
bool decidesWrite(const Instruction& contest) {
  return any_of(contest.users(), [](const User* each) {
    return isa<BranchInst>(each) &&
           any_of(successors(cast<BranchInst>(each)), [](const BasicBlock* side) {
             return side->getSinglePredecessor() != nullptr && any_of(*side, writes);
           });
  });
}

// Whether the use only hands the best number or its place on.
bool handsOn(Instruction& user, const Extreme& extreme, const LoopInfo& loops,
             const DominatorTree& dominators) {
  if (isa<LoadInst>(user)) {
    return extreme.loop->contains(&user) ? is_contained(extreme.contest->operand_values(), &user)
                                         : rereads(user, extreme, dominators);
  }
  if (user.getType()->isFloatingPointTy())
    return isa<PHINode, SelectInst>(user) || isLargestOrLeast(user);
  if (isa<PHINode>(user))
    return is_contained(extreme.variables, &user) || !loops.isLoopHeader(user.getParent());
  return isa<SelectInst, GetElementPtrInst, ZExtInst, SExtInst>(user);
}

// Whether a step that hands it on may also hand on a number that took no part in the contest.
bool letsOtherIn(Instruction& step, const SetVector<Instruction*>& steps, const Extreme& extreme,
                 const DominatorTree& dominators) {
  if (isa<LoadInst, GetElementPtrInst, CastInst>(step) || isVariable(&step, *extreme.loop))
    return false;
  const auto isNext = [&](const Value* each) { return isSpelledAlike(each, extreme.next); };
  const bool isInside = extreme.loop->contains(&step);
  const auto weighsNext = [&](const Value* each) {
    return isa<FCmpInst>(each) && any_of(cast<User>(each)->operand_values(), isNext);
  };
  // A mask or a fresh start overrules the contest.
  if (isInside && !all_of(conditionsOf(step, dominators), weighsNext)) return true;
  if (isInside && !step.getType()->isFloatingPointTy()) return false;
  const SmallPtrSet<BasicBlock*, 1> top{blockBefore(*extreme.loop, step, dominators)};
  const auto mayHaveLooped = [&](const BasicBlock* way) {
    return !top.contains(way) && isPotentiallyReachable(extreme.loop->getHeader(), way, &top);
  };
  const auto* join = dyn_cast<PHINode>(&step);
  const SmallVector<Value*> arms = dataOf(step);
  return any_of(seq(isa<CallBase>(step) ? 2 : arms.size()), [&](std::size_t k) {
    return (join == nullptr || mayHaveLooped(join->getIncomingBlock(k))) &&
           !steps.contains(dyn_cast<Instruction>(arms[k])) && !(isInside && isNext(arms[k]));
  });
}

// The numbers that the code after the loop knows it by. Nothing if its place has another use, or
// the loop itself computes with it: those keep to the slope of one number.
std::optional<SmallVector<Instruction*>> resultsOf(const Extreme& extreme, const LoopInfo& loops,
                                                   const DominatorTree& dominators) {
  if (extreme.hasCompanion || decidesWrite(*extreme.contest)) return std::nullopt;
  SmallVector<Instruction*> results;
  SetVector<Instruction*> steps(extreme.variables.begin(), extreme.variables.end());
  for (Instruction* step : growing(steps)) {
    if (step->getType()->isFloatingPointTy() && !extreme.loop->contains(step)) {
      results.push_back(step);
      continue;
    }
    for (User* each : step->users()) {
      auto* user = cast<Instruction>(each);
      if (isa<FCmpInst>(user)) continue;
      if (!handsOn(*user, extreme, loops, dominators)) return std::nullopt;
      steps.insert(user);
    }
  }
  const auto letsIn = [&](Instruction* each) {
    return letsOtherIn(*each, steps, extreme, dominators);
  };
  return any_of(steps, letsIn) ? std::nullopt : std::optional(results);
}

void takeMean(const Extreme& extreme, ArrayRef<Instruction*> results, DominatorTree& dominators) {
  const Loop& loop = *extreme.loop;
  Value* a = extreme.contest->getOperand(0);
  Value* b = extreme.contest->getOperand(1);
  IRBuilder<> builder(extreme.contest);
  AllocaInst* misses = newSlotFor(loop, builder.getInt64Ty());
  AllocaInst* areEqual = newSlotFor(loop, builder.getInt1Ty());
  AllocaInst* sum = newSlotFor(loop, a->getType());
  // The first number is no tie with a start such as infinity.
  const bool hasStart = any_of(extreme.variables, [](PHINode* each) {
    return any_of(each->incoming_values(), IsaPred<ConstantFP>);
  });
  Value* isTie = builder.CreateFCmpOEQ(a, b);
  Value* count =
      builder.CreateAdd(builder.CreateLoad(builder.getInt64Ty(), misses),
                        builder.CreateZExt(builder.CreateNot(isTie), builder.getInt64Ty()));
  builder.CreateStore(count, misses);
  builder.CreateStore(
      builder.CreateAnd(isTie, builder.CreateICmpULE(count, builder.getInt64(hasStart ? 1 : 0))),
      areEqual);
  builder.CreateStore(builder.CreateFAdd(a, b), sum);
  for (Instruction* result : results) {
    // The loop may be skipped the next time round.
    builder.SetInsertPoint(blockBefore(loop, *result, dominators)->getTerminator());
    builder.CreateStore(builder.getFalse(), areEqual);
    builder.SetInsertPoint(placeAfter(*result));
    builder.SetCurrentDebugLocation(extreme.contest->getDebugLoc());
    Value* zero = ConstantFP::getZero(a->getType());
    Value* both = builder.CreateLoad(a->getType(), sum);
    replaceSlope(builder, *result, builder.CreateLoad(builder.getInt1Ty(), areEqual),
                 {ConstantFP::get(a->getType(), 0.5), both, zero, zero});
  }
  PromoteMemToReg({misses, areEqual, sum}, dominators);
}

}  // namespace

unsigned countExtremes(Function& function) {
  const DominatorTree dominators(function);
  return findExtremes(LoopInfo(dominators), dominators).size();
}

void reconcileExtremes(Function& copy) {
  DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  const SmallVector<Extreme> extremes = findExtremes(loops, dominators);
  const auto paired = to_vector(make_filter_range(extremes, [&](const Extreme& one) {
    return any_of(extremes, [&](const Extreme& other) { return areOfSameNumbers(one, other); });
  }));
  for (const Extreme& each : paired) formLCSSARecursively(*each.loop, dominators, &loops, nullptr);
  // All is decided before any result is replaced.
  const auto results = map_to_vector(
      paired, [&](const Extreme& each) { return resultsOf(each, loops, dominators); });
  for (const auto [extreme, own] : zip(paired, results)) {
    const bool followsFixedOne = any_of(zip(paired, results), [&](const auto& other) {
      return !std::get<1>(other) && areOfSameNumbers(extreme, std::get<0>(other));
    });
    if (own && !followsFixedOne) takeMean(extreme, *own, dominators);
  }
}

}  // namespace revenant::transform
