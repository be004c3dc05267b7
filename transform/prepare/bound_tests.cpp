#include "prepare/bound_tests.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kSettled = "revenant.settled";

// Follows the flags that a condition sets.
class Flags {
 public:
  Flags(Value& condition, bool value, const DominatorTree& dominators) : dominators_(dominators) {
    constexpr std::size_t kMostFlags = 32;
    follow({&condition, APInt(1, value ? 1 : 0), true, true});
    // The nearest first, since a counter that it steps may lead back to the same branch.
    for (const Flag flag : growing(flags_) | std::views::take(kMostFlags)) {
      for (User* user : flag.value->users()) {
        auto* step = cast<Instruction>(user);
        if (isa<BranchInst, SwitchInst>(step)) {
          addBranch(*step, flag);
        } else if (step->getType()->isIntegerTy()) {
          followStep(*step, flag);
        }
      }
    }
  }

  SmallVector<Steered> branches;

 private:
  struct Flag {
    Value* value;
    // What the condition tends to make it.
    APInt favoured;
    bool isNeeded;
    // It has not yet passed a phi.
    bool isFresh = false;
  };

  void follow(const Flag& flag) {
    if (seen_.insert(flag.value).second) flags_.push_back(flag);
  }

  void followStep(Instruction& step, const Flag& from) {
    Flag flag = from;
    flag.value = &step;
    const bool isSet = !from.favoured.isZero();
    const APInt* constant = nullptr;
    ICmpInst::Predicate kind{};
    if (match(&step, m_ICmp(kind, m_Specific(from.value), m_APInt(constant)))) {
      flag.favoured = APInt(1, ICmpInst::compare(from.favoured, *constant, kind) ? 1 : 0);
    } else if (match(&step, m_Not(m_Value()))) {
      flag.favoured = ~from.favoured;
    } else if (isa<FreezeInst, PHINode, ZExtInst, TruncInst>(step)) {
      flag.favoured = from.favoured.zextOrTrunc(step.getType()->getIntegerBitWidth());
      flag.isFresh &= !isa<PHINode>(step);
    } else if (match(&step, m_CombineOr(m_LogicalAnd(), m_And(m_Value(), m_Value())))) {
      flag.isNeeded &= isSet || !from.isFresh;
    } else if (match(&step, m_LogicalOr()) ||
               is_contained<unsigned>({Instruction::Or, Instruction::Add}, step.getOpcode())) {
      flag.isNeeded &= !isSet || !from.isFresh;
    } else if (!isa<SelectInst>(step)) {
      return;
    } else if (step.getOperand(0) == from.value) {
      followChoice(step, *step.getOperand(isSet ? 1 : 2), true, from.isNeeded && !from.isFresh);
      followChoice(step, *step.getOperand(isSet ? 2 : 1), false, from.isNeeded);
      return;
    }
    follow(flag);
  }

  void followChoice(Instruction& flag, Value& chosen, bool isFavoured, bool isNeeded) {
    const APInt* set = nullptr;
    if (!match(&chosen, m_APInt(set))) return;
    follow({&flag, isFavoured ? *set : APInt(set->getBitWidth(), set->isZero() ? 1 : 0), isNeeded});
  }

  void addBranch(Instruction& branch, const Flag& flag) {
    const auto& [value, favoured, isNeeded, isFresh] = flag;
    auto* cases = dyn_cast<SwitchInst>(&branch);
    BasicBlock* taken = cases != nullptr
                            ? cases->findCaseValue(ConstantInt::get(branch.getContext(), favoured))
                                  ->getCaseSuccessor()
                            : branch.getSuccessor(favoured.isZero() ? 1 : 0);
    for (BasicBlock* other : successors(&branch)) {
      if (other == taken) continue;
      branches.push_back({&branch, taken, other, isNeeded});
      followSide({branch.getParent(), other}, false, isNeeded);
      followSide({branch.getParent(), taken}, true, isNeeded && !isFresh);
    }
  }

  // The flags that a short side sets, where it joins other ways.
  void followSide(const BasicBlockEdge& side, bool isFavoured, bool isNeeded) {
    constexpr std::size_t kMostBlocks = 12;
    SetVector<std::pair<const BasicBlock*, const BasicBlock*>> edges;
    edges.insert({side.getStart(), side.getEnd()});
    // The way past an empty array may lead there too, but the other side must not.
    const bool isOwn =
        all_of(predecessors(side.getEnd()),
               [&](const BasicBlock* from) {
                 return !dominators_.properlyDominates(side.getStart(), from);
               }) &&
        (side.getEnd()->getSinglePredecessor() != nullptr || side.getEnd()->phis().empty());
    for (const auto [from, to] : growing(edges) | std::views::take(kMostBlocks)) {
      if (dominators_.dominates(side, to) || (isOwn && dominators_.dominates(side.getEnd(), to))) {
        for (const BasicBlock* next : successors(to)) edges.insert({to, next});
        continue;
      }
      for (PHINode& phi : const_cast<BasicBlock*>(to)->phis())
        followChoice(phi, *phi.getIncomingValueForBlock(from), isFavoured, isNeeded);
    }
  }

