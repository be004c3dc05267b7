#include "prepare/special_cases.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool isRounded(Value* whole, Value* number) {
  Value* rounded = nullptr;
  if (!match(whole, m_SIToFP(m_ZExtOrSExtOrSelf(m_FPToSI(m_Value(rounded))))) &&
      !match(whole, m_UIToFP(m_FPToUI(m_Value(rounded))))) {
    if (none_of(ArrayRef<StringRef>{"floor", "ceil", "trunc", "round", "rint", "nearbyint"},
                [&](StringRef name) { return isLibm(whole, name); }))
      return false;
    rounded = cast<User>(whole)->getOperand(0);
  }
  return isSpelledAlike(rounded, number) || isRounded(rounded, number) ||
         match(rounded, m_FAdd(m_Specific(number), m_Constant()));
}

// The number that it tests for being whole, or null.
Value* wholeNumberOf(const ZeroTest& test) {
  Value* a = test.a;
  Value* b = test.b;
  if (match(b, m_AnyZeroFP())) {
    const auto operand = [&](unsigned k) { return cast<User>(a)->getOperand(k); };
    // The model of modf gives its result a slope.
    if (calleeName(a) == "revenant_mark_linear") a = operand(0);
    if (isLibm(a, "modf") || match(a, m_FRem(m_Value(), m_FPOne())) ||
        (isLibm(a, "fmod") && match(operand(1), m_FPOne())))
      return operand(0);
    if (!match(test.a, m_FSub(m_Value(a), m_Value(b)))) return nullptr;
  }
  return isRounded(a, b) ? b : (isRounded(b, a) ? a : nullptr);
}

bool isOfFunctionLibrary(const ZeroTest& test) {
  static const Regex files("boost/math/|Eigen/src/MatrixFunctions/MatrixPower");
  const DebugLoc line = lineOf(*test.comparison);
  return test.comparison->isEquality() && line && files.match(line->getFilename());
}

// The first blocks of the equal side from which this pass cannot come to the other side. Those that
// come before may only check the domain.
SmallVector<std::pair<BasicBlock*, BasicBlock*>> departuresOf(const Steered& steered) {
  constexpr std::size_t kMostEdges = 32;
  BasicBlock* start = steered.branch->getParent();
  SetVector<BasicBlock*> rejoining;
  rejoining.insert(steered.other);
  for (BasicBlock* block : growing(rejoining)) {
    if (block != start) rejoining.insert(pred_begin(block), pred_end(block));
  }
  SetVector<std::pair<BasicBlock*, BasicBlock*>> edges;
  edges.insert({start, steered.favoured});
  SmallVector<std::pair<BasicBlock*, BasicBlock*>> departures;
  for (const auto [from, to] : growing(edges) | std::views::take(kMostEdges)) {
    if (to == steered.other || to->isEHPad()) continue;
    if (to == start || !rejoining.contains(to)) {
      departures.emplace_back(from, to);
      continue;
    }
    for (BasicBlock* next : successors(to)) edges.insert({to, next});
  }
  return departures;
}

bool isUsedFrom(BasicBlock& general, const Value& number, const DominatorTree& dominators) {
  return any_of(instructions(*general.getParent()), [&](const Instruction& step) {
    return !isa<FCmpInst>(step) && dominators.dominates(&general, step.getParent()) &&
           any_of(step.operand_values(),
                  [&](const Value* each) { return isSpelledAlike(each, &number); });
  });
}

// As in `while (next != x) x = next`.
bool goesRound(const Steered& steered, const ZeroTest& test, const Structure& structure) {
  const Loop* loop = structure.loops.getLoopFor(steered.branch->getParent());
  const auto follows = [&](const Value* later, const Value* earlier) {
    return isVariable(earlier, *loop) && is_contained(cast<User>(earlier)->operand_values(), later);
  };
  return loop != nullptr && steered.leaves(*loop) &&
         (follows(test.a, test.b) || follows(test.b, test.a));
}

