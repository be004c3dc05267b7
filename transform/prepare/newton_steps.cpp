#include "prepare/newton_steps.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include "prepare/choices.hpp"
#include "prepare/drives.hpp"
#include "prepare/last_pass.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A matrix of rows is one array.
SmallVector<Place> outermostArraysOf(const Value* pointer, const Instruction& access) {
  constexpr std::size_t kMostArrays = 16;
  SmallVector<Place> arrays = arraysOf(pointer, access);
  for (const Place array : growing(arrays) | std::views::take(kMostArrays)) {
    if (array.kind == Place::Kind::HeldArray && isIndexed(array.base))
      append_range(arrays, arraysOf(array.base, access));
  }
  return arrays;
}

SetVector<Value*> arithmeticOf(ArrayRef<Value*> numbers) {
  return sliceOf(numbers, [](Instruction& step) {
    return isa<LoadInst>(step) ? SmallVector<Value*>() : dataOf(step);
  });
}

bool storesQuotient(const Instruction& step) {
  return isa<StoreInst>(step) && step.getOperand(0)->getType()->isFloatingPointTy() &&
         any_of(arithmeticOf(step.getOperand(0)),
                [](Value* each) { return Operator::getOpcode(each) == Instruction::FDiv; });
}

// Whether the code divides by what its earlier quotients have changed, or by a determinant. A
// relaxation divides by a diagonal that it only reads.
bool eliminates(ArrayRef<BasicBlock*> code) {
  SmallVector<Place> written;
  SmallVector<Value*> divisors;
  for (BasicBlock* block : code) {
    for (Instruction& step : *block) {
      if (storesQuotient(step)) append_range(written, outermostArraysOf(step.getOperand(1), step));
      if (step.getOpcode() != Instruction::FDiv) continue;
      Value* divisor = step.getOperand(1);
      // A norm only makes another relative.
      const bool isNorm = isa<PHINode>(divisor) || isLibm(divisor, "sqrt");
      if (!isNorm || !Measure::mayBe(*divisor)) divisors.push_back(divisor);
    }
  }
  const auto isPivot = [&](Value* source) {
    auto* load = dyn_cast<LoadInst>(source);
    return load != nullptr &&
           any_of(outermostArraysOf(load->getPointerOperand(), *load),
                  [&](const Place& each) { return is_contained(written, each); });
  };
  const auto isDeterminant = [](Value* source) {
    const auto product = m_FMul(m_Value(), m_Value());
    return match(
        source, m_CombineOr(m_FSub(product, product),
                            m_Intrinsic<Intrinsic::fmuladd>(m_Value(), m_Value(),
                                                            m_FMul(m_Value(), m_FNeg(m_Value())))));
  };
  const SetVector<Value*> sources = arithmeticOf(divisors);
  return any_of(sources, isPivot) || any_of(sources, isDeterminant);
}

// `linear_solve` and LAPACK have rules, and show no pivots.
bool solvesByRule(const Instruction& step) {
  const DebugLoc& line = step.getDebugLoc();
  return (line && line->getFilename().ends_with("revenant/linear_solve.hpp")) ||
         is_contained(step.operand_values(),
                      step.getModule()->getNamedValue("revenant_solve_rule"));
}

bool solvesDirectly(const Loop& loop) {
  SmallVector<Function*> called;
  const auto solves = [](ArrayRef<BasicBlock*> code) {
    return eliminates(code) ||
           any_of(code, [](const BasicBlock* block) { return any_of(*block, solvesByRule); });
  };
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& step : *block) {
      auto* call = dyn_cast<CallBase>(&step);
      if (call != nullptr && effectOf(*call).kind == Effect::Body)
        called.push_back(call->getCalledFunction());
    }
  }
  return solves(loop.getBlocks()) || any_of(withCallees(called), [&](Function* callee) {
           return solves(SmallVector<BasicBlock*>(make_pointer_range(*callee)));
         });
}

