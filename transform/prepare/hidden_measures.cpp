#include "prepare/hidden_measures.hpp"

#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/guards.hpp"
#include "prepare/measures.hpp"
#include "prepare/recursions.hpp"
#include "prepare/reduced_measures.hpp"
#include "prepare/restated_tests.hpp"
#include "prepare/step_control.hpp"
#include "prepare/stored_measures.hpp"
#include "prepare/zero_norms.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// The outermost level of a recursion is the one that reports, as a V-cycle's does.
bool inlineOnce(CallBase* call) {
  if (call == nullptr || isUnrolled(*call)) return false;
  labelOwnCalls(*call->getCalledFunction());
  return inlineUnlessHuge(call);
}

// A loop's first test may stand before it.
bool inlineAll(const Function& callee, Function& copy) {
  return count_if(all<CallBase>(copy), [&](CallBase* each) {
           return each->getCalledFunction() == &callee && effectOf(*each).kind == Effect::Body &&
                  inlineUnlessHuge(each);
         }) != 0;
}

// As in `while (!isConverged())`.
bool isTestOf(CallBase& call, const Loop& loop, const DominatorTree& dominators) {
  const auto isOfMeasure = [&](FCmpInst* test) {
    return mayTestBound(*test) && any_of(test->operand_values(), [&](Value* size) {
             const auto* given = dyn_cast<Argument>(size);
             // What a monitor has kept may be a size of any form.
             return (isa<LoadInst>(size) && test->isRelational()) ||
                    Measure::mayBe(given != nullptr ? *call.getArgOperand(given->getArgNo())
                                                    : *size);
           });
  };
  const auto ends = [&](const Steered& each) {
    return loop.contains(each.branch) && loop.contains(each.favoured) != loop.contains(each.other);
  };
  return call.getType()->isIntegerTy() && effectOf(call).kind == Effect::Body &&
         call.getCalledFunction() != call.getFunction() &&
         any_of(branchesOn(call, true, dominators), ends) &&
         any_of(all<FCmpInst>(*call.getCalledFunction()), isOfMeasure);
}

// The condition that leads to the favoured side.
Constant* choiceOf(const Steered& steered) {
  Type* type = steered.branch->getOperand(0)->getType();
  auto* cases = dyn_cast<SwitchInst>(steered.branch);
  if (cases == nullptr)
    return ConstantInt::getBool(type, steered.favoured == steered.branch->getSuccessor(0));
  ConstantInt* found = cases->findCaseDest(steered.favoured);
  return found != nullptr ? found : Constant::getAllOnesValue(type);
}

// One that is decided by what a search has found, be that a flag or an index.
std::optional<Steered> exitAfter(BasicBlock& found, const Loop& loop,
                                 const DominatorTree& dominators) {
  constexpr std::size_t kMostSteps = 16;
  SetVector<User*> results;
  for (BasicBlock* join : {&found, found.getSingleSuccessor()}) {
    if (join == nullptr) continue;
    for (PHINode& phi : join->phis()) results.insert(&phi);
  }
  for (User* each : growing(results) | std::views::take(kMostSteps)) {
    if (each->getType()->isIntOrPtrTy()) results.insert(each->user_begin(), each->user_end());
    if (!each->getType()->isIntegerTy(1)) continue;
    for (const bool value : {true, false}) {
      for (const Steered& exit : branchesOn(*each, value, dominators)) {
        if (loop.contains(exit.branch) && exit.leaves(loop) &&
            !isa<UnreachableInst>(exit.favoured->getTerminator()))
          return exit;
      }
    }
  }
  return std::nullopt;
}

class Uncoverer {
 public:
  explicit Uncoverer(Function& copy) : copy_(copy), dominators_(copy), loops_(dominators_) {}

  // True if it has changed the function, and is then out of date.
  bool takeStep() {
    const SmallVector<StepTest> steps = findStepTests(copy_);
    if (any_of(steps, [&](const StepTest& each) { return uncoverSize(*each.error, nullptr); }))
      return true;
    if (any_of(findHiddenLengths(copy_), inlineOnce)) return true;
    if (loops_.empty() && !callsItself(copy_)) return false;
    if (restateOneTest(copy_, steps, dominators_, loops_)) return true;
    const SmallVector<BoundTest> tests = findBoundTests(copy_, dominators_);
    if (any_of(tests, [&](const BoundTest& each) {
          return (mayTestZeroNorm(each, dominators_, loops_) ||
                  endsRecursion(each, dominators_, loops_)) &&
                 uncoverSize(*each.size, nullptr);
        }))
      return true;
    for (const BoundTest& test : tests) {
      const Loop* loop = loops_.getLoopFor(test.branch->getParent());
      if (loop == nullptr || isSettled(*test.comparison)) continue;
      if (!test.leaves(*loop)) {
        if (uncoverSearch(test, loop)) return true;
        continue;
      }
      if (separateNest(test, *loop) || gatherLargest(test, *loop) || uncoverSize(*test.size, loop))
        return true;
      if (Measure::mayBe(*test.size) && any_of(tests, [&](const BoundTest& guard) {
            return guard.guards(*loop, dominators_, loops_) && uncoverSize(*guard.size, loop);
          }))
        return true;
    }
    return any_of(all<CallBase>(copy_), [&](CallBase* call) {
      const Loop* loop = loops_.getLoopFor(call->getParent());
      return loop != nullptr && isTestOf(*call, *loop, dominators_) &&
             inlineAll(*call->getCalledFunction(), copy_);
    });
  }

