#include "prepare/patterns.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool recordsIndex(const Instruction& decision, unsigned side, const Loop& loop,
                  const DominatorTree& dominators) {
  SetVector<const Value*> indices;
  for (const PHINode& phi : loop.getHeader()->phis()) {
    const auto stepped = m_CombineOr(m_Add(m_Specific(&phi), m_Constant()),
                                     m_PtrAdd(m_Specific(&phi), m_Constant()));
    if (any_of(phi.incoming_values(), [&](Value* next) { return match(next, stepped); }))
      indices.insert(&phi);
  }
  for (const Value* index : growing(indices)) {
    for (const Use& use : index->uses()) {
      const User* user = use.getUser();
      if (isa<TruncInst, SExtInst, ZExtInst>(user)) indices.insert(user);
      const bool keeps = isa<PHINode>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 0);
      if (isa<SelectInst>(decision)
              ? user == &decision && use.getOperandNo() == 1 + side
              : keeps &&
                    dominators.dominates(
                        BasicBlockEdge(decision.getParent(), decision.getSuccessor(side)), use))
        return true;
    }
  }
  return false;
}

// Whether what is found is then exchanged with something, as a pivot's row is. The zeros that were
// passed over stay in the matrix.
bool findsPivot(const Instruction& decision, unsigned side, const Loop& loop,
                const LoopInfo& loops) {
  constexpr std::size_t kMostSteps = 64;
  if (!isa<BranchInst>(decision) || loop.contains(decision.getSuccessor(side))) return false;
  SetVector<const Value*> places;
  for (const PHINode& index : loop.getHeader()->phis()) places.insert(&index);
  for (const Value* place : growing(places) | std::views::take(kMostSteps)) {
    for (const User* user : place->users()) {
      const auto* step = cast<Instruction>(user);
      if (isa<StoreInst>(step) && step->getOperand(1) == place && !loop.contains(step) &&
          isa<LoadInst>(step->getOperand(0)))
        return true;
      const bool startsLoop = isa<PHINode>(step) && loops.isLoopHeader(step->getParent());
      if (step->getType()->isIntOrPtrTy() && !isa<CmpInst>(step) && !startsLoop)
        places.insert(step);
    }
  }
  return false;
}

const DILocation* lookingAlgorithmOf(const ZeroTest& test) {
  static const Regex looks("^((all|any|none)_of|equal|all|any|isZero)(<|$)");
  return algorithmOf(*test.comparison, looks);
}

// What the tests of one look for a number that is not zero, or has changed, have in common. Null
// for other tests.
const void* lookOf(const ZeroTest& test, const LoopInfo& loops) {
  const auto isElement = [](const Value* each) {
    return isa<LoadInst>(each) && isIndexed(getLoadStorePointerOperand(each));
  };
  const bool isOfZero = match(test.b, m_AnyZeroFP());
  if (!isa<LoadInst>(test.a) || !(isOfZero || isa<LoadInst>(test.b))) return nullptr;
  if (const DILocation* call = lookingAlgorithmOf(test)) return call;
  const Loop* loop = loops.getLoopFor(test.comparison->getParent());
  const auto ends = [&](const User* each) {
    return isa<BranchInst>(each) &&
           !loop->contains(cast<BranchInst>(each)->getSuccessor(test.unequalSide()));
  };
  return loop != nullptr && mayTestBound(*test.comparison) && (isOfZero || isElement(test.b)) &&
                 !loop->isLoopInvariant(getLoadStorePointerOperand(test.a)) &&
                 any_of(test.comparison->users(), ends)
             ? loop
             : nullptr;
}

// Null if it is a zero that is looked for.
BasicBlock* startOf(ArrayRef<ZeroTest> look, const Structure& structure) {
  BasicBlock* start = look.front().comparison->getParent();
  for (const ZeroTest& test : look) {
    BasicBlock* block = test.comparison->getParent();
    if (!structure.dominators.isReachableFromEntry(block)) return nullptr;
    const Loop* loop = structure.loops.getLoopFor(block);
    const Instruction* branch = block->getTerminator();
    if (loop != nullptr && isa<BranchInst>(branch) &&
        is_contained(branch->operand_values(), test.comparison)) {
      if (!loop->contains(branch->getSuccessor(test.equalSide()))) return nullptr;
      if (!loop->contains(branch->getSuccessor(test.unequalSide())))
        block = structure.dominators[loop->getHeader()]->getIDom()->getBlock();
    }
    start = structure.dominators.findNearestCommonDominator(start, block);
  }
  return start;
}

