#include "prepare/flags.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

class Follower {
 public:
  Follower(Value& condition, bool value, const DominatorTree& dominators)
      : dominators_(dominators) {
    constexpr std::size_t kMostFlags = 32;
    follow({&condition, APInt(1, value ? 1 : 0), true, true});
    // The nearest first, since a counter that it steps may lead back to the same branch.
    for (const Flag flag : growing(found.flags) | std::views::take(kMostFlags)) {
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

  Consequences found;

 private:
  void follow(const Flag& flag) {
    if (seen_.insert(flag.value).second) found.flags.push_back(flag);
  }

  void followStep(Instruction& step, const Flag& from) {
    Flag flag = from;
    flag.value = &step;
    flag.isCount |= step.getOpcode() == Instruction::Add;
    const bool isSet = !from.favoured.isZero();
    const APInt* constant = nullptr;
    ICmpInst::Predicate kind{};
    if (match(&step, m_ICmp(kind, m_Specific(from.value), m_APInt(constant)))) {
      // A count that is stepped tends to reach its goal.
      const APInt& tended = from.isCount && isSet && constant->ugt(1)
                                ? *constant + (CmpInst::isStrictPredicate(kind) ? 1 : 0)
                                : from.favoured;
      flag.favoured = APInt(1, ICmpInst::compare(tended, *constant, kind) ? 1 : 0);
    } else if (match(&step, m_Not(m_Value()))) {
      flag.favoured = ~from.favoured;
    } else if (isa<FreezeInst, PHINode, ZExtInst, SExtInst, TruncInst>(step)) {
      const unsigned bits = step.getType()->getIntegerBitWidth();
      flag.favoured =
          isa<SExtInst>(step) ? from.favoured.sext(bits) : from.favoured.zextOrTrunc(bits);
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
    const bool isSetBack = !isFavoured && any_of(flag.operand_values(), [](const Value* each) {
      return match(each, m_Add(m_Value(), m_One()));
    });
    follow({&flag, isFavoured ? *set : APInt(set->getBitWidth(), set->isZero() ? 1 : 0), isNeeded,
            false, isSetBack});
  }

  void addBranch(Instruction& branch, const Flag& flag) {
    const auto& [value, favoured, isNeeded, isFresh, isCount] = flag;
    auto* cases = dyn_cast<SwitchInst>(&branch);
    BasicBlock* taken = cases != nullptr
                            ? cases->findCaseValue(ConstantInt::get(branch.getContext(), favoured))
                                  ->getCaseSuccessor()
                            : branch.getSuccessor(favoured.isZero() ? 1 : 0);
    for (BasicBlock* other : successors(&branch)) {
      if (other == taken) continue;
      found.branches.push_back({&branch, taken, other, isNeeded, isCount});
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
  SmallPtrSet<const Value*, 8> seen_;
};

}  // namespace

bool Steered::leaves(const Loop& loop) const {
  if (!loop.contains(other)) return false;
  if (!loop.contains(favoured)) return true;
  const auto* next = dyn_cast<BranchInst>(favoured->getTerminator());
  if (next == nullptr || favoured->getSinglePredecessor() == nullptr ||
      !loop.isLoopExiting(favoured))
    return false;
  // A side that does work of its own is a case, as that of a small pivot is.
  const BasicBlock* stays = next->getSuccessor(loop.contains(next->getSuccessor(0)) ? 0 : 1);
  return stays->getSinglePredecessor() == nullptr &&
         none_of(*favoured, [](const Instruction& step) {
           return isa<StoreInst>(step) && step.getOperand(0)->getType()->isFPOrFPVectorTy();
         });
}

Consequences consequencesOf(Value& condition, bool value, const DominatorTree& dominators) {
  return Follower(condition, value, dominators).found;
}

}  // namespace revenant::transform
