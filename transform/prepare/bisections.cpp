#include "prepare/bisections.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A bisection has two, and a search by golden sections four.
constexpr std::size_t kMostPoints = 4;

// The loop's variables that a point is made of, on this pass or an earlier one, by choosing and by
// fixed combinations. Empty if anything else goes into it.
SmallVector<Value*> pointsBehind(Value* point, const Loop& loop) {
  SmallVector<Value*> variables;
  SetVector<Value*> sources;
  sources.insert(point);
  const auto isFixed = [&](const Value* each) { return loop.isLoopInvariant(each); };
  for (Value* each : growing(sources)) {
    if (isFixed(each)) return {};
    auto* step = cast<Instruction>(each);
    const unsigned opcode = step->getOpcode();
    if (auto* phi = dyn_cast<PHINode>(step);
        phi != nullptr && phi->getParent() == loop.getHeader()) {
      variables.push_back(phi);
      sources.insert(phi->getIncomingValueForBlock(loop.getLoopLatch()));
    } else if (isMultiplyAdd(*step) || opcode == Instruction::FMul || opcode == Instruction::FDiv) {
      const bool scalesFirst = isFixed(step->getOperand(1));
      if (!scalesFirst && (opcode == Instruction::FDiv || !isFixed(step->getOperand(0)))) return {};
      sources.insert(step->getOperand(scalesFirst ? 0 : 1));
      if (isMultiplyAdd(*step)) sources.insert(step->getOperand(2));
    } else if (is_contained<unsigned>({Instruction::FAdd, Instruction::FSub, Instruction::FNeg,
                                       Instruction::PHI, Instruction::Select},
                                      opcode)) {
      sources.insert(step->value_op_begin() + (isa<SelectInst>(step) ? 1 : 0),
                     step->value_op_end());
    } else {
      return {};
    }
  }
  return variables;
}

// A bound either stays, or moves to a point between the bounds.
struct Bracket {
  Value *bound, *point;
  SmallVector<Value*> conditions;
  // Null for bounds in memory, whose loop may be a caller's.
  const Loop* loop;
};

void addVariable(PHINode& bound, const Loop& loop, const DominatorTree& dominators,
                 SmallVectorImpl<Bracket>& found) {
  auto* next = dyn_cast<Instruction>(bound.getIncomingValueForBlock(loop.getLoopLatch()));
  if (next == nullptr || next == &bound || !loop.contains(next) ||
      !is_contained(next->operand_values(), &bound))
    return;
  for (Value* point : next->operand_values()) {
    if (point == &bound || point->getType() != bound.getType()) continue;
    const SmallVector<Value*> points = pointsBehind(point, loop);
    if (points.size() >= 2 && points.size() <= kMostPoints && is_contained(points, &bound) &&
        yieldsNumber(loop))
      found.push_back({&bound, point, conditionsOf(*next, dominators), &loop});
  }
}

// The choice between two bounds may have been folded into the address.
bool mayReplace(const Value* address, const LoadInst& bound) {
  const Value* place = bound.getPointerOperand();
  if (isSpelledAlike(address, place)) return true;
  if (isa<SelectInst, PHINode>(address)) {
    return any_of(cast<User>(address)->operand_values(),
                  [&](const Value* each) { return isSpelledAlike(each, place); });
  }
  const auto* element = dyn_cast<GetElementPtrInst>(address);
  if (element == nullptr) return false;
  const Value* array = getUnderlyingObject(place);
  if (any_of(element->indices(), [](const Use& each) {
        return isa<SelectInst>(each) ||
               (isa<ZExtInst>(each) && cast<ZExtInst>(each)->getSrcTy()->isIntegerTy(1));
      }))
    return getUnderlyingObject(address) == array;
  const auto* base = dyn_cast<SelectInst>(element->getPointerOperand());
  return base != nullptr && is_contained(base->operand_values(), array);
}

void addStored(StoreInst& store, const DominatorTree& dominators, SmallVectorImpl<Bracket>& found) {
  Value* point = store.getValueOperand();
  Value* low = nullptr;
  Value* high = nullptr;
  const auto half = m_SpecificFP(0.5);
  const auto width = m_FSub(m_Value(high), m_Value(low));
  if (!match(point, m_FMul(m_FAdd(m_Value(low), m_Value(high)), half)) &&
      !match(point, m_c_FAdd(m_FMul(width, half), m_Deferred(low))) &&
      !match(point, m_Intrinsic<Intrinsic::fmuladd>(width, half, m_Deferred(low))))
    return;
  if (!isa<LoadInst>(low) || !isa<LoadInst>(high)) return;
  for (Value* bound : {low, high}) {
    if (!mayReplace(store.getPointerOperand(), *cast<LoadInst>(bound))) continue;
    SmallVector<Value*> conditions =
        conditionsOf(store, dominators, cast<Instruction>(point)->getParent());
    conditions.push_back(store.getPointerOperand());
    found.push_back({bound, point, conditions, nullptr});
    return;
  }
}

