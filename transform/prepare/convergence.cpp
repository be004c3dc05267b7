#include "prepare/convergence.hpp"

#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <cmath>

#include "prepare/hidden_measures.hpp"
#include "prepare/loop_ends.hpp"
#include "prepare/reruns.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/stored_measures.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A mark and a branch of its loop share a node.
constexpr StringLiteral kIteration = "revenant.iteration";

// An iteration that shrinks its measure by this has shrunk the error of its slopes as much.
constexpr double kProgress = 1e-3;
// How far a slope that has converged may lie above the tolerance. If the iteration takes steps
// anywhere in the run, the program is taken to be content with as much again.
constexpr double kLag = 1e2;
constexpr double kUnitOfZero = 1e-9;

Value* number(IRBuilderBase& builder, double value) {
  return ConstantFP::get(builder.getDoubleTy(), value);
}

// In the units of the measure's components.
Value* emitLinear(IRBuilderBase& builder, Value* size, const Measure& measure) {
  Value* fixed = emitConstant(builder, size);
  return measure.degree() == 2 ? builder.CreateUnaryIntrinsic(Intrinsic::sqrt, fixed) : fixed;
}

// The bound without its large factors, such as the norm of a right side.
Value* emitTolerance(IRBuilderBase& builder, Value* bound, unsigned depth = 0) {
  constexpr unsigned kDeepest = 3;
  auto* step = dyn_cast<Instruction>(bound);
  const auto of = [&](unsigned k) {
    return emitTolerance(builder, step->getOperand(k), depth + 1);
  };
  if (step != nullptr && depth < kDeepest) {
    if (step->getOpcode() == Instruction::FMul) return builder.CreateFMul(of(0), of(1));
    if (isMultiplyAdd(*step)) return builder.CreateFAdd(builder.CreateFMul(of(0), of(1)), of(2));
  }
  return builder.CreateMinNum(emitConstant(builder, bound), number(builder, 1));
}

// The slope that a measure may have, for a relative change of 1 in an input, is counted in these.
Value* emitUnit(IRBuilderBase& builder, const LoopEnd& end) {
  Value* bound = emitLinear(builder, end.bound, end.measure);
  // A tolerance near the last digit leaves no room for a slope's rounding.
  Value* rounding = number(builder, end.size->getType()->isFloatTy() ? 1e-4 : 1e-10);
  Value* times = builder.CreateFDiv(
      rounding, emitLinear(builder, emitTolerance(builder, end.bound), end.measure));
  times = builder.CreateMinNum(builder.CreateMaxNum(times, number(builder, kLag)),
                               number(builder, kLag * kLag * kLag));
  return builder.CreateSelect(builder.CreateFCmpOGT(bound, number(builder, 0)),
                              builder.CreateFMul(bound, times), number(builder, kUnitOfZero));
}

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

// What a number may be loaded from. A container's array is also known by what is stored in it.
SmallVector<const Value*> arraysOf(const Value* number) {
  SmallVector<const Value*> arrays;
  const auto* load = dyn_cast<LoadInst>(number);
  if (load == nullptr) return arrays;
  getUnderlyingObjects(load->getPointerOperand(), arrays);
  for (const Value* array : to_vector(arrays)) {
    if (!isa<LoadInst>(array)) continue;
    const Value* holder = getLoadStorePointerOperand(array);
    for (const User* user : holder->users()) {
      if (isa<StoreInst>(user) && user->getOperand(1) == holder)
        getUnderlyingObjects(user->getOperand(0), arrays);
    }
  }
  erase_if(arrays, IsaPred<ConstantData>);
  return arrays;
}