  const DominatorTree& dominators_;
  SmallVector<Flag> flags_;
  SmallPtrSet<const Value*, 8> seen_;
};

bool mayBeTolerance(Value& bound) {
  const APFloat* constant = nullptr;
  return !match(&bound, m_APFloat(constant)) ||
         *constant <=
             cast<ConstantFP>(ConstantFP::get(bound.getType(), kLargestTolerance))->getValue();
}

}  // namespace

SmallVector<Steered> branchesOn(Value& condition, bool value, const DominatorTree& dominators) {
  return Flags(condition, value, dominators).branches;
}

bool BoundTest::guards(const Loop& loop, const DominatorTree& dominators,
                       const LoopInfo& loops) const {
  return loops.getLoopFor(branch->getParent()) == loop.getParentLoop() &&
         dominators.dominates(comparison, branch) &&
         dominators.dominates(BasicBlockEdge(branch->getParent(), other), loop.getHeader());
}

bool mayTestBound(const FCmpInst& comparison) {
  static const Regex known("Eigen/src/|/include/c[+][+]/|/include/revenant/");
  static const Regex watched("/src/(Iterative|SpecialFunctions/|Core/Fuzzy)");
  const DebugLoc line = lineOf(comparison);
  const StringRef file = line ? line->getFilename() : "";
  return comparison.getType()->isIntegerTy() &&
         !is_contained({FCmpInst::FCMP_FALSE, FCmpInst::FCMP_ORD},
                       comparison.getOrderedPredicate()) &&
         (!known.match(file) || watched.match(file));
}

DebugLoc lineOf(const FCmpInst& comparison) {
  if (comparison.getDebugLoc()) return comparison.getDebugLoc();
  for (const User* user : comparison.users()) {
    if (const DebugLoc& line = cast<Instruction>(user)->getDebugLoc()) return line;
  }
  return comparison.getParent()->getTerminator()->getDebugLoc();
}

SmallVector<BoundTest> findBoundTests(Function& copy, const DominatorTree& dominators) {
  SmallVector<BoundTest> found;
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    if (!dominators.isReachableFromEntry(comparison->getParent()) || !mayTestBound(*comparison))
      continue;
    const auto predicate = comparison->getOrderedPredicate();
    const bool isLess = is_contained({FCmpInst::FCMP_OLT, FCmpInst::FCMP_OLE}, predicate);
    for (const unsigned k : {0, 1}) {
      Value* size = comparison->getOperand(k);
      Value* bound = comparison->getOperand(1 - k);
      const bool isExact = comparison->isEquality();
      if (!isa<Instruction>(size) ||
          !(isExact ? match(bound, m_AnyZeroFP()) : mayBeTolerance(*bound)))
        continue;
      const bool holds = isExact ? predicate == FCmpInst::FCMP_OEQ : isLess == (k == 0);
      for (const Steered& each : branchesOn(*comparison, holds, dominators))
        found.push_back({each, comparison, size, bound, holds});
    }
  }
  return found;
}

Value* emitIdleTest(IRBuilderBase& builder, Value* size, Value* bound, Constant* favoured,
                    Value* condition) {
  Value* never = builder.CreateAnd(builder.CreateFCmpOLE(size, bound), builder.getFalse());
  return builder.CreateSelect(never, favoured, condition);
}

Value* emitTolerance(IRBuilderBase& builder, Value* bound, unsigned depth) {
  constexpr unsigned kDeepest = 3;
  auto* step = dyn_cast<Instruction>(bound);
  const auto of = [&](unsigned k) {
    return emitTolerance(builder, step->getOperand(k), depth + 1);
  };
  if (step != nullptr && depth < kDeepest) {
    if (step->getOpcode() == Instruction::FMul) return builder.CreateFMul(of(0), of(1));
    if (isMultiplyAdd(*step)) return builder.CreateFAdd(builder.CreateFMul(of(0), of(1)), of(2));
  }
  return builder.CreateMinNum(emitConstant(builder, bound),
                              ConstantFP::get(builder.getDoubleTy(), 1));
}

void settle(FCmpInst& comparison) {
  comparison.setMetadata(kSettled, MDNode::get(comparison.getContext(), {}));
}

bool isSettled(const FCmpInst& comparison) { return comparison.hasMetadata(kSettled); }

}  // namespace revenant::transform
