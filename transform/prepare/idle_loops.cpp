#include "prepare/idle_loops.hpp"

#include "prepare/choices.hpp"
#include "prepare/convergence.hpp"
#include "prepare/energy_states.hpp"
#include "prepare/last_pass.hpp"
#include "prepare/loop_ends.hpp"
#include "prepare/measure_writers.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/work.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

SetVector<Value*> sourcesInPass(ArrayRef<Value*> values, const Loop& loop) {
  return sliceOf(values, [&](Instruction& step) {
    return loop.contains(&step) && !isVariable(&step, loop) ? dataOf(step) : SmallVector<Value*>();
  });
}

// A call that does all of the loop's work and gives its result, as a quadrature's next stage does.
bool isNextEstimate(const Instruction& now, const Loop& loop) {
  const auto isOutside = [&](const User* each) { return !loop.contains(cast<Instruction>(each)); };
  const auto onlyItWrites = [&](const BasicBlock* block) {
    return none_of(*block, [&](const Instruction& step) {
      return &step != &now && !isa<PHINode>(step) && isWork(step) && !onlyMoves(step);
    });
  };
  return now.mayWriteToMemory() && any_of(now.users(), isOutside) &&
         all_of(loop.blocks(), onlyItWrites);
}

// What the loop computes from its state only to compare it with the last pass's. Null if none.
Value* energyOf(const LoopEnd& end, const Loop& loop) {
  Value* now = nullptr;
  Value* before = nullptr;
  const SmallVector<Value*> changes = end.measure.components();
  if (end.isOfArray || changes.size() != 1 ||
      !match(coreOf(changes.front()), m_FSub(m_Value(now), m_Value(before))))
    return nullptr;
  const auto isKept = [&](Value* each) { return isVariable(each, loop) || isa<LoadInst>(each); };
  if (isKept(now)) std::swap(now, before);
  if (isKept(now) || !isKept(before) || loop.isLoopInvariant(now)) return nullptr;
  const auto sources = sourcesInPass(now, loop);
  const auto isState = [&](Value* each) {
    const auto* step = dyn_cast<Instruction>(each);
    return step != nullptr && loop.contains(step) && step->getType()->isFloatingPointTy() &&
           (isVariable(step, loop) || step->mayReadFromMemory());
  };
  // A quadrature that is refined by a count may be exact at once.
  const auto isFollowed = [&](Value* each) {
    return isSpelledAlike(each, before) ||
           (isVariable(each, loop) && each->getType()->isIntegerTy());
  };
  // Otherwise it is a residual, which has a slope.
  const bool isOfLastPass = isa<LoadInst>(before)
                                ? any_of(now->users(), IsaPred<StoreInst>)
                                : is_contained(cast<User>(before)->operands(), now);
  if (!isOfLastPass || isNextEstimate(*cast<Instruction>(now), loop)) return nullptr;
  return none_of(sources, isFollowed) && any_of(sources, isState) ? now : nullptr;
}

// As one that shortens a step does. That need never go round.
bool scalesNumber(const Loop& loop) {
  return any_of(loop.getHeader()->phis(), [&](PHINode& number) {
    const auto sources = sourcesInPass(dataOf(number), loop);
    return any_of(number.users(), [&](User* each) {
      return sources.contains(each) &&
             is_contained<unsigned>({Instruction::FMul, Instruction::FDiv},
                                    Operator::getOpcode(each));
    });
  });
}

