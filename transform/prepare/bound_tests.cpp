#include "prepare/bound_tests.hpp"

#include <llvm/ADT/SmallSet.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kSettled = "revenant.settled";

// Follows the flags that a condition sets.
class Flags {
 public:
  explicit Flags(const DominatorTree& dominators) : dominators_(dominators) {}

  // The flag tends to be `favoured`. If that is needed, it can only be so by the condition.
  void follow(Value& flag, const APInt& favoured, bool isNeeded, bool isCondition = false) {
    constexpr std::size_t kMostFlags = 24;
    if (seen_.size() == kMostFlags || !seen_.insert({&flag, isNeeded}).second) return;
    for (User* user : flag.users()) {
      auto* step = cast<Instruction>(user);
      if (isa<BranchInst, SwitchInst>(step)) {
        addBranch(*step, favoured, isNeeded, isCondition);
      } else if (step->getType()->isIntegerTy()) {
        followStep(*step, flag, favoured, isNeeded, isCondition);
      }
    }
  }

  SmallVector<Steered> branches;

 private:
  void followStep(Instruction& step, Value& flag, const APInt& favoured, bool isNeeded,
                  bool isCondition) {
    const unsigned width = step.getType()->getIntegerBitWidth();
    const APInt* constant = nullptr;
    ICmpInst::Predicate kind{};
    if (match(&step, m_ICmp(kind, m_Specific(&flag), m_APInt(constant)))) {
      follow(step, APInt(1, ICmpInst::compare(favoured, *constant, kind) ? 1 : 0), isNeeded);
    } else if (match(&step, m_Not(m_Value()))) {
      follow(step, ~favoured, isNeeded);
    } else if (isa<FreezeInst, PHINode, ZExtInst, TruncInst>(step)) {
      follow(step, favoured.zextOrTrunc(width), isNeeded);
    } else if (match(&step, m_CombineOr(m_LogicalAnd(), m_And(m_Value(), m_Value())))) {
      follow(step, favoured, isNeeded && !favoured.isZero(), isCondition);
    } else if (match(&step, m_LogicalOr()) ||
               is_contained<unsigned>({Instruction::Or, Instruction::Add}, step.getOpcode())) {
      follow(step, favoured, isNeeded && favoured.isZero(), isCondition);
    } else if (isa<SelectInst>(step) && step.getOperand(0) != &flag) {
      follow(step, favoured, isNeeded);
    } else if (isa<SelectInst>(step)) {
      followChoice(step, *step.getOperand(favoured.isZero() ? 2 : 1), true, false);
      followChoice(step, *step.getOperand(favoured.isZero() ? 1 : 2), false, isNeeded);
    }
  }

  void followChoice(Instruction& flag, Value& chosen, bool isFavoured, bool isNeeded) {
    const APInt* set = nullptr;
    if (!match(&chosen, m_APInt(set))) return;
    follow(flag, isFavoured ? *set : APInt(set->getBitWidth(), set->isZero() ? 1 : 0),
           isNeeded && !isFavoured);
  }

  void addBranch(Instruction& branch, const APInt& favoured, bool isNeeded, bool isCondition) {
    auto* cases = dyn_cast<SwitchInst>(&branch);
    BasicBlock* taken = cases != nullptr
                            ? cases->findCaseValue(ConstantInt::get(branch.getContext(), favoured))
                                  ->getCaseSuccessor()
                            : branch.getSuccessor(favoured.isZero() ? 1 : 0);
    for (BasicBlock* other : successors(&branch)) {
      if (other == taken) continue;
      branches.push_back({&branch, taken, other, isNeeded});
      if (!isCondition) continue;
      followSide({branch.getParent(), other}, false, isNeeded);
      followSide({branch.getParent(), taken}, true, false);
    }
  }

  // The flags that a short side sets, where it joins other ways.
  void followSide(const BasicBlockEdge& side, bool isFavoured, bool isNeeded) {
    constexpr std::size_t kMostBlocks = 12;
    SetVector<std::pair<const BasicBlock*, const BasicBlock*>> edges;
    edges.insert({side.getStart(), side.getEnd()});
    for (const auto [from, to] : growing(edges) | std::views::take(kMostBlocks)) {
      if (dominators_.dominates(side, to)) {
        for (const BasicBlock* next : successors(to)) edges.insert({to, next});
        continue;
      }
      for (PHINode& phi : const_cast<BasicBlock*>(to)->phis())
        followChoice(phi, *phi.getIncomingValueForBlock(from), isFavoured, isNeeded);
    }
  }

  const DominatorTree& dominators_;
  SmallSet<std::pair<const Value*, bool>, 8> seen_;
};

bool mayBeTolerance(Value& bound) {
  const APFloat* constant = nullptr;
  return !match(&bound, m_APFloat(constant)) ||
         *constant <=
             cast<ConstantFP>(ConstantFP::get(bound.getType(), kLargestTolerance))->getValue();
}

}  // namespace

SmallVector<Steered> branchesOn(Value& condition, bool value, const DominatorTree& dominators) {
  Flags flags(dominators);
  flags.follow(condition, APInt(1, value ? 1 : 0), true, true);
  return flags.branches;
}

bool BoundTest::guards(const Loop& loop, const DominatorTree& dominators,
                       const LoopInfo& loops) const {
  return loops.getLoopFor(branch->getParent()) == loop.getParentLoop() &&
         dominators.dominates(comparison, branch) &&
         dominators.dominates(BasicBlockEdge(branch->getParent(), other), loop.getHeader());
}

bool mayTestBound(const FCmpInst& comparison) {
  static const Regex known("Eigen/src/|/include/c[+][+]/|/include/revenant/");
  const DebugLoc line = lineOf(comparison);
  const StringRef file = line ? line->getFilename() : "";
  return comparison.getType()->isIntegerTy() &&
         !is_contained({FCmpInst::FCMP_FALSE, FCmpInst::FCMP_ORD},
                       comparison.getOrderedPredicate()) &&
         (!known.match(file) || file.contains("/src/Iterative"));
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

void settle(FCmpInst& comparison) {
  comparison.setMetadata(kSettled, MDNode::get(comparison.getContext(), {}));
}

bool isSettled(const FCmpInst& comparison) { return comparison.hasMetadata(kSettled); }

}  // namespace revenant::transform
