#include "plan/anchors.hpp"

#include <llvm/Analysis/ValueTracking.h>

namespace revenant::transform {

namespace {

constexpr unsigned kDeepestAddress = 8;

bool isKnownBefore(const Value* value, const Loop& loop, unsigned depth = 0) {
  if (loop.isLoopInvariant(value)) return true;
  const auto* instruction = cast<Instruction>(value);
  if (isa<PHINode>(instruction)) return instruction->getParent() == loop.getHeader();
  return depth < kDeepestAddress && !instruction->mayReadOrWriteMemory() &&
         !isa<FreezeInst>(instruction) && isSafeToSpeculativelyExecute(instruction) &&
         all_of(
             instruction->operand_values(),
             [&](const Value* operand) { return isKnownBefore(operand, loop, depth + 1); });
}

Value* inFirstIteration(Value* value, const Loop& loop) {
  if (loop.isLoopInvariant(value)) return value;
  if (auto* phi = dyn_cast<PHINode>(value))
    return phi->getIncomingValueForBlock(loop.getLoopPreheader());
  Instruction* clone = cast<Instruction>(value)->clone();
  for (Use& operand : clone->operands()) operand.set(inFirstIteration(operand, loop));
  clone->insertBefore(loop.getLoopPreheader()->getTerminator());
  return clone;
}

// Simplifying turns `k * n`, and an iterator over a known length, into bytes. An offset that comes
// from constants and counters alone cannot be the distance to another object.
bool countsUnits(Value* offset, std::int64_t unit) {
  using namespace PatternMatch;
  const APInt* constant = nullptr;
  Value* first = nullptr;
  Value* second = nullptr;
  if (match(offset, m_APInt(constant))) return constant->srem(unit) == 0;
  if (match(offset, m_Mul(m_Value(first), m_APInt(constant))))
    return countsUnits(first, constant->srem(unit) == 0 ? 1 : unit);
  if (match(offset, m_Shl(m_Value(first), m_APInt(constant))))
    return countsUnits(first, constant->uge(Log2_64(unit)) ? 1 : unit);
  if (match(offset, m_ZExtOrSExt(m_Value(first)))) return countsUnits(first, unit);
  const auto* counter = dyn_cast<PHINode>(offset);
  BinaryOperator* next = nullptr;
  const bool adds = counter != nullptr
                        ? matchSimpleRecurrence(counter, next, first, second) &&
                              next->getOpcode() == Instruction::Add && isa<Constant>(first)
                        : match(offset, m_Add(m_Value(first), m_Value(second)));
  return adds && isa<Constant>(second) && countsUnits(first, unit) && countsUnits(second, unit);
}

}  // namespace

Value* parentPointer(Value* pointer, Plane plane, const Plan& plan) {
  if (Value* formula = plan.formulas.lookup(pointer)) return formula;
  auto* step = dyn_cast<GetElementPtrInst>(pointer);
  if (step == nullptr || isa<ConstantData>(step->getPointerOperand())) return nullptr;
  if (step->getSourceElementType()->isIntegerTy(8) && !plan.partials.contains(step)) {
    // An unknown number of bytes may lead to another object, and an odd one must be checked.
    if (!countsUnits(step->getOperand(1), cellBytes(plane))) return nullptr;
  }
  return step->getPointerOperand();
}

Value* basePointer(Value* pointer, Plane plane, const Plan& plan) {
  while (Value* parent = parentPointer(pointer, plane, plan)) pointer = parent;
  return pointer;
}

Anchor& AnchorPlanner::addAnchor(Value* base, Plane plane, const Loop* scope,
                                 Instruction* emptiedAt) {
  auto* token = new FreezeInst(PoisonValue::get(Type::getInt64Ty(base->getContext())), "anchor",
                               emptiedAt->getIterator());
  return plan_.anchors.emplace_back(Anchor{base, plane, scope, token, {}});
}

const Loop* AnchorPlanner::scopeFor(const Instruction& access, const Value* base) {
  const Loop* scope = nullptr;
  for (const Loop* loop = plan_.analyses->loops.getLoopFor(access.getParent());
       loop != nullptr && loop->isLoopInvariant(base); loop = loop->getParentLoop()) {
    const auto [entry, isNew] = quiet_.try_emplace(loop);
    if (isNew) entry->second = isQuiet(*loop);
    if (!entry->second) break;
    scope = loop;
  }
  return scope;
}

Instruction* AnchorPlanner::startOf(Value* base) const {
  auto* instruction = dyn_cast<Instruction>(base);
  return instruction != nullptr ? placeAfter(*instruction)
                                : &twin_.function->getEntryBlock().front();
}

// In a large function a call is noise, unless it is made in every iteration of an innermost loop.
void AnchorPlanner::limitInlining() {
  constexpr std::size_t kMostInlinedFreely = 12;
  if (plan_.anchors.size() <= kMostInlinedFreely && !plainest_) return;
  for (Anchor& anchor : plan_.anchors) {
    anchor.isInlined = !plainest_ && any_of(anchor.fills, [&](const Anchor::Fill& fill) {
      const Loop* loop = plan_.analyses->loops.getLoopFor(fill.before->getParent());
      return loop != nullptr && loop->isInnermost();
    });
  }
}

const Anchor* AnchorPlanner::anchorFor(Instruction& access, Value* pointer, Plane plane) {
  if (plainest_) {
    Anchor& anchor = addAnchor(pointer, plane, nullptr, &access);
    anchor.fills.push_back({&access, pointer});
    return &anchor;
  }
  Value* base = basePointer(pointer, plane, plan_);
  const Loop* scope = scopeFor(access, base);
  Anchor*& anchor = known_[{base, scope, plane}];
  if (anchor == nullptr) {
    anchor =
        &addAnchor(base, plane, scope,
                   scope != nullptr ? scope->getLoopPreheader()->getTerminator() : startOf(base));
    anchor->followsBase = scope == nullptr;
  }

  const DominatorTree& dominators = plan_.analyses->dominators;
  if (any_of(anchor->fills, [&](const Anchor::Fill& fill) {
        // Accesses come in order, so an earlier fill in the same block is also before this one.
        return dominators.dominates(fill.before->getParent(), access.getParent());
      })) {
    return anchor;
  }
  const Loop* loop = plan_.analyses->loops.getLoopFor(access.getParent());
  if (scope != nullptr && runsEveryIteration(*access.getParent(), *loop, dominators) &&
      isKnownBefore(pointer, *loop)) {
    anchor->fills.push_back(
        {loop->getLoopPreheader()->getTerminator(), inFirstIteration(pointer, *loop)});
  } else {
    anchor->fills.push_back({&access, pointer});
  }
  return anchor;
}

}  // namespace revenant::transform