// Whether each element has an equation of its own: its step reads nothing else that the loop
// writes.
bool solvesEachElement(const Loop& loop) {
  SmallVector<Place> written;
  SmallVector<Instruction*> quotients;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& step : *block) {
      // What a callee writes cannot be seen.
      const auto* call = dyn_cast<CallBase>(&step);
      if (call != nullptr && effectOf(*call).kind == Effect::Body && !call->onlyReadsMemory())
        return false;
      if (!isa<StoreInst>(step)) continue;
      append_range(written, outermostArraysOf(step.getOperand(1), step));
      if (Operator::getOpcode(step.getOperand(0)) == Instruction::FDiv)
        quotients.push_back(cast<Instruction>(step.getOperand(0)));
    }
  }
  const auto changes = [&](Value* source) {
    auto* reader = dyn_cast<Instruction>(source);
    if (!isa_and_present<LoadInst>(reader)) return reader != nullptr && reader->mayReadFromMemory();
    return any_of(outermostArraysOf(reader->getOperand(0), *reader),
                  [&](const Place& each) { return is_contained(written, each); });
  };
  return any_of(quotients, [&](Instruction* quotient) {
    const SetVector<Value*> slope = arithmeticOf(quotient->getOperand(1));
    const auto* element = find_if(slope, changes);
    return element != slope.end() && all_of(arithmeticOf(quotient), [&](Value* source) {
             const bool isCarried = isa<PHINode>(source) && source->getType()->isFloatingPointTy();
             return !isCarried && (!changes(source) || isSpelledAlike(source, *element));
           });
  });
}

bool dividesBySlope(Value* number, const Loop& loop) {
  Value* slope = nullptr;
  Value* residual = nullptr;
  if (match(number, m_FNeg(m_Value(residual)))) return dividesBySlope(residual, loop);
  // A constant factor damps it.
  return match(number, m_FDiv(m_Value(residual), m_Value(slope))) && !loop.isLoopInvariant(slope) &&
         !match(residual, m_FMul(m_Value(), m_Constant()));
}

// The component may be the step, the residual behind it, or the change that it has made.
bool isOfNewtonsStep(Value* component, const Loop& loop) {
  const auto isStep = [&](Value* each) { return dividesBySlope(each, loop); };
  return isStep(component) || any_of(component->users(), isStep) ||
         any_of(termsOf(*component), [&](Value* point) { return any_of(termsOf(*point), isStep); });
}

}  // namespace

bool isSecantStep(const LoopEnd& exit, const Loop& loop) {
  const SmallVector<Value*> components = map_to_vector(exit.measure.components(), coreOf);
  const auto sources = sliceOf(components, [&](Instruction& step) {
    return loop.contains(&step) && !isVariable(&step, loop) ? dataOf(step) : SmallVector<Value*>();
  });
  const auto precedes = [&](Value* earlier, Value* later) {
    if (isVariable(earlier, loop) && isVariable(later, loop))
      return is_contained(cast<PHINode>(earlier)->incoming_values(), later);
    return isa<LoadInst>(earlier) && any_of(later->users(), [&](const User* each) {
             return isa<LoadInst>(later) && isa<StoreInst>(each) &&
                    isSpelledAlike(each->getOperand(1), getLoadStorePointerOperand(earlier));
           });
  };
  return any_of(sources, [&](Value* each) {
    Value* a = nullptr;
    Value* b = nullptr;
    return match(each, m_FSub(m_Value(a), m_Value(b))) && (precedes(a, b) || precedes(b, a)) &&
           !is_contained(components, each);
  });
}

bool mayBeNewtonsStep(const LoopEnd& exit, const Loop& loop) {
  if (exit.isOfArray) return solvesDirectly(loop) || solvesEachElement(loop);
  return !isSecantStep(exit, loop) && all_of(exit.measure.components(), [&](Value* each) {
    return isOfNewtonsStep(coreOf(each), loop);
  });
}

}  // namespace revenant::transform