 private:
  // `depth` limits how many reductions may lie within each other.
  bool uncoverSize(Value& size, const Loop* loop, unsigned depth = 2) {
    return any_of(Measure::unknownsOf(size, loop), [&](Instruction* each) {
      if (auto* load = dyn_cast<LoadInst>(each)) {
        return inlineOnce(writers_.writerOf(*load)) || guessContents(*load, writers_) ||
               guessElement(*load, loop, writers_);
      }
      auto* call = cast<CallBase>(each);
      if (!isSampleMark(*call)) return inlineOnce(call);
      const auto uncover = [&](Value* part) { return uncoverSize(*part, nullptr, depth - 1); };
      return depth > 0 && (any_of(partsBehind(*call), uncover) || guessPart(*call));
    });
  }

  // With no count of its own, an iteration may have been merged with the loop that it begins with.
  // Its passes then go round by setting that one's index back.
  static bool separateNest(const BoundTest& test, const Loop& loop) {
    BasicBlock* header = loop.getHeader();
    BasicBlock* latch = loop.getLoopLatch();
    BasicBlock* before = loop.getLoopPredecessor();
    if (test.other != latch || before == nullptr ||
        latch->getFirstNonPHIOrDbg() != latch->getTerminator() ||
        latch->getSingleSuccessor() == nullptr)
      return false;
    BasicBlock* again = test.branch->getParent();
    const bool setsBack = any_of(header->phis(), [&](PHINode& index) {
      Value* next = index.getIncomingValueForBlock(latch);
      return !index.getType()->isFloatingPointTy() &&
             next->DoPHITranslation(latch, again) == index.getIncomingValueForBlock(before);
    });
    if (!setsBack || !TryToSimplifyUncondBranchFromEmptyBlock(latch)) return false;
    SplitBlockPredecessors(header, {before, again}, "");
    return true;
  }

  // `if (fabs(change) > tolerance) again = true` is a test of the largest change.
  bool gatherLargest(const BoundTest& test, const Loop& loop) {
    const Loop* nest = loops_.getLoopFor(test.comparison->getParent());
    while (nest != nullptr && nest->getParentLoop() != &loop) nest = nest->getParentLoop();
    if (nest == nullptr || !test.isNeeded || !Measure::of(*test.size, nullptr)) return false;
    settle(*test.comparison);
    Type* type = test.size->getType();
    const std::array slots{keepLargest(*test.size, *test.comparison, *nest),
                           keepLargest(*test.bound, *test.comparison, *nest)};
    IRBuilder<> builder(test.branch);
    builder.SetCurrentDebugLocation(lineOf(*test.comparison));
    Value* largest = builder.CreateLoad(type, slots[0]);
    Value* bound = dominators_.dominates(test.bound, test.branch)
                       ? test.bound
                       : builder.CreateLoad(type, slots[1]);
    test.branch->setOperand(
        0, emitIdleTest(builder, largest, bound, choiceOf(test), test.branch->getOperand(0)));
    PromoteMemToReg(slots, dominators_);
    return true;
  }

  // A search for a large element may be all that decides whether the loop around it goes on.
  bool uncoverSearch(BoundTest test, const Loop* nest) {
    if (nest->contains(test.other) || test.branch->getOperand(0) != test.comparison) return false;
    while (nest->getParentLoop() != nullptr && !nest->getParentLoop()->contains(test.other))
      nest = nest->getParentLoop();
    const Loop* outer = nest->getParentLoop();
    if (outer == nullptr || !Measure::of(*test.size, nullptr)) return false;
    SmallVector<Loop::Edge> exits;
    nest->getExitEdges(exits);
    for (const auto [from, to] : exits) {
      if (outer->contains(to) || !isa<BranchInst>(from->getTerminator()) ||
          isa<UnreachableInst>(to->getTerminator()))
        continue;
      joinExits(*nest, {SplitEdge(from, to), SplitEdge(test.branch->getParent(), test.other)});
      return true;
    }
    const std::optional<Steered> exit = exitAfter(*test.other, *outer, dominators_);
    if (!exit) return false;
    test.branch = exit->branch;
    test.favoured = exit->favoured;
    return gatherLargest(test, *outer);
  }

  // The first way leaves the outer loop too, and the second does not. Both are led through a flag.
  void joinExits(const Loop& nest, std::array<BasicBlock*, 2> ways) {
    SmallVector<Instruction*> seenAfter;
    for (BasicBlock* block : concat<BasicBlock* const>(nest.getBlocks(), ways))
      append_range(seenAfter, make_pointer_range(*block));
    erase_if(seenAfter, [&](Instruction* each) {
      return all_of(each->users(),
                    [&](User* user) { return nest.contains(cast<Instruction>(user)); });
    });
    const auto rests =
        map_to_vector(ways, [](BasicBlock* way) { return SplitBlock(way, way->getTerminator()); });
    const auto slots =
        map_to_vector(seenAfter, [](Instruction* each) { return DemoteRegToStack(*each); });
    IRBuilder<> builder(BasicBlock::Create(copy_.getContext(), "", &copy_));
    PHINode* isDone = builder.CreatePHI(builder.getInt1Ty(), 2);
    builder.CreateCondBr(isDone, rests[0], rests[1]);
    for (BasicBlock* way : ways) {
      way->getTerminator()->setSuccessor(0, isDone->getParent());
      isDone->addIncoming(builder.getInt1(way == ways[0]), way);
    }
    dominators_.recalculate(copy_);
    PromoteMemToReg(slots, dominators_);
  }

  Function& copy_;
  DominatorTree dominators_;
  LoopInfo loops_;
  MeasureWriters writers_;
};

}  // namespace

void uncoverMeasures(Function& copy) {
  constexpr unsigned kMostSteps = 64;
  for (unsigned count = 0; count < kMostSteps && Uncoverer(copy).takeStep();) ++count;
}

}  // namespace revenant::transform