// Only a look that finds nothing skips anything. Each is judged at the next, or at the return.
void markIfAllZero(ArrayRef<ZeroTest> look, BasicBlock& start,
                   SmallVectorImpl<AllocaInst*>& slots) {
  // So that the slopes of neighbours do not cancel.
  constexpr double kWeightOfEarlier = 0.9999;
  IRBuilder<> builder(&*start.getParent()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Type* real = builder.getDoubleTy();
  AllocaInst* sum = slots.emplace_back(newSlot(*start.getParent(), real));
  // 1 after a zero, and 2 after any other number.
  AllocaInst* seen = slots.emplace_back(newSlot(*start.getParent(), builder.getInt8Ty()));
  const auto clear = [&] {
    builder.CreateStore(ConstantFP::getZero(real), sum);
    builder.CreateStore(builder.getInt8(0), seen);
  };
  const auto readSeen = [&] { return builder.CreateLoad(builder.getInt8Ty(), seen); };
  clear();
  for (const ZeroTest& test : look) {
    builder.SetInsertPoint(test.comparison);
    Value* gap = test.emitDifference(builder);
    Value* earlier =
        builder.CreateFMul(builder.CreateLoad(real, sum), ConstantFP::get(real, kWeightOfEarlier));
    builder.CreateStore(builder.CreateFAdd(earlier, builder.CreateFPCast(gap, real)), sum);
    Value* kind = builder.CreateSelect(builder.CreateFCmpOEQ(test.a, test.b), builder.getInt8(1),
                                       builder.getInt8(2));
    builder.CreateStore(builder.CreateOr(readSeen(), kind), seen);
  }
  SmallVector<Instruction*> places{&*start.getFirstInsertionPt()};
  if (start.isEntryBlock()) places.clear();
  append_range(places, all<ReturnInst>(*start.getParent()));
  for (Instruction* place : places) {
    builder.SetInsertPoint(place);
    builder.SetCurrentDebugLocation(look.front().comparison->getDebugLoc());
    markShortcut(builder, builder.CreateLoad(real, sum),
                 builder.CreateICmpEQ(readSeen(), builder.getInt8(1)),
                 isa<Constant>(look.front().b) ? ShortcutKind::AllZero : ShortcutKind::Key);
    clear();
  }
}

bool isStored(const Value& value) { return any_of(value.users(), IsaPred<StoreInst>); }

// A flag for the zeros themselves is more likely to mark a boundary.
bool setsFlag(const ZeroTest& test) {
  return any_of(test.comparison->users(), [&](const User* user) {
    if (isa<ZExtInst>(user)) return !test.holdsIfEqual && isStored(*user);
    if (isa<SelectInst>(user))
      return match(user->getOperand(1 + test.unequalSide()), m_Or(m_Value(), m_Value())) &&
             isStored(*user);
    // A bit of std::vector<bool>.
    const auto* branch = dyn_cast<BranchInst>(user);
    if (branch == nullptr) return false;
    const auto has = [&](unsigned side, unsigned opcode) {
      return any_of(*branch->getSuccessor(side), [&](const Instruction& step) {
        return step.getOpcode() == opcode && any_of(step.operand_values(), IsaPred<LoadInst>) &&
               any_of(step.users(), IsaPred<StoreInst, PHINode>);
      });
    };
    return has(test.unequalSide(), Instruction::Or) && has(test.equalSide(), Instruction::And);
  });
}

}  // namespace

const DILocation* algorithmOf(const Instruction& test, const Regex& names) {
  const DILocation* found = nullptr;
  for (const DILocation* line = test.getDebugLoc(); line != nullptr; line = line->getInlinedAt()) {
    const StringRef file = line->getFilename();
    if ((file.contains("/include/c++/") || file.contains("Eigen/src/Core/")) &&
        names.match(line->getScope()->getSubprogram()->getName()))
      found = line;
  }
  return found;
}

bool makesPattern(const ZeroTest& test, const Instruction& decision, const Structure& structure) {
  const Loop* loop = structure.loops.getLoopFor(decision.getParent());
  return loop != nullptr && lookingAlgorithmOf(test) == nullptr &&
         recordsIndex(decision, test.unequalSide(), *loop, structure.dominators) &&
         !findsPivot(decision, test.unequalSide(), *loop, structure.loops);
}

bool keepsPattern(const ZeroTest& test) {
  static const Regex filters("^(__)?(remove|remove_copy|erase|erase_nodes|copy)(_if)?(<|$)");
  return match(test.b, m_AnyZeroFP()) && test.components.empty() &&
         (algorithmOf(*test.comparison, filters) != nullptr ||
          (mayTestBound(*test.comparison) && setsFlag(test)));
}

void markLooksForAny(ArrayRef<ZeroTest> tests, Structure& structure) {
  MapVector<const void*, SmallVector<ZeroTest, 1>> looks;
  for (const ZeroTest& test : tests) {
    if (const void* look = lookOf(test, structure.loops)) looks[look].push_back(test);
  }
  SmallVector<AllocaInst*> slots;
  for (const auto& look : make_second_range(looks)) {
    if (BasicBlock* start = startOf(look, structure)) markIfAllZero(look, *start, slots);
  }
  PromoteMemToReg(slots, structure.dominators);
}

void exposeFilters(Function& copy) {
  if (!copy.getName().starts_with("_ZSt9__find_if")) return;
  copy.removeFnAttr(Attribute::NoInline);
  copy.removeFnAttr(Attribute::OptimizeNone);
  copy.addFnAttr(Attribute::AlwaysInline);
}

}  // namespace revenant::transform
