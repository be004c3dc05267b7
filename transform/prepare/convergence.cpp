#include "prepare/convergence.hpp"

#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/hidden_measures.hpp"
#include "prepare/idle_loops.hpp"
#include "prepare/last_pass.hpp"
#include "prepare/newton_steps.hpp"
#include "prepare/progress.hpp"
#include "prepare/recursions.hpp"
#include "prepare/reduced_measures.hpp"
#include "prepare/reruns.hpp"
#include "prepare/series.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/step_control.hpp"
#include "prepare/stored_measures.hpp"
#include "prepare/zero_norms.hpp"

namespace revenant::transform {

namespace {

// A mark and a branch of its loop share a node.
constexpr StringLiteral kIteration = "revenant.iteration";

class Marker {
 public:
  explicit Marker(Function& copy) : copy_(copy), dominators_(copy), loops_(dominators_) {}

  // False once there is none left. Each changes the function, so all are found anew.
  bool markOne() {
    for (const Iteration& iteration : findIterations(copy_, dominators_, loops_)) {
      for (const LoopEnd& end : concat<const LoopEnd>(iteration.exits, iteration.guards)) {
        if (isSettled(*end.comparison)) continue;
        settle(*end.comparison);
        if (!mark(end, iteration)) continue;
        refresh();
        return true;
      }
    }
    return false;
  }

 private:
  // The operands of a mark.
  struct Verdict {
    AllocaInst *sample, *isTaken, *allowance;

    void clearBefore(Instruction& place) const {
      for (AllocaInst* slot : {sample, isTaken, allowance})
        IRBuilder<>(&place).CreateStore(Constant::getNullValue(slot->getAllocatedType()), slot);
    }
  };

  bool mark(LoopEnd end, const Iteration& iteration) {
    const Loop& loop = *iteration.loop;
    const bool isExit = loop.contains(end.branch);
    // The runtime judges all marks of one line together.
    const DebugLoc line = lineOf(*(isExit ? end : iteration.exits.front()).comparison);
    const bool setsFlag =
        end.comparison->getParent() != end.branch->getParent() || !isa<BranchInst>(end.branch);
    ValueToValueMapTy map;
    // If its last step has mended the slopes, as Newton's does, one more would show it.
    const bool hasSteps = isExit && !end.measure.isOpaque();
    const bool triesAgain = !end.isOfArray && hasSteps && !setsFlag && !isSecantStep(end, loop) &&
                            !readersBetween(*loop.getHeader(), *end.branch->getParent()).empty() &&
                            findNextState(end, loop, dominators_, map);
    if (hasSteps && !triesAgain && hasAddedWhatItTests(end, loop, dominators_) &&
        mayBeNewtonsStep(end, loop))
      return false;

    // Other conditions may keep the loop going, so the marks stand on the ways out.
    SmallVector<Loop::Edge> ways{{end.branch->getParent(), end.favoured}};
    if (isExit && setsFlag) loop.getExitEdges(ways);
    const Verdict verdict = newVerdict();
    BasicBlock* place = nullptr;
    for (const auto [from, to] : SetVector<Loop::Edge>(ways.begin(), ways.end())) {
      if (to->isEHPad()) continue;
      place = SplitBlockPredecessors(to, from, "", &dominators_, &loops_);
      IRBuilder<> builder(place->getTerminator());
      builder.SetCurrentDebugLocation(line);
      emitMark(builder, verdict, loop,
               iteration.exits.front().isOfSeries ? ShortcutKind::Series : ShortcutKind::Iteration);
    }
    IRBuilder<> builder(setsFlag ? branchAtOnce(end) : &*place->getFirstInsertionPt());
    builder.SetCurrentDebugLocation(line);
    // The sample is taken from a rerun that starts there, if it can be.
    BasicBlock* start = triesAgain      ? loop.getHeader()
                        : end.isOfArray ? startOfMeasure(end)
                                        : nullptr;

    const Progress progress = emitProgress(builder, end, iteration, dominators_);
    builder.CreateStore(progress.isEarly, verdict.isTaken);
    builder.CreateStore(progress.allowance, verdict.allowance);
    BasicBlock* rare =
        SplitBlockAndInsertIfThen(progress.isEarly, builder.GetInsertPoint(), false)->getParent();
    const auto readers = start != nullptr ? readersBetween(*start, *end.branch->getParent())
                                          : SetVector<BasicBlock*>();
    Value* size = end.size;
    if (!readers.empty()) {
      rare = &rerun(readers.getArrayRef(), *rare, map);
      if (Value* copy = map.lookup(size)) size = copy;
    }
    BasicBlock* header = loop.getHeader();
    refresh();
    builder.SetInsertPoint(rare->getTerminator());
    builder.SetCurrentDebugLocation(line);
    builder.CreateStore(emitSample(builder, end, *size, progress.unit, *loops_.getLoopFor(header)),
                        verdict.sample);
    verdict.clearBefore(*end.comparison);
    PromoteMemToReg({verdict.sample, verdict.isTaken, verdict.allowance}, dominators_);
    return true;
  }

