#include "prepare/extremes.hpp"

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
      // Each test of an `else if` has a say in the other's number too.
      erase_if(own,
               [&](PHINode* each) { return each->getType()->isFPOrFPVectorTy() && each != best; });
      const auto holdsBest = [&](PHINode* each) {
        return each == best
                   ? coursesOf(*each, loop).contains(next)
                   : isLoadedBy(best, each) && isa<LoadInst>(next) && !isLoadedBy(next, each);
      };
      if (!isFixedIn(loop, next) && any_of(own, holdsBest))
        found.push_back({&loop, contest, next, own});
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

// The numbers that the code after the loop knows it by. None if its place has any other use, which
// would keep to the slope of one number.
SmallVector<Instruction*> resultsOf(const Extreme& extreme, const LoopInfo& loops,
                                    const DominatorTree& dominators) {
  SmallVector<Instruction*> results;
  SetVector<Instruction*> steps(extreme.variables.begin(), extreme.variables.end());
  for (Instruction* step : growing(steps)) {
    const bool isNumber = step->getType()->isFloatingPointTy();
    if (isNumber && !extreme.loop->contains(step)) {
      results.push_back(step);
      continue;
    }
    for (User* each : step->users()) {
      auto* user = cast<Instruction>(each);
      if (isNumber) {
        if (isa<PHINode>(user) || isLargestOrLeast(*user)) steps.insert(user);
        continue;
      }
      if (is_contained(extreme.variables, user)) continue;
      const bool follows =
          isa<LoadInst>(user)
              ? extreme.loop->contains(user) || rereads(*user, extreme, dominators)
              : isa<PHINode, SelectInst, GetElementPtrInst, ZExtInst, SExtInst>(user);
      if (!follows || (isa<PHINode>(user) && loops.isLoopHeader(user->getParent()))) return {};
      if (!isa<LoadInst>(user) || !extreme.loop->contains(user)) steps.insert(user);
    }
  }
  return results;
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
    if (!own.empty()) takeMean(extreme, own, dominators);
  }
}

}  // namespace revenant::transform