// How far the pass that leaves a loop has got.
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

  // Newton's last step and a series' last term have a slope, and the result has been given it.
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

  // The same, where the measure reads the steps from an array.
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

  // The loop's numbers as the next pass would find them. False unless the result is made of those.
  bool findNextState(ValueToValueMapTy& next) const {
    if (loop.getLoopLatch() == nullptr) return false;
    for (PHINode& phi : loop.getHeader()->phis()) {
      if (!phi.getType()->isFloatingPointTy()) continue;
      Value* value = phi.getIncomingValueForBlock(loop.getLoopLatch());
      if (&phi == exit.size || !dominators.dominates(value, exit.branch) || keeps(phi))
        return false;
      next[&phi] = value;
    }
    return !next.empty();
  }
};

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
  // The measure at the loop's first test, and at the one before this; negative if there was none.
  struct History {
    Value *first, *last;
  };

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
    const LastPass last{end, loop, dominators_};
    if (isExit && all_of(end.measure.components(), [&](Value* each) {
          return end.isOfArray ? last.hasAddedArray(each) : last.hasAdded(coreOf(each));
        }))
      return false;
    // The runtime judges all marks of one line together.
    const DebugLoc line = lineOf(*(isExit ? end : iteration.exits.front()).comparison);
    const bool setsFlag =
        end.comparison->getParent() != end.branch->getParent() || !isa<BranchInst>(end.branch);
    ValueToValueMapTy map;
    // If its last step has mended the slopes, as Heron's does, one more would show it.
    const bool triesAgain = !end.isOfArray && isExit && !setsFlag && last.findNextState(map);

    IRBuilder<> builder(&*edgeFrom(*end.branch, *end.favoured).getFirstInsertionPt());
    builder.SetCurrentDebugLocation(line);
    const Verdict verdict = emitMark(builder, loop);
    builder.SetInsertPoint(setsFlag ? branchAtOnce(end)
                                    : &*builder.GetInsertBlock()->getFirstInsertionPt());
    builder.SetCurrentDebugLocation(line);
    // The sample is taken from a rerun that starts there, if it can be.
    BasicBlock* start = triesAgain      ? loop.getHeader()
                        : end.isOfArray ? startOfMeasure(end)
                                        : nullptr;

    Value* none = number(builder, -1);
    const History history = isExit ? emitHistory(end, iteration) : History{none, none};
    Value* unit = emitUnit(builder, end);
    Value* isTaken = emitIsEarly(builder, end, loop, history);
    builder.CreateStore(isTaken, verdict.isTaken);
    builder.CreateStore(emitAllowance(builder, end, history, unit), verdict.allowance);
    BasicBlock* rare =
        SplitBlockAndInsertIfThen(isTaken, builder.GetInsertPoint(), false)->getParent();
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
    builder.CreateStore(emitSample(builder, end, *size, unit, *loops_.getLoopFor(header)),
                        verdict.sample);
    verdict.clearBefore(*end.comparison);
    PromoteMemToReg({verdict.sample, verdict.isTaken, verdict.allowance}, dominators_);
    return true;
  }

  // A switch may have several cases that lead there.
  BasicBlock& edgeFrom(Instruction& branch, BasicBlock& to) {
    return *SplitBlockPredecessors(&to, branch.getParent(), "", &dominators_, &loops_);
  }

  // The mark stands on the way out, since other conditions may keep the loop going.
  Verdict emitMark(IRBuilderBase& builder, const Loop& loop) {
    const Verdict verdict{newSlot(copy_, builder.getDoubleTy()),
                          newSlot(copy_, builder.getInt1Ty()),
                          newSlot(copy_, builder.getDoubleTy())};
    verdict.clearBefore(*copy_.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    const auto read = [&](AllocaInst* slot) {
      return builder.CreateLoad(slot->getAllocatedType(), slot);
    };
    markIteration(builder, read(verdict.sample), read(verdict.isTaken), read(verdict.allowance))
        .setMetadata(kIteration, nameOf(loop));
    return verdict;
  }

  static Value* emitAllowance(IRBuilderBase& builder, const LoopEnd& end, const History& history,
                              Value* unit) {
    Value* first =
        emitLinear(builder, builder.CreateMaxNum(history.first, number(builder, 0)), end.measure);
    Value* share = builder.CreateFDiv(builder.CreateFMul(first, number(builder, kProgress)), unit);
    return builder.CreateSelect(builder.CreateFCmpOLT(history.last, number(builder, 0)),
                                number(builder, 1),
                                builder.CreateMaxNum(share, number(builder, kLag)));
  }

  static MDNode* nameOf(const Loop& loop) {
    Instruction& inLoop = *loop.getHeader()->getTerminator();
    if (!inLoop.hasMetadata(kIteration))
      inLoop.setMetadata(kIteration, MDNode::getDistinct(inLoop.getContext(), {}));
    return inLoop.getMetadata(kIteration);
  }

  Value* emitSample(IRBuilderBase& builder, const LoopEnd& end, Value& size, Value* unit,
                    const Loop& loop) {
    std::optional<Measure> measure = Measure::of(size, &loop);
    if (!measure) measure = Measure::of(size, &loop, true);
    if (!measure) return number(builder, 0);
    const auto scaled = [&](Value* each) {
      return builder.CreateFDiv(builder.CreateFPCast(each, unit->getType()), unit);
    };
    // These say how large the noise in a difference's slope can be.
    if (measure->steps().size() == 1) {
      for (Value* term : termsOf(*measure->components().front())) {
        markIteration(builder, scaled(term), builder.getFalse(), number(builder, 1))
            .setMetadata(kIteration, nameOf(loop));
      }
    }
    return scaled(measure->emitSample(builder, loops_, loops_.getLoopFor(end.branch->getParent())));
  }

  // A flag may be tested where the measure is no longer at hand.
  Instruction* branchAtOnce(LoopEnd& end) {
    IRBuilder<> builder(end.comparison->getNextNode());
    Value* isSmall = end.holdsIfSmall ? end.comparison : builder.CreateNot(end.comparison);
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

  History emitHistory(const LoopEnd& end, const Iteration& iteration) {
    Type* real = Type::getDoubleTy(copy_.getContext());
    AllocaInst* first = newSlot(copy_, real);
    AllocaInst* last = newSlot(copy_, real);
    const auto* guard = find_if(iteration.guards, [&](const LoopEnd& each) {
      return isSpelledAlike(each.bound, end.bound) && each.measure.degree() == end.measure.degree();
    });
    for (BasicBlock* from : predecessors(iteration.loop->getHeader())) {
      if (iteration.loop->contains(from)) continue;
      IRBuilder<> before(from->getTerminator());
      Value* known =
          guard != iteration.guards.end() ? emitConstant(before, guard->size) : number(before, -1);
      before.CreateStore(known, first);
      before.CreateStore(known, last);
    }
    IRBuilder<> each(end.branch);
    Value* now = emitConstant(each, end.size);
    // They outlast the promotion.
    const WeakTrackingVH atFirst = each.CreateLoad(real, first);
    const WeakTrackingVH atLast = each.CreateLoad(real, last);
    each.CreateStore(each.CreateSelect(each.CreateFCmpOGT(atFirst, number(each, 0)), atFirst, now),
                     first);
    each.CreateStore(now, last);
    PromoteMemToReg({first, last}, dominators_);
    return {atFirst, atLast};
  }

  // It has made little progress, or has made nearly all in its last step.
  static Value* emitIsEarly(IRBuilderBase& builder, const LoopEnd& end, const Loop& loop,
                            const History& history) {
    const auto share = [&](Value* size, double factor) {
      return builder.CreateFMul(size, number(builder, std::pow(factor, end.measure.degree())));
    };
    Value* now = emitConstant(builder, end.size);
    Value* far = share(history.first, kProgress);
    Value* isEarly = builder.CreateFCmpOGE(now, far);
    // So does Newton's for one number, and rightly.
    if (!loop.isInnermost()) {
      const double sudden = end.size->getType()->isFloatTy() ? 1e-4 : 1e-6;
      isEarly = builder.CreateOr(
          isEarly, builder.CreateAnd(builder.CreateFCmpOGE(history.last, far),
                                     builder.CreateFCmpOLE(now, share(history.last, sudden))));
    }
    Value* tolerance = emitLinear(builder, emitTolerance(builder, end.bound), end.measure);
    return builder.CreateAnd(
        {isEarly, end.holdsIfSmall ? end.comparison : builder.CreateNot(end.comparison),
         builder.CreateFCmpOLE(tolerance, number(builder, kLargestTolerance))});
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

void markConvergenceTests(Function& copy) {
  uncoverMeasures(copy);
  for (Marker marker(copy); marker.markOne();) {
  }
  removeGuesses(copy);
}

SmallVector<Instruction*> iterationOf(const Instruction& mark) {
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