  Verdict newVerdict() {
    IRBuilder<> builder(copy_.getContext());
    const Verdict verdict{newSlot(copy_, builder.getDoubleTy()),
                          newSlot(copy_, builder.getInt1Ty()),
                          newSlot(copy_, builder.getDoubleTy())};
    verdict.clearBefore(*copy_.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    return verdict;
  }

  static void emitMark(IRBuilderBase& builder, const Verdict& verdict, const Loop& loop,
                       ShortcutKind kind) {
    const auto read = [&](AllocaInst* slot) {
      return builder.CreateLoad(slot->getAllocatedType(), slot);
    };
    tieToIteration(markShortcut(builder, read(verdict.sample), read(verdict.isTaken), kind,
                                read(verdict.allowance)),
                   loop);
  }

  Value* emitSample(IRBuilderBase& builder, const LoopEnd& end, Value& size, Value* unit,
                    const Loop& loop) {
    std::optional<Measure> measure =
        end.measure.isOpaque() ? end.measure : Measure::of(size, &loop);
    if (!measure) measure = Measure::of(size, &loop, true);
    if (!measure) return ConstantFP::getZero(unit->getType());
    const auto scaled = [&](Value* each) {
      return builder.CreateFDiv(builder.CreateFPCast(each, unit->getType()), unit);
    };
    // These say how large the noise in a difference's slope can be.
    if (measure->steps().size() == 1 && !end.isOfSeries) {
      for (Value* term : termsOf(*measure->components().front())) {
        tieToIteration(markShortcut(builder, scaled(term), builder.getFalse(),
                                    ShortcutKind::Iteration, ConstantFP::get(unit->getType(), 1)),
                       loop);
      }
    }
    return scaled(measure->emitSample(builder, loops_, loops_.getLoopFor(end.branch->getParent())));
  }

  // A flag may be tested where the measure is no longer at hand.
  Instruction* branchAtOnce(LoopEnd& end) {
    IRBuilder<> builder(end.comparison->getNextNode());
    Value* isSmall = end.emitIsSmall(builder);
    DomTreeUpdater updater(dominators_, DomTreeUpdater::UpdateStrategy::Eager);
    Instruction* inside = SplitBlockAndInsertIfThen(isSmall, builder.GetInsertPoint(), false,
                                                    nullptr, &updater, &loops_);
    end.branch = end.comparison->getParent()->getTerminator();
    return inside;
  }

  // A new block, before all of the measure's loops.
  BasicBlock* startOfMeasure(const LoopEnd& end) {
    BasicBlock* start = end.branch->getParent();
    const Loop* around = loops_.getLoopFor(start);
    for (Instruction* step : end.measure.steps()) {
      if (around != nullptr && isa<PHINode>(step) && step->getParent() == around->getHeader())
        return nullptr;
      if (loops_.getLoopFor(step->getParent()) != around)
        start = dominators_.findNearestCommonDominator(start, step->getParent());
    }
    if (around != nullptr && !around->contains(start)) return nullptr;
    while (loops_.getLoopFor(start) != around) start = dominators_[start]->getIDom()->getBlock();
    if (start == end.branch->getParent() || !isa<BranchInst>(start->getTerminator()))
      return nullptr;
    return SplitBlock(start, start->getTerminator(), &dominators_, &loops_);
  }

  void refresh() {
    dominators_.recalculate(copy_);
    loops_.releaseMemory();
    loops_.analyze(dominators_);
  }

  Function& copy_;
  DominatorTree dominators_;
  LoopInfo loops_;
};

}  // namespace

void markConvergenceTests(ArrayRef<Function*> copies) {
  // Callees are inlined with their guesses, and without marks.
  for (Function* copy : copies) guessClearedSigns(*copy);
  for (Function* copy : copies) uncoverMeasures(*copy);
  for (Function* copy : copies) {
    removeSampleMarks(*copy);
    markSeriesEnds(*copy);
    markStepTests(*copy);
    for (Marker marker(*copy); marker.markOne();) {
    }
    markIdleLoops(*copy);
    markRecursions(*copy);
    markZeroNorms(*copy);
    removeGuesses(*copy);
  }
}

void tieToIteration(Instruction& mark, const Loop& loop) {
  Instruction& inLoop = *loop.getHeader()->getTerminator();
  if (!inLoop.hasMetadata(kIteration))
    inLoop.setMetadata(kIteration, MDNode::getDistinct(inLoop.getContext(), {}));
  mark.setMetadata(kIteration, inLoop.getMetadata(kIteration));
}

SmallVector<Instruction*> iterationOf(const Instruction& mark) {
  if (!mark.hasMetadata(kIteration)) return {};
  auto& function = const_cast<Function&>(*mark.getFunction());
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  SmallVector<Instruction*> code;
  for (BasicBlock& block : function) {
    const Loop* loop = loops.getLoopFor(&block);
    if (loop == nullptr ||
        block.getTerminator()->getMetadata(kIteration) != mark.getMetadata(kIteration))
      continue;
    for (BasicBlock* each : loop->blocks()) append_range(code, make_pointer_range(*each));
  }
  return code;
}

}  // namespace revenant::transform
