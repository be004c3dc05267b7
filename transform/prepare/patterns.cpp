#include "prepare/patterns.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "prepare/bound_tests.hpp"
#include "prepare/looks.hpp"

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

void exposeFilters(Function& copy) {
  if (!copy.getName().starts_with("_ZSt9__find_if")) return;
  copy.removeFnAttr(Attribute::NoInline);
  copy.removeFnAttr(Attribute::OptimizeNone);
  copy.addFnAttr(Attribute::AlwaysInline);
}

}  // namespace revenant::transform
