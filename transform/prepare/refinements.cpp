#include "prepare/refinements.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A midpoint, or half of a length.
bool isHalf(const Value* number) {
  const auto half = m_SpecificFP(0.5);
  return match(number, m_FMul(m_Value(), half)) ||
         match(number, m_c_FAdd(m_FMul(m_Value(), half), m_Value())) ||
         match(number, m_Intrinsic<Intrinsic::fmuladd>(m_Value(), half, m_Value()));
}

// A mesh is refined by differences of what it stores, and a flat part of it is no fault.
bool comparesEstimates(const Measure& measure) {
  return any_of(measure.components(), [](Value* component) {
    const SmallVector<Value*> terms = termsOf(*component);
    return !terms.empty() && none_of(terms, IsaPred<LoadInst, Constant>) &&
           !all_of(terms, IsaPred<Argument>);
  });
}

// A search compares with its best value so far, or with another trial.
bool isFixed(Value* bound) {
  if (const auto* load = dyn_cast<LoadInst>(bound)) {
    return none_of(load->getPointerOperand()->users(), [&](const User* each) {
      return isa<StoreInst>(each) && cast<StoreInst>(each)->getFunction() == load->getFunction();
    });
  }
  return !isa<PHINode>(bound) && !Measure::mayBe(*bound);
}

// Whether what it halves is added to a time.
bool isOfTimeStep(const Instruction& half) {
  const Value* step = half.getOperand(0);
  const auto advances = [&](const User* sum) {
    return Operator::getOpcode(sum) == Instruction::FAdd &&
           any_of(sum->operand_values(),
                  [&](const Value* time) { return time != step && isa<PHINode, LoadInst>(time); });
  };
  // A step that is rejected may add zero instead.
  return half.getOpcode() == Instruction::FMul && any_of(step->users(), [&](const User* each) {
           return isa<SelectInst, PHINode>(each) ? any_of(each->users(), advances) : advances(each);
         });
}

// For `step = error > tolerance ? step / 2 : ...`, which has no branch.
void addChoices(Instruction& half, SmallVectorImpl<StepTest>& found) {
  for (const Use& use : half.uses()) {
    auto* choice = dyn_cast<SelectInst>(use.getUser());
    auto* test = choice != nullptr ? dyn_cast<FCmpInst>(choice->getCondition()) : nullptr;
    if (test == nullptr || test->isEquality() || !mayTestBound(*test)) continue;
    const bool holdsAbove = (test->getPredicate() & FCmpInst::FCMP_OGT) != 0;
    const unsigned larger = holdsAbove == (use.getOperandNo() == 1) ? 0 : 1;
    Value* bound = test->getOperand(1 - larger);
    if (isa<Instruction>(test->getOperand(larger)) && isFixed(bound))
      found.push_back({test, test->getOperand(larger), bound, true});
  }
}

class Refinement {
 public:
  Refinement(const BoundTest& test, const DominatorTree& dominators, const LoopInfo& loops)
      : test_(test), dominators_(dominators), loops_(loops) {}

  [[nodiscard]] bool isOf(Instruction& half) const {
    const Loop* loop = loops_.getLoopFor(test_.branch->getParent());
    if (any_of(half.users(), [&](const User* each) { return recurses(*each); }))
      return weighsEstimates();
    if (loop != nullptr && shortensStep(half, *loop)) return true;
    if (loop != nullptr && test_.leaves(*loop)) return false;
    return (isQueued(half) || beginsWorklist(half)) && weighsEstimates();
  }

 private:
  [[nodiscard]] bool isOnLargeSide(const User& step) const {
    return dominators_.dominates(BasicBlockEdge(test_.branch->getParent(), test_.other),
                                 cast<Instruction>(step).getParent());
  }

  // One that is still hidden in a callee or in memory may.
  [[nodiscard]] bool weighsEstimates() const {
    const std::optional<Measure> measure = Measure::of(*test_.size, nullptr);
    return measure ? comparesEstimates(*measure)
                   : !Measure::unknownsOf(*test_.size, nullptr).empty();
  }

  [[nodiscard]] bool recurses(const User& step) const {
    const auto* call = dyn_cast<CallBase>(&step);
    return call != nullptr && isOnLargeSide(step) && effectOf(*call).kind == Effect::Body &&
           (call->getCalledFunction() == call->getFunction() ||
            any_of(all<CallBase>(*call->getCalledFunction()), [&](const CallBase* back) {
              return back->getCalledFunction() == call->getFunction();
            }));
  }

  [[nodiscard]] bool isQueued(Instruction& middle) const {
    return any_of(middle.users(),
                  [&](const User* each) { return isa<StoreInst>(each) && isOnLargeSide(*each); }) &&
           sliceOf(test_.size, dataOf).contains(&middle);
  }

  // As in QUADPACK, where the error of the whole interval decides whether any is split.
  [[nodiscard]] bool beginsWorklist(Instruction& middle) const {
    const Loop* loop = loops_.getLoopFor(middle.getParent());
    return loop != nullptr && test_.guards(*loop, dominators_, loops_) &&
           any_of(middle.users(), IsaPred<StoreInst, CallBase>) &&
           match(&middle, m_FMul(m_FAdd(m_Load(m_Value()), m_Load(m_Value())), m_Value()));
  }

  [[nodiscard]] bool shortensStep(Instruction& half, const Loop& loop) const {
    const auto replacesStep = [&](const Use& use) {
      if (!isa<PHINode>(use.getUser()))
        return isa<StoreInst>(use.getUser()) && isOnLargeSide(*use.getUser());
      return dominators_.dominates(BasicBlockEdge(test_.branch->getParent(), test_.other), use);
    };
    return loop.contains(&half) && any_of(half.uses(), replacesStep) && isOfTimeStep(half) &&
           isFixed(test_.bound);
  }

  const BoundTest& test_;
  const DominatorTree& dominators_;
  const LoopInfo& loops_;
};

}  // namespace

SmallVector<StepTest> findRefinements(Function& copy) {
  SmallVector<Instruction*> halves = all<Instruction>(copy);
  erase_if(halves, [](Instruction* each) { return !isHalf(each); });
  if (halves.empty()) return {};
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  SmallVector<StepTest> found;
  for (const BoundTest& test : findBoundTests(copy, dominators)) {
    const Refinement refinement(test, dominators, loops);
    if (!test.comparison->isEquality() &&
        any_of(halves, [&](Instruction* half) { return refinement.isOf(*half); }))
      found.push_back({test.comparison, test.size, test.bound, true});
  }
  for (Instruction* half : halves) {
    if (isOfTimeStep(*half)) addChoices(*half, found);
  }
  return found;
}

}  // namespace revenant::transform
