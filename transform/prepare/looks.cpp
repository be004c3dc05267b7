#include "prepare/looks.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/places.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// Two arrays may be compared by their difference.
std::pair<Value*, Value*> numbersOf(const ZeroTest& test) {
  std::pair<Value*, Value*> terms;
  return match(test.b, m_AnyZeroFP()) &&
                 match(test.a, m_FSub(m_Value(terms.first), m_Value(terms.second)))
             ? terms
             : std::pair{test.a, test.b};
}

// What the tests of one look for a number that is not zero, or has changed, have in common. Null
// for other tests.
const void* lookOf(const ZeroTest& test, const LoopInfo& loops) {
  const auto isElement = [](const Value* each) {
    return isa<LoadInst>(each) && isIndexed(getLoadStorePointerOperand(each));
  };
  const auto [a, b] = numbersOf(test);
  const bool isOfZero = match(b, m_AnyZeroFP());
  if (!isa<LoadInst>(a) || !(isOfZero || isa<LoadInst>(b))) return nullptr;
  if (const DILocation* call = lookingAlgorithmOf(test)) return call;
  const Loop* loop = loops.getLoopFor(test.comparison->getParent());
  const auto ends = [&](const User* each) {
    return isa<BranchInst>(each) &&
           !loop->contains(cast<BranchInst>(each)->getSuccessor(test.unequalSide()));
  };
  return loop != nullptr && mayTestBound(*test.comparison) && (isOfZero || isElement(b)) &&
                 !loop->isLoopInvariant(getLoadStorePointerOperand(a)) &&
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

const DILocation* lookingAlgorithmOf(const ZeroTest& test) {
  static const Regex looks("^((all|any|none)_of|equal|mismatch|all|any|isZero)(<|$)");
  for (const DILocation* line = test.comparison->getDebugLoc(); line != nullptr;
       line = line->getInlinedAt()) {
    // The ranges' equal and mismatch have no names of their own.
    if (line->getFilename().ends_with("/bits/ranges_algobase.h")) return line;
  }
  return algorithmOf(*test.comparison, looks);
}

void markIfAllEqual(const Look& look, ShortcutKind kind, BasicBlock& start,
                    DominatorTree& dominators) {
  // So that the slopes of neighbours do not cancel.
  constexpr double kWeightOfEarlier = 0.9999;
  IRBuilder<> builder(&*start.getParent()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Type* real = builder.getDoubleTy();
  const DebugLoc& line = look.tests.front().comparison->getDebugLoc();
  AllocaInst* sum = newSlot(*start.getParent(), real);
  // 1 after a zero, and 2 after any other number.
  AllocaInst* seen = newSlot(*start.getParent(), builder.getInt8Ty());
  const auto clear = [&] {
    builder.CreateStore(ConstantFP::getZero(real), sum);
    builder.CreateStore(builder.getInt8(0), seen);
  };
  const auto readSeen = [&] { return builder.CreateLoad(builder.getInt8Ty(), seen); };
  const auto see = [&](Value* areEqual) {
    Value* bit = builder.CreateSelect(areEqual, builder.getInt8(1), builder.getInt8(2));
    builder.CreateStore(builder.CreateOr(readSeen(), bit), seen);
  };
  clear();
  for (const ZeroTest& test : look.tests) {
    builder.SetInsertPoint(test.comparison);
    builder.SetCurrentDebugLocation(line);
    // This says how large the noise in a difference's slope can be.
    if (kind == ShortcutKind::Key)
      markShortcut(builder, numbersOf(test).first, builder.getFalse(), kind);
    Value* gap = test.emitDifference(builder);
    Value* earlier =
        builder.CreateFMul(builder.CreateLoad(real, sum), ConstantFP::get(real, kWeightOfEarlier));
    builder.CreateStore(builder.CreateFAdd(earlier, builder.CreateFPCast(gap, real)), sum);
    see(builder.CreateFCmpOEQ(test.a, test.b));
  }
  for (ICmpInst* other : look.others) {
    builder.SetInsertPoint(other);
    see(builder.CreateICmpEQ(other->getOperand(0), other->getOperand(1)));
  }
  SmallVector<Instruction*> places{&*start.getFirstInsertionPt()};
  if (start.isEntryBlock()) places.clear();
  append_range(places, all<ReturnInst>(*start.getParent()));
  for (Instruction* place : places) {
    builder.SetInsertPoint(place);
    builder.SetCurrentDebugLocation(line);
    markShortcut(builder, builder.CreateLoad(real, sum),
                 builder.CreateICmpEQ(readSeen(), builder.getInt8(1)), kind);
    clear();
  }
  PromoteMemToReg({sum, seen}, dominators);
}

void markLooksForAny(ArrayRef<ZeroTest> tests, Structure& structure) {
  MapVector<const void*, Look> looks;
  for (const ZeroTest& test : tests) {
    if (const void* look = lookOf(test, structure.loops)) looks[look].tests.push_back(test);
  }
  for (const Look& look : make_second_range(looks)) {
    const auto kind = isa<Constant>(numbersOf(look.tests.front()).second) ? ShortcutKind::AllZero
                                                                          : ShortcutKind::Key;
    if (BasicBlock* start = startOf(look.tests, structure))
      markIfAllEqual(look, kind, *start, structure.dominators);
  }
}

}  // namespace revenant::transform
