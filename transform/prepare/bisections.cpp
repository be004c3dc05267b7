#include "prepare/bisections.hpp"

#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

// A bisection has two, and a search by golden sections four.
constexpr std::size_t kMostPoints = 4;

// The loop's variables that a point is made of, on this pass or an earlier one, by choosing and by
// fixed combinations. Empty if anything else goes into it.
SmallVector<Value*> pointsBehind(Value* point, const Loop& loop) {
  SmallVector<Value*> variables;
  SetVector<Value*> sources;
  sources.insert(point);
  const auto isFixed = [&](const Value* each) { return loop.isLoopInvariant(each); };
  for (Value* each : growing(sources)) {
    if (isFixed(each)) return {};
    auto* step = cast<Instruction>(each);
    const unsigned opcode = step->getOpcode();
    if (auto* phi = dyn_cast<PHINode>(step);
        phi != nullptr && phi->getParent() == loop.getHeader()) {
      variables.push_back(phi);
      sources.insert(phi->getIncomingValueForBlock(loop.getLoopLatch()));
    } else if (isMultiplyAdd(*step) || opcode == Instruction::FMul || opcode == Instruction::FDiv) {
      const bool scalesFirst = isFixed(step->getOperand(1));
      if (!scalesFirst && (opcode == Instruction::FDiv || !isFixed(step->getOperand(0)))) return {};
      sources.insert(step->getOperand(scalesFirst ? 0 : 1));
      if (isMultiplyAdd(*step)) sources.insert(step->getOperand(2));
    } else if (is_contained<unsigned>({Instruction::FAdd, Instruction::FSub, Instruction::FNeg,
                                       Instruction::PHI, Instruction::Select},
                                      opcode)) {
      sources.insert(step->value_op_begin() + (isa<SelectInst>(step) ? 1 : 0),
                     step->value_op_end());
    } else {
      return {};
    }
  }
  return variables;
}

// Whether the comparison looks at the bound, perhaps through a call or on an earlier pass.
bool isSteeredBy(FCmpInst& comparison, PHINode& bound, const Loop& loop) {
  SetVector<Value*> sources;
  sources.insert(&comparison);
  for (Value* each : growing(sources)) {
    if (loop.isLoopInvariant(each)) continue;
    auto* step = cast<Instruction>(each);
    sources.insert(step->value_op_begin() + (isa<SelectInst>(step) ? 1 : 0), step->value_op_end());
  }
  return sources.contains(&bound);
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
    if (point == &bound || point->getType() != bound.getType()) continue;
    const SmallVector<Value*> points = pointsBehind(point, loop);
    if (points.size() < 2 || points.size() > kMostPoints || !is_contained(points, &bound)) continue;
    for (FCmpInst* each : comparisons) {
      if (dominators.dominates(point, each) && isSteeredBy(*each, bound, loop) &&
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