CallInst& mark(const LoopEnd& end, Value* energy, const Iteration& iteration) {
  IRBuilder<> builder(end.comparison->getNextNode());
  builder.SetCurrentDebugLocation(lineOf(*iteration.exits.front().comparison));
  const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
  const auto sizeOf = [&](Value* each) {
    return builder.CreateUnaryIntrinsic(Intrinsic::fabs, emitConstant(builder, each));
  };
  const auto isWithin = [&](Value* size, double share, Value* whole) {
    auto* test =
        cast<FCmpInst>(builder.CreateFCmpOLE(size, builder.CreateFMul(number(share), whole)));
    settle(*test);
    return test;
  };
  Value* tolerance = emitTolerance(builder, end.bound);
  Value* hasVanished = nullptr;
  Value* moves = nullptr;
  if (energy == nullptr) {
    hasVanished = isWithin(sizeOf(end.size), 1e-12, sizeOf(end.bound));
    // An earlier solve leaves a size just under its bound, where rounding would leave far less.
    if (!scalesNumber(*iteration.loop)) {
      Value* isWarm =
          builder.CreateAnd({isWithin(sizeOf(end.bound), 1e3, sizeOf(end.size)),
                             isWithin(tolerance, 1.1e-6, number(1)), end.emitIsSmall(builder)});
      hasVanished = builder.CreateOr(hasVanished, isWarm);
    }
    moves = builder.CreateNot(hasVanished);
  } else {
    Value* change = sizeOf(coreOf(end.measure.components().front()));
    Value* level = sizeOf(energy);
    hasVanished = isWithin(change, energy->getType()->isFloatTy() ? 1e-6 : 1e-14, level);
    // The first pass may compare with any number that is far off.
    moves = builder.CreateAnd({builder.CreateNot(hasVanished),
                               builder.CreateNot(isWithin(level, 0, change)),
                               isWithin(change, 1e6, builder.CreateMaxNum(level, number(1)))});
  }
  Value* isTolerance = emitIsTolerance(builder, tolerance);
  CallInst& idleness =
      markIdleness(builder, end.size,
                   builder.CreateAnd({hasVanished, isTolerance, end.emitIsSmall(builder)}), moves);
  tieToIteration(idleness, *iteration.loop);
  return idleness;
}

// A call makes it, and was too large to be inlined.
bool hidesMeasure(const LoopEnd& end, MeasureWriters& writers) {
  return end.measure.isOpaque() &&
         any_of(Measure::unknownsOf(*end.size, nullptr), [&](Instruction* each) {
           auto* load = dyn_cast<LoadInst>(each);
           return load != nullptr ? writers.writerOf(*load) != nullptr : Measure::mayBe(*each);
         });
}

// Such a measure certainly has no slope at zero, so other solves that move do not excuse this one.
void markIdleStart(const LoopEnd& end, const Loop& loop) {
  IRBuilder<> builder(end.comparison->getNextNode());
  builder.SetCurrentDebugLocation(lineOf(*end.comparison));
  auto* isZero =
      cast<FCmpInst>(builder.CreateFCmpOEQ(end.size, Constant::getNullValue(end.size->getType())));
  settle(*isZero);
  Value* isFirst =
      loop.contains(end.comparison) ? builder.CreateIsNull(emitPassOf(loop)) : builder.getTrue();
  tieToIteration(
      markShortcut(builder, end.size, builder.CreateAnd(isZero, isFirst), ShortcutKind::IdleStart),
      loop);
}

}  // namespace

void markIdleLoops(Function& copy) {
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  SmallVector<EnergyTest, 0> energies;
  MeasureWriters writers;
  for (const Iteration& iteration : findIterations(copy, dominators, loops)) {
    for (const LoopEnd& end : concat<const LoopEnd>(iteration.exits, iteration.guards)) {
      Value* energy = energyOf(end, *iteration.loop);
      if (energy == nullptr && !end.measure.isOpaque()) continue;
      if (hidesMeasure(end, writers)) markIdleStart(end, *iteration.loop);
      CallInst& idleness = mark(end, energy, iteration);
      if (energy == nullptr || !iteration.loop->contains(&idleness)) continue;
      const auto* change = cast<User>(coreOf(end.measure.components().front()));
      Value* before = change->getOperand(change->getOperand(0) == energy ? 1 : 0);
      energies.push_back({iteration.loop->getHeader(), energy, before, &idleness});
    }
  }
  for_each(energies, markIdleSolve);
}

CallInst& markIdleness(IRBuilderBase& builder, Value* size, Value* hasVanished, Value* moves) {
  return markShortcut(builder, size, hasVanished, ShortcutKind::IdleLoop,
                      builder.CreateUIToFP(moves, builder.getDoubleTy()));
}

}  // namespace revenant::transform