SmallVector<Bracket> findBrackets(Function& copy, const DominatorTree& dominators,
                                  const LoopInfo& loops) {
  SmallVector<Bracket> found;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    for (PHINode& bound : loop->getHeader()->phis()) {
      if (loop->getLoopLatch() != nullptr && bound.getType()->isFloatingPointTy())
        addVariable(bound, *loop, dominators, found);
    }
  }
  for (StoreInst* store : all<StoreInst>(copy)) {
    if (dominators.isReachableFromEntry(store->getParent())) addStored(*store, dominators, found);
  }
  return found;
}

// Whether the step looks at the bound, perhaps through a call or on an earlier pass.
bool isSteeredBy(Instruction& step, const Bracket& bracket) {
  const auto sources = sliceOf(&step, [&](Instruction& each) {
    return bracket.loop == nullptr || bracket.loop->contains(&each) ? dataOf(each)
                                                                    : SmallVector<Value*>();
  });
  return sources.contains(bracket.loop != nullptr ? bracket.bound : bracket.point);
}

// Where numbers become the flags, signs or counts that move a bound.
SmallVector<Instruction*> decisionsOf(const Bracket& bracket, const DominatorTree& dominators) {
  const auto followsPoint = [&](Value* each) {
    return isa<Instruction>(each) && dominators.dominates(bracket.point, cast<Instruction>(each));
  };
  const auto takesNumbers = [](Instruction& step) {
    return !isa<LoadInst>(step) && any_of(step.operand_values(), [](Value* each) {
      return each->getType()->isFloatingPointTy();
    });
  };
  SmallVector<Instruction*> decisions;
  sliceOf(bracket.conditions, [&](Instruction& step) -> SmallVector<Value*> {
    if (!followsPoint(&step) || isa<LoadInst>(step)) return {};
    if (takesNumbers(step)) {
      if (isSteeredBy(step, bracket)) decisions.push_back(&step);
      return {};
    }
    SmallVector<Value*> causes = conditionsOf(step, dominators);
    append_range(causes, dataOf(step));
    return causes;
  });
  return decisions;
}

// The number whose sign is taken. Null for any other decision.
Value* emitGap(IRBuilderBase& builder, Instruction& decision) {
  if (isa<BitCastInst>(decision)) return decision.getOperand(0);
  auto* comparison = dyn_cast<FCmpInst>(&decision);
  if (comparison == nullptr || comparison->isEquality()) return nullptr;
  return builder.CreateFSub(comparison->getOperand(0), comparison->getOperand(1));
}

void mark(Instruction& decision, const Bracket& bracket) {
  IRBuilder<> builder(&decision);
  Value* gap = emitGap(builder, decision);
  if (gap == nullptr) return;
  if (auto* comparison = dyn_cast<FCmpInst>(&decision)) settle(*comparison);
  Value* point = bracket.point;
  const auto size = [&](Value* x) { return builder.CreateUnaryIntrinsic(Intrinsic::fabs, x); };
  const auto number = [&](double x) { return ConstantFP::get(point->getType(), x); };
  // A wider interval is only a first guess for something better.
  Value* isSmall = builder.CreateFCmpOLE(
      size(builder.CreateFSub(point, bracket.bound)),
      builder.CreateFAdd(builder.CreateFMul(size(point), number(1e-4)), number(1e-5)));
  markShortcut(builder, gap, isSmall, ShortcutKind::Bisection);
}

// As in `if (isFeasible(middle))`.
bool inlineOneDecision(Function& copy) {
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  for (const Bracket& bracket : findBrackets(copy, dominators, loops)) {
    for (Instruction* decision : decisionsOf(bracket, dominators)) {
      auto* call = dyn_cast<CallBase>(decision);
      if (call != nullptr && effectOf(*call).kind == Effect::Body &&
          call->getCalledFunction() != &copy && inlineUnlessHuge(call))
        return true;
    }
  }
  return false;
}

}  // namespace

void uncoverBisections(Function& copy) {
  constexpr unsigned kMostCalls = 8;
  for (unsigned count = 0; count < kMostCalls && inlineOneDecision(copy);) ++count;
}

void markBisections(Function& copy) {
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  SmallPtrSet<Instruction*, 4> marked;
  for (const Bracket& bracket : findBrackets(copy, dominators, loops)) {
    for (Instruction* decision : decisionsOf(bracket, dominators)) {
      if (marked.insert(decision).second) mark(*decision, bracket);
    }
  }
}

}  // namespace revenant::transform
