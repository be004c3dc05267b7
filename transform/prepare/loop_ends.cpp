#include "prepare/loop_ends.hpp"

#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A series adds what it tests to a sum, which its terms do not depend on.
bool addsTerms(const Measure& measure, const Loop& loop) {
  const SmallVector<Value*> terms = measure.components();
  const auto sources = sliceOf(terms, [&](Instruction& step) {
    return loop.contains(&step) ? dataOf(step) : SmallVector<Value*>();
  });
  const auto isSum = [&](Value* each) { return isVariable(each, loop) && !sources.contains(each); };
  return none_of(sources,
                 [&](Value* each) {
                   return isa<LoadInst>(each) &&
                          !loop.isLoopInvariant(getLoadStorePointerOperand(each));
                 }) &&
         any_of(terms.front()->users(), [&](User* sum) { return any_of(termsOf(*sum), isSum); });
}

// A search goes through data by an index, but an iteration's measure comes from its state. GMRES
// has both, and more loops.
bool measuresState(const LoopEnd& end, const Loop& loop) {
  SetVector<Value*> sources;
  sources.insert(end.size);
  bool isIndexed = false;
  bool reads = false;
  for (Value* each : growing(sources)) {
    if (loop.isLoopInvariant(each)) continue;
    auto* step = cast<Instruction>(each);
    if (isa<PHINode>(step) && step->getParent() == loop.getHeader()) {
      if (step->getType()->isFloatingPointTy()) return true;
      isIndexed = true;
      continue;
    }
    reads |= step->mayReadFromMemory();
    sources.insert(step->value_op_begin(), step->value_op_end());
  }
  return reads && (!isIndexed || !loop.isInnermost()) &&
         any_of(loop.blocks(), [](BasicBlock* block) {
           return any_of(*block, [](Instruction& each) { return each.mayWriteToMemory(); });
         });
}

// Conjugate gradients may test the product of the residual and its preconditioned form. That is
// also the numerator of each step.
std::optional<Measure> preconditioned(Value& size, const Loop& loop) {
  const auto isNumerator = [&](const Use& use) {
    return match(use.getUser(), m_FDiv(m_Specific(use.get()), m_Value())) &&
           !loop.isLoopInvariant(use.getUser()->getOperand(1));
  };
  const auto carries = [&](const User* each) {
    const auto* phi = dyn_cast<PHINode>(each);
    return phi != nullptr && phi->getParent() == loop.getHeader() &&
           any_of(phi->uses(), isNumerator);
  };
  const auto isCarried = [&](const Instruction* each) {
    return carries(each) || any_of(each->users(), carries);
  };
  std::optional<Measure> measure = Measure::of(size, &loop, true);
  return measure && any_of(measure->steps(), isCarried) ? measure : std::nullopt;
}

// Its size comes from memory, a call or another loop, and its bound may be a tolerance.
bool mayHideMeasure(const BoundTest& test, const Loop& loop, const LoopInfo& loops) {
  const APFloat* constant = nullptr;
  if (match(test.bound, m_APFloat(constant)) && constant->isNegative()) return false;
  const auto isFixed = [&](Value* each) {
    auto* load = dyn_cast<LoadInst>(each);
    if (load == nullptr) return loop.isLoopInvariant(each);
    const auto changes = [&](const User* store) {
      return isa<StoreInst>(store) && loop.contains(cast<StoreInst>(store));
    };
    return loop.isLoopInvariant(load->getPointerOperand()) &&
           none_of(load->getPointerOperand()->users(), changes);
  };
  const bool isMultiple = isa<Instruction>(test.bound) &&
                          (match(test.bound, m_FMul(m_Value(), m_Value())) ||
                           isMultiplyAdd(*cast<Instruction>(test.bound))) &&
                          any_of(cast<User>(test.bound)->operand_values(), isFixed);
  const auto sources = sliceOf(test.size, [&](Instruction& step) {
    return isa<LoadInst>(step) || isVariable(&step, loop) ? SmallVector<Value*>() : dataOf(step);
  });
  return (isFixed(test.bound) || isMultiple) && any_of(sources, [&](Value* each) {
           auto* step = dyn_cast<Instruction>(each);
           return step != nullptr && step->getType()->isFloatingPointTy() &&
                  (step->mayReadFromMemory() || (isa<PHINode>(step) && !isVariable(step, loop) &&
                                                 loops.isLoopHeader(step->getParent())));
         });
}

std::optional<LoopEnd> endOf(const BoundTest& test, const Loop& loop, const LoopInfo& loops) {
  const bool isExact = match(test.bound, m_AnyZeroFP());
  std::optional<Measure> measure = Measure::of(*test.size, &loop);
  const bool isDot = !measure && !isExact;
  if (isDot) measure = preconditioned(*test.size, loop);
  if (!measure) {
    if (isExact || !mayHideMeasure(test, loop, loops)) return std::nullopt;
    return LoopEnd{test, Measure::opaque(*test.size), false, false};
  }
  const bool isOfArray = any_of(measure->steps(), [&](Instruction* step) {
    const Loop* inner = loops.getLoopFor(step->getParent());
    return inner != nullptr && !inner->contains(test.comparison);
  });
  // One number that is exactly zero is for equality_tests.hpp.
  if (!isOfArray && (isExact || isDot)) return std::nullopt;
  return LoopEnd{test, *measure, isOfArray, !isOfArray && addsTerms(*measure, loop)};
}

}  // namespace

SmallVector<Iteration, 0> findIterations(Function& copy, const DominatorTree& dominators,
                                         const LoopInfo& loops) {
  if (loops.empty()) return {};
  const SmallVector<BoundTest> tests = findBoundTests(copy, dominators);
  MapVector<Loop*, Iteration> found;
  for (const BoundTest& test : tests) {
    Loop* loop = loops.getLoopFor(test.branch->getParent());
    if (loop == nullptr || !test.leaves(*loop) ||
        loops.getLoopFor(test.comparison->getParent()) != loop)
      continue;
    const std::optional<LoopEnd> exit = endOf(test, *loop, loops);
    if (exit && (exit->isOfSeries || measuresState(*exit, *loop)))
      found.insert({loop, {loop, {}, {}}}).first->second.exits.push_back(*exit);
  }
  for (auto& [loop, iteration] : found) {
    for (const BoundTest& test : tests) {
      if (!test.guards(*loop, dominators, loops)) continue;
      const std::optional<LoopEnd> guard = endOf(test, *loop, loops);
      if (guard && any_of(iteration.exits, [&](const LoopEnd& exit) {
            return (guard->isOfArray && exit.isOfArray) ||
                   (!isa<Constant>(exit.bound) && isSpelledAlike(guard->bound, exit.bound)) ||
                   lineOf(*guard->comparison) == lineOf(*exit.comparison);
          }))
        iteration.guards.push_back(*guard);
    }
  }
  return SmallVector<Iteration, 0>(make_second_range(found));
}

}  // namespace revenant::transform
