#include "prepare/bisections.hpp"

#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

constexpr unsigned kDeepest = 6;

// Collects the loop's variables that a point is a fixed combination of. False if it is not one.
bool addBounds(Value* point, const Loop& loop, SmallPtrSetImpl<Value*>& bounds, unsigned depth) {
  auto* step = dyn_cast<Instruction>(point);
  if (step == nullptr || !loop.contains(step)) return false;
  if (isa<PHINode>(step)) {
    bounds.insert(step);
    return step->getParent() == loop.getHeader();
  }
  const bool scales = isMultiplyAdd(*step) || step->getOpcode() == Instruction::FMul ||
                      step->getOpcode() == Instruction::FDiv;
  const auto varies = [&](unsigned k) { return !loop.isLoopInvariant(step->getOperand(k)); };
  if (scales ? varies(1) && (varies(0) || step->getOpcode() == Instruction::FDiv)
             : !is_contained<unsigned>({Instruction::FAdd, Instruction::FSub, Instruction::FNeg},
                                       step->getOpcode()))
    return false;
  return depth < kDeepest && all_of(
                                 step->operand_values(),
                                 [&](Value* each) {
                                   return loop.isLoopInvariant(each) ||
                                          addBounds(each, loop, bounds, depth + 1);
                                 });
}

// Whether the comparison looks at the point, perhaps through a call.
bool isSteeredBy(FCmpInst& comparison, Value& point, const Loop& loop) {
  SetVector<Value*> sources;
  sources.insert(&comparison);
  for (Value* each : growing(sources)) {
    auto* step = dyn_cast<Instruction>(each);
    if (step == nullptr || !loop.contains(step) ||
        (isa<PHINode>(step) && step->getParent() == loop.getHeader()))
      continue;
    sources.insert(step->value_op_begin(), step->value_op_end());
  }
  return sources.contains(&point);
}

// The comparisons of numbers in a condition, which may compare two signs.
void addComparisons(Value* condition, SetVector<FCmpInst*>& found, unsigned depth = 0) {
  if (auto* comparison = dyn_cast<FCmpInst>(condition)) {
    if (!comparison->isEquality()) found.insert(comparison);
  } else if (depth < 2 && isa<BinaryOperator, SelectInst, ICmpInst>(condition)) {
    for (Value* each : cast<User>(condition)->operand_values()) {
      if (each->getType()->isIntegerTy(1)) addComparisons(each, found, depth + 1);
    }
  }
}

// Null unless the value is a select, or a phi that one branch decides.
Value* conditionOf(Value& choice, const DominatorTree& dominators) {
  if (auto* select = dyn_cast<SelectInst>(&choice)) return select->getCondition();
  auto* phi = dyn_cast<PHINode>(&choice);
  if (phi == nullptr) return nullptr;
  const DomTreeNode* above = dominators[phi->getParent()]->getIDom();
  auto* branch = dyn_cast<BranchInst>(above->getBlock()->getTerminator());
  return branch != nullptr && branch->isConditional() ? branch->getCondition() : nullptr;
}

void mark(FCmpInst& comparison, Value* bound, Value* point) {
  IRBuilder<> builder(&comparison);
  const auto size = [&](Value* x) { return builder.CreateUnaryIntrinsic(Intrinsic::fabs, x); };
  const auto number = [&](double x) { return ConstantFP::get(point->getType(), x); };
  // A wider interval is only a first guess for something better.
  Value* isSmall = builder.CreateFCmpOLE(
      size(builder.CreateFSub(point, bound)),
      builder.CreateFAdd(builder.CreateFMul(size(point), number(1e-4)), number(1e-5)));
  markShortcut(builder, builder.CreateFSub(comparison.getOperand(0), comparison.getOperand(1)),
               isSmall, ShortcutKind::Bisection);
}

// A bound either stays, or moves to a point between the bounds.
void visitBound(PHINode& bound, const Loop& loop, const DominatorTree& dominators,
                SmallPtrSetImpl<FCmpInst*>& marked) {
  auto* next = dyn_cast<Instruction>(bound.getIncomingValueForBlock(loop.getLoopLatch()));
  if (next == nullptr || next == &bound || !loop.contains(next) ||
      !is_contained(next->operand_values(), &bound))
    return;
  SetVector<FCmpInst*> comparisons;
  if (Value* condition = conditionOf(*next, dominators)) addComparisons(condition, comparisons);
  for (Value* point : next->operand_values()) {
    SmallPtrSet<Value*, 2> bounds;
    if (point->getType() != bound.getType() || !addBounds(point, loop, bounds, 0) ||
        bounds.size() != 2 || !bounds.contains(&bound))
      continue;
    for (FCmpInst* each : comparisons) {
      if (dominators.dominates(point, each) && isSteeredBy(*each, *point, loop) &&
          marked.insert(each).second)
        mark(*each, &bound, point);
    }
  }
}

}  // namespace

void markBisections(Function& copy) {
  if (all<FCmpInst>(copy).empty()) return;
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  SmallPtrSet<FCmpInst*, 4> marked;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    for (PHINode& bound : loop->getHeader()->phis()) {
      if (loop->getLoopLatch() != nullptr && bound.getType()->isFloatingPointTy())
        visitBound(bound, *loop, dominators, marked);
    }
  }
}

}  // namespace revenant::transform
