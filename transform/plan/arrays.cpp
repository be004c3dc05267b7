#include "plan/arrays.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include "plan/windows.hpp"
#include "rules/derivatives.hpp"

namespace revenant::transform {

namespace {

// Versioning doubles a nest, and one as large as this is already a tuned kernel.
constexpr unsigned kLargestNest = 600;
constexpr unsigned kAssumedIterations = 32;

// True if some partial derivative, or the address of an active access, is computed from the load.
bool feedsReverse(const LoadInst& load, const Loop& nest, const Twin& twin) {
  SetVector<const Instruction*> derived;
  derived.insert(&load);
  for (const Value* each : growing(derived)) {
    for (const Use& use : each->uses()) {
      const auto* user = cast<Instruction>(use.getUser());
      if (!nest.contains(user)) continue;
      const Fact fact = twin.fact(user);
      if (isa<LoadInst, StoreInst>(user)) {
        if (getLoadStorePointerOperand(user) == use && (fact.active || fact.overwritten))
          return true;
        continue;
      }
      const auto* call = dyn_cast<IntrinsicInst>(user);
      const bool isProduct = user->getOpcode() == Instruction::FMul ||
                             (call != nullptr && (call->getIntrinsicID() == Intrinsic::fmuladd ||
                                                  call->getIntrinsicID() == Intrinsic::fma));
      if (fact.active && isProduct) {
        if (use.getOperandNo() < 2 && twin.fact(user->getOperand(1 - use.getOperandNo())).active) {
          return true;
        }
      } else if (fact.active && user->getOpcode() == Instruction::FDiv) {
        if (use.getOperandNo() == 1 || twin.fact(user->getOperand(1)).active) return true;
      } else if (fact.active && isa<CallBase>(user) && ruleFor(*user) != nullptr) {
        return true;
      }
      if (!isa<PHINode>(user) || !fact.active) derived.insert(user);
    }
  }
  return false;
}

const SCEV* lastIteration(const Loop& loop, const Loop& nest, ScalarEvolution& evolution) {
  const SCEV* count = evolution.getBackedgeTakenCount(&loop);
  if (isa<SCEVCouldNotCompute>(count) || !evolution.isLoopInvariant(count, &nest)) return nullptr;
  return evolution.getTruncateOrZeroExtend(count, Type::getInt64Ty(loop.getHeader()->getContext()));
}

// The least and the greatest value that `offset` takes in the nest.
std::optional<std::pair<const SCEV*, const SCEV*>> boundsOf(const SCEV* offset, const Loop& nest,
                                                            ScalarEvolution& evolution) {
  if (evolution.isLoopInvariant(offset, &nest)) return {{offset, offset}};
  const auto* recurrence = dyn_cast<SCEVAddRecExpr>(offset);
  if (recurrence == nullptr || !recurrence->isAffine()) return std::nullopt;
  const SCEV* step = recurrence->getStepRecurrence(evolution);
  const SCEV* last = lastIteration(*recurrence->getLoop(), nest, evolution);
  const auto start = boundsOf(recurrence->getStart(), nest, evolution);
  if (!start || last == nullptr || !evolution.isLoopInvariant(step, &nest)) return std::nullopt;
  const SCEV* travel = evolution.getMulExpr(step, last);
  const SCEV* zero = evolution.getZero(travel->getType());
  return {{evolution.getAddExpr(start->first, evolution.getSMinExpr(travel, zero)),
           evolution.getAddExpr(start->second, evolution.getSMaxExpr(travel, zero))}};
}

bool alwaysRuns(const Instruction& access, const Loop& nest, const LoopAnalyses& analyses) {
  const BasicBlock* block = access.getParent();
  for (const Loop* loop = analyses.loops.getLoopFor(block); loop != nest.getParentLoop();
       block = loop->getLoopPreheader(), loop = loop->getParentLoop()) {
    if (!runsEveryIteration(*block, *loop, analyses.dominators)) return false;
  }
  return true;
}

// Scalar evolution looks back into earlier loops, whose values get a second definition if those are
// versioned.
bool isUsableBefore(const Loop& nest, const Value& value, const LoopInfo& loops) {
  const auto* made = dyn_cast<Instruction>(&value);
  const Loop* home = made != nullptr ? loops.getLoopFor(made->getParent()) : nullptr;
  return home == nullptr || (home != &nest && home->contains(&nest));
}

}  // namespace

std::optional<SmallVector<Array>> arraysOf(const Loop& nest, const Twin& twin,
                                           LoopAnalyses& analyses) {
  if (!isQuiet(nest)) return std::nullopt;
  ScalarEvolution& evolution = analyses.evolution;
  MapVector<Value*, Array> arrays;
  unsigned size = 0;
  for (BasicBlock* block : nest.blocks()) {
    for (Instruction& instruction : *block) {
      if (++size > kLargestNest) return std::nullopt;
      Value* pointer = getLoadStorePointerOperand(&instruction);
      if (pointer == nullptr) {
        const auto* call = dyn_cast<IntrinsicInst>(&instruction);
        const bool isHint = call != nullptr && (call->isAssumeLikeIntrinsic() ||
                                                call->getIntrinsicID() == Intrinsic::prefetch);
        const bool isMath = ruleFor(instruction) != nullptr;
        if (instruction.mayReadOrWriteMemory() && !isHint && !isMath) return std::nullopt;
        continue;
      }
      if (instruction.isAtomic() || instruction.isVolatile()) return std::nullopt;
      const Fact fact = twin.fact(&instruction);
      const auto* load = dyn_cast<LoadInst>(&instruction);
      const auto* base =
          dyn_cast<SCEVUnknown>(evolution.getPointerBase(evolution.getSCEV(pointer)));
      if (base == nullptr || !isUsableBefore(nest, *base->getValue(), analyses.loops)) {
        if (load == nullptr || fact.active) return std::nullopt;
        continue;
      }
      Array& array = arrays[base->getValue()];
      array.base = base->getValue();
      array.accesses.push_back(&instruction);
      array.isWritten |= load == nullptr;
      array.isActive |= fact.active || fact.overwritten;
      array.isWorthRereading |=
          load != nullptr && !load->getType()->isPointerTy() && feedsReverse(*load, nest, twin);
    }
  }
  SmallVector<Array> found(make_second_range(arrays));
  for (Array& array : found) {
    array.isWorthRereading &= !array.isWritten;
    array.isStencil =
        array.isActive && !array.isWritten && anyAreNeighbours(array.accesses, analyses);
  }
  return found;
}

std::optional<Span> spanOf(const Array& array, const Loop& nest, LoopAnalyses& analyses) {
  ScalarEvolution& evolution = analyses.evolution;
  SmallVector<const SCEV*> firsts;
  SmallVector<const SCEV*> ends;
  bool isExact = true;
  for (Instruction* access : array.accesses) {
    const SCEV* offset =
        evolution.removePointerBase(evolution.getSCEV(getLoadStorePointerOperand(access)));
    const auto bounds = boundsOf(offset, nest, evolution);
    if (!bounds) return std::nullopt;
    firsts.push_back(bounds->first);
    ends.push_back(evolution.getAddExpr(
        bounds->second, evolution.getStoreSizeOfExpr(offset->getType(), getLoadStoreType(access))));
    isExact &= alwaysRuns(*access, nest, analyses);
  }
  return Span{evolution.getSMinExpr(firsts), evolution.getSMaxExpr(ends), isExact};
}

const SCEV* estimateRuns(const Instruction& access, const Loop& nest, LoopAnalyses& analyses) {
  ScalarEvolution& evolution = analyses.evolution;
  Type* word = Type::getInt64Ty(access.getContext());
  const SCEV* runs = evolution.getOne(word);
  for (const Loop* loop = analyses.loops.getLoopFor(access.getParent());
       loop != nest.getParentLoop(); loop = loop->getParentLoop()) {
    const SCEV* last = lastIteration(*loop, nest, evolution);
    runs = evolution.getMulExpr(runs, last != nullptr
                                          ? evolution.getAddExpr(last, evolution.getOne(word))
                                          : evolution.getConstant(word, kAssumedIterations));
  }
  return runs;
}

}  // namespace revenant::transform