// `isGeneral` tells whether a branch's other side is a general method.
bool mark(const ZeroTest& test, function_ref<bool(const Steered&)> isGeneral, Structure& structure,
          SmallVector<Instruction*> places = {}) {
  SetVector<std::pair<BasicBlock*, BasicBlock*>> edges;
  for (const Steered& each :
       branchesOn(*test.comparison, test.holdsIfEqual, structure.dominators)) {
    if (!isGeneral(each)) continue;
    for (const auto& edge : departuresOf(each)) edges.insert(edge);
  }
  if (places.empty() && edges.empty()) return false;

  Function& copy = *test.comparison->getFunction();
  IRBuilder<> builder(test.comparison->getNextNode());
  builder.SetCurrentDebugLocation(lineOf(*test.comparison));
  Value* difference = test.emitDifference(builder);
  // These say how large the noise in its slope can be, as where a root has been found exactly.
  SmallVector<Value*> others = termsOf(*difference);
  others.push_back(difference);
  for (Value* term : others)
    markShortcut(builder, term, builder.getFalse(), ShortcutKind::SpecialCase);
  // A flag may lead to a place that the test does not dominate.
  SmallVector<AllocaInst*, 2> slots;
  // A number that is only small tends to have a small slope.
  for (Value* each : {difference, builder.CreateFCmpOEQ(test.a, test.b)}) {
    AllocaInst* slot = slots.emplace_back(newSlot(copy, each->getType()));
    IRBuilder<>(slot->getNextNode()).CreateStore(Constant::getNullValue(each->getType()), slot);
    builder.CreateStore(each, slot);
  }
  for (const auto [from, to] : edges)
    places.push_back(SplitBlockPredecessors(to, from, "", &structure.dominators, &structure.loops)
                         ->getTerminator());
  for (Instruction* place : places) {
    builder.SetInsertPoint(place);
    builder.SetCurrentDebugLocation(lineOf(*test.comparison));
    Value* number = builder.CreateLoad(difference->getType(), slots[0]);
    markShortcut(builder, number, builder.CreateLoad(builder.getInt1Ty(), slots[1]),
                 ShortcutKind::SpecialCase);
  }
  PromoteMemToReg(slots, structure.dominators);
  structure.joins.recalculate(copy);
  return true;
}

}  // namespace

bool markKnownSpecialCase(const ZeroTest& test, Structure& structure) {
  if (isOfFunctionLibrary(test)) {
    SmallVector<Instruction*> choices;
    for (User* user : test.comparison->users()) {
      if (isa<SelectInst>(user) && user->getType()->isFloatingPointTy())
        choices.push_back(cast<Instruction>(user));
    }
    return mark(test, [](const Steered&) { return true; }, structure, choices);
  }
  Value* whole = wholeNumberOf(test);
  const auto isGeneral = [&](const Steered& each) {
    return isUsedFrom(*each.other, *whole, structure.dominators);
  };
  return whole != nullptr && mayTestBound(*test.comparison) && mark(test, isGeneral, structure);
}

void markSpecialCase(const ZeroTest& test, Structure& structure) {
  const bool isExact = test.comparison->isEquality() || isa_and_present<Constant>(test.tolerance);
  if (!isExact || !test.components.empty() || !mayTestBound(*test.comparison)) return;
  const auto isUsed = [&](BasicBlock* side, Value* number) {
    return !isa<Constant>(number) &&
           !structure.dominators.dominates(side, test.comparison->getParent()) &&
           isUsedFrom(*side, *number, structure.dominators);
  };
  const auto isGeneral = [&](const Steered& each) {
    // A search for a pivot only passes over the zeros.
    const Loop* loop = structure.loops.getLoopFor(each.branch->getParent());
    if (loop != nullptr && loop->contains(each.favoured) && !loop->contains(each.other))
      return false;
    // One that uses the number may well give it its slope.
    if (isa<Constant>(test.b) && each.favoured->getSinglePredecessor() != nullptr &&
        isUsed(each.favoured, test.a))
      return false;
    return goesRound(each, test, structure) ||
           (each.other->getSinglePredecessor() != nullptr &&
            (isUsed(each.other, test.a) || isUsed(each.other, test.b)));
  };
  mark(test, isGeneral, structure);
}

void markEmptyIntervals(Function& copy) {
  SmallVector<CallInst*> floors = all<CallInst>(copy);
  erase_if(floors, [](CallInst* each) { return !isLibm(each, "floor"); });
  for (CallInst* ceiling : all<CallInst>(copy)) {
    if (!isLibm(ceiling, "ceil")) continue;
    Value* x = ceiling->getArgOperand(0);
    if (none_of(floors, [&](CallInst* each) { return isSpelledAlike(each->getArgOperand(0), x); }))
      continue;
    IRBuilder<> builder(ceiling->getNextNode());
    builder.SetCurrentDebugLocation(ceiling->getDebugLoc());
    markShortcut(builder, x, builder.CreateFCmpOEQ(ceiling, x), ShortcutKind::Interval);
  }
}

}  // namespace revenant::transform
