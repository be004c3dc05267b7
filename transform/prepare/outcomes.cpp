#include "prepare/outcomes.hpp"

#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A particle's distance from itself has no slope, and a probe would take whole sweeps to say so.
Value* emitAreDistinct(IRBuilderBase& builder, Value* difference) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (!match(difference, m_FSub(m_Load(m_Value(a)), m_Load(m_Value(b)))) || isSpelledAlike(a, b))
    return builder.getTrue();
  return builder.CreateICmpNE(a, b);
}

}  // namespace

Outcome::Outcome(const ZeroTest& test, Structure& structure)
    : test_(test),
      structure_(structure),
      consequences_(consequencesOf(*test.comparison, test.holdsIfEqual, structure.dominators)) {}

SmallVector<Outcome::Edge> Outcome::departuresOf(const Steered& steered,
                                                 function_ref<bool(Edge)> goesOn) const {
  constexpr std::size_t kMostEdges = 32;
  BasicBlock* start = steered.branch->getParent();
  SetVector<BasicBlock*> rejoining;
  rejoining.insert(steered.other);
  // To begin the test's loop anew is not to rejoin it.
  const Loop* loop = structure_.loops.getLoopFor(start);
  if (loop != nullptr && !loop->contains(steered.other)) loop = nullptr;
  for (BasicBlock* block : growing(rejoining)) {
    if (block == start) continue;
    for (BasicBlock* from : predecessors(block)) {
      if (loop == nullptr || loop->contains(from)) rejoining.insert(from);
    }
  }
  SetVector<Edge> edges;
  edges.insert({start, steered.favoured});
  SmallVector<Edge> departures;
  for (const auto [from, to] : growing(edges) | std::views::take(kMostEdges)) {
    if (to->isEHPad()) continue;
    if (to != steered.other && (to == start || !rejoining.contains(to))) {
      departures.emplace_back(from, to);
    } else if (goesOn({from, to}) && to != steered.other) {
      for (BasicBlock* next : successors(to)) edges.insert({to, next});
    }
  }
  return departures;
}

void Outcome::addDepartures(const Steered& steered) {
  for (const Edge& edge : departuresOf(steered, [](Edge) { return true; })) edges_.insert(edge);
}

void Outcome::addDetours(const Steered& steered, function_ref<bool(const Instruction&)> isWork) {
  BasicBlock* start = steered.branch->getParent();
  departuresOf(steered, [&](Edge edge) {
    const auto [from, to] = edge;
    // Where a pivot is zero, another is looked for.
    if (structure_.loops.getLoopFor(to) != structure_.loops.getLoopFor(start) &&
        any_of(*to, IsaPred<FCmpInst>))
      return false;
    const auto differs = [&](const PHINode& phi) {
      return isWork(phi) &&
             phi.getIncomingValueForBlock(from) != phi.getIncomingValueForBlock(start);
    };
    const bool works = to == steered.other ? any_of(to->phis(), differs)
                                           : std::any_of(to->getFirstNonPHIIt(), to->end(), isWork);
    if (works) edges_.insert(edge);
    return !works;
  });
}

void Outcome::addUse(Instruction& user, const Flag& flag) {
  if (flag.isCount) return addCount();
  uses_.emplace_back(&user, flag);
}

bool Outcome::mark() {
  if (uses_.empty() && edges_.empty() && !isCounted_) return false;
  Function& copy = *test_.comparison->getFunction();
  IRBuilder<> builder(test_.comparison->getNextNode());
  builder.SetCurrentDebugLocation(lineOf(*test_.comparison));
  // A flag may lead to a place that the test does not dominate.
  SmallVector<AllocaInst*> slots;
  const auto keep = [&](Value* each) -> AllocaInst* {
    if (each == nullptr) return nullptr;
    AllocaInst* slot = slots.emplace_back(newSlot(copy, each->getType()));
    IRBuilder<>(slot->getNextNode()).CreateStore(Constant::getNullValue(each->getType()), slot);
    builder.CreateStore(each, slot);
    return slot;
  };
  // A norm has no slope at zero, but what it is made of has.
  SmallVector<Value*> zeros(test_.components.getArrayRef());
  if (zeros.empty()) zeros.push_back(test_.emitDifference(builder));
  AllocaInst* isZero =
      keep(builder.CreateAnd({test_.emitIsEqual(builder), test_.emitHasVanished(builder),
                              emitAreDistinct(builder, zeros.front())}));
  AllocaInst* allowance = keep(test_.emitResidueAllowance(builder));
  SmallVector<AllocaInst*> keptZeros;
  for (Value* zero : zeros) {
    keptZeros.push_back(keep(zero));
    // These say how large the noise in its slope can be, as where a root has been found exactly.
    SmallVector<Value*> others = termsOf(*zero);
    others.push_back(zero);
    for (Value* term : others)
      markShortcut(builder, term, builder.getFalse(), ShortcutKind::SpecialCase);
  }
  const auto markBefore = [&](Instruction& place, const Flag* flag) {
    builder.SetInsertPoint(&place);
    builder.SetCurrentDebugLocation(lineOf(*test_.comparison));
    const auto read = [&](AllocaInst* slot) -> Value* {
      return slot != nullptr ? builder.CreateLoad(slot->getAllocatedType(), slot) : nullptr;
    };
    Value* counts = builder.getTrue();
    if (flag != nullptr)
      counts =
          builder.CreateFreeze(builder.CreateICmpEQ(flag->value, builder.getInt(flag->favoured)));
    Value* isTaken = builder.CreateAnd(read(isZero), counts);
    for (AllocaInst* zero : keptZeros) {
      markShortcut(builder, read(zero), isTaken, ShortcutKind::SpecialCase);
      markResidue(builder, read(zero), read(allowance), counts);
    }
  };
  if (isCounted_) markBefore(*builder.GetInsertPoint(), nullptr);
  for (const auto& [user, flag] : uses_) markBefore(*user, &flag);
  for (const auto [from, to] : edges_) {
    markBefore(*SplitBlockPredecessors(to, from, "", &structure_.dominators, &structure_.loops)
                    ->getTerminator(),
               nullptr);
  }
  PromoteMemToReg(slots, structure_.dominators);
  structure_.joins.recalculate(copy);
  return true;
}

}  // namespace revenant::transform
