#include "prepare/energy_states.hpp"

#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/convergence.hpp"
#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

SmallVector<Value*> numbersOf(Instruction& step) {
  SmallVector<Value*> numbers = dataOf(step);
  erase_if(numbers, [](const Value* each) { return !each->getType()->isFPOrFPVectorTy(); });
  return numbers;
}

// The energy that the first pass compares with. Null if that is kept in memory.
Value* firstEnergyOf(const EnergyTest& test, const Loop& loop) {
  BasicBlock* entry = loop.getLoopPredecessor();
  if (entry == nullptr || !isVariable(test.before, loop)) return nullptr;
  return cast<PHINode>(test.before)->getIncomingValueForBlock(entry);
}

// One of the calls that compute either energy.
CallBase* findCall(const EnergyTest& test, const Loop& loop) {
  const auto callsIn = [&](Value* energy, bool isInside) {
    SmallVector<CallBase*> calls;
    sliceOf(energy, [&](Instruction& step) {
      if (loop.contains(&step) != isInside || isVariable(&step, loop)) return SmallVector<Value*>();
      auto* call = dyn_cast<CallBase>(&step);
      if (call == nullptr || effectOf(*call).kind != Effect::Body) return numbersOf(step);
      calls.push_back(call);
      return SmallVector<Value*>();
    });
    return calls;
  };
  SmallVector<CallBase*> calls = callsIn(test.energy, true);
  if (Value* first = firstEnergyOf(test, loop)) append_range(calls, callsIn(first, false));
  const auto* found = find_if(
      calls, [](CallBase* each) { return each->getCalledFunction() != each->getFunction(); });
  return found != calls.end() ? *found : nullptr;
}

// Emits a weighted sum of the numbers that an energy reads. Code of one form gets the same weights.
class StateSampler {
 public:
  StateSampler(const Loop& iteration, const LoopInfo& loops)
      : iteration_(iteration), loops_(loops) {}

  // `isInside` says whether it is computed in the iteration, or before it.
  Value* sample(Value* energy, bool isInside) {
    isInside_ = isInside;
    weights_ = 0;
    Value* sum = of(energy);
    for (const auto [phi, joined] : growing(waiting_)) {
      for (const auto [from, value] : zip(phi->blocks(), phi->incoming_values()))
        joined->addIncoming(of(value), from);
    }
    waiting_.clear();
    return sum;
  }

 private:
  Value* of(Value* value) {
    if (Value* known = made_.lookup(value)) return known;
    Type* real = Type::getDoubleTy(value->getContext());
    auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || step->isTerminator() || iteration_.contains(step) != isInside_)
      return made_[value] = ConstantFP::getZero(real);
    if (isa<LoadInst>(step) || isVariable(step, iteration_)) return made_[value] = weigh(*step);
    if (auto* phi = dyn_cast<PHINode>(step)) {
      PHINode* joined = IRBuilder<>(phi).CreatePHI(real, phi->getNumIncomingValues());
      waiting_.emplace_back(phi, joined);
      return made_[value] = joined;
    }
    IRBuilder<> builder(step);
    Value* sum = ConstantFP::getZero(real);
    for (Value* each : numbersOf(*step)) {
      Value* term = of(each);
      if (!isa<Constant>(term)) sum = isa<Constant>(sum) ? term : builder.CreateFAdd(sum, term);
    }
    return made_[value] = sum;
  }

  Value* weigh(Instruction& number) {
    IRBuilder<> builder(number.getParent(), *number.getInsertionPointAfterDef());
    const Loop* around = isInside_ ? &iteration_ : iteration_.getParentLoop();
    const auto* lanes = dyn_cast<FixedVectorType>(number.getType());
    Value* sum = ConstantFP::getZero(builder.getDoubleTy());
    for (unsigned k = 0; k < (lanes != nullptr ? lanes->getNumElements() : 1); ++k) {
      Value* each = lanes != nullptr ? builder.CreateExtractElement(&number, k) : &number;
      sum = builder.CreateFAdd(
          sum, builder.CreateFMul(builder.CreateFPCast(each, builder.getDoubleTy()),
                                  emitSampleWeight(builder, loops_, around, ++weights_)));
    }
    return sum;
  }

  const Loop& iteration_;
  const LoopInfo& loops_;
  bool isInside_ = true;
  std::uint32_t weights_ = 0;
  DenseMap<Value*, Value*> made_;
  SmallVector<std::pair<PHINode*, PHINode*>> waiting_;
};

void mark(const EnergyTest& test, const Loop& loop, const LoopInfo& loops,
          DominatorTree& dominators) {
  StateSampler sampler(loop, loops);
  Value* state = sampler.sample(test.energy, true);
  if (isa<Constant>(state)) return;
  IRBuilder<> builder(test.idleness);
  const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
  Value* first = firstEnergyOf(test, loop);
  first = first != nullptr ? sampler.sample(first, false) : number(0);
  Function& copy = *test.header->getParent();
  const std::array slots{newSlot(copy, builder.getDoubleTy()), newSlot(copy, builder.getInt1Ty())};
  const auto [last, isIdle] = slots;
  for (BasicBlock* from : predecessors(test.header)) {
    if (loop.contains(from)) continue;
    IRBuilder<> before(from->getTerminator());
    before.CreateStore(first, last);
    before.CreateStore(builder.getTrue(), isIdle);
  }
  const auto settled = [](Value* comparison) {
    if (auto* made = dyn_cast<FCmpInst>(comparison)) settle(*made);
    return comparison;
  };
  const auto sizeOf = [&](Value* each, double share) {
    return builder.CreateFMul(
        builder.CreateUnaryIntrinsic(Intrinsic::fabs, emitConstant(builder, each)), number(share));
  };
  const Shortcut idleness = *shortcutOf(*test.idleness);
  Value* change = builder.CreateFSub(state, builder.CreateLoad(builder.getDoubleTy(), last));
  Value* staysIdle =
      builder.CreateAnd(builder.CreateLoad(builder.getInt1Ty(), isIdle),
                        settled(builder.CreateFCmpOLT(idleness.allowance, number(1))));
  // The first sample is of no use if it has come by other code.
  Value* isTaken =
      builder.CreateAnd({staysIdle, idleness.isTaken,
                         settled(builder.CreateFCmpOLE(sizeOf(change, 1), sizeOf(state, 1e-3)))});
  builder.CreateStore(state, last);
  builder.CreateStore(staysIdle, isIdle);
  // The state says how large the noise in the change's slope can be.
  tieToIteration(markShortcut(builder, builder.CreateSelect(isTaken, state, number(0)),
                              builder.getFalse(), ShortcutKind::IdleSolve),
                 loop);
  tieToIteration(markShortcut(builder, change, isTaken, ShortcutKind::IdleSolve,
                              builder.CreateSelect(isTaken, sizeOf(state, 1e-6), number(0))),
                 loop);
  PromoteMemToReg(slots, dominators);
}

}  // namespace

void markIdleSolve(const EnergyTest& test) {
  constexpr unsigned kMostCalls = 16;
  for (unsigned calls = 0;; ++calls) {
    DominatorTree dominators(*test.header->getParent());
    const LoopInfo loops(dominators);
    const Loop& loop = *loops.getLoopFor(test.header);
    if (calls == kMostCalls || !inlineUnlessHuge(findCall(test, loop)))
      return mark(test, loop, loops, dominators);
  }
}

}  // namespace revenant::transform
