#include "prepare/searches.hpp"

#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// The gaps have closed when the recent ones are this far below the earlier ones.
constexpr double kClosed = 1e-4;
// What is left of each after one more comparison. So one small gap does not count, and nor does a
// steady approach, as of a body to a wall.
constexpr double kRecent = 0.2;
constexpr double kEarlier = 0.995;
// Of the earlier gaps. A smaller one is only rounding.
constexpr double kVanished = 1e-14;
// In recent gaps, for a relative change of 1 in an input.
constexpr double kAllowance = 300;

bool isNumber(const Value* value) { return value->getType()->isFloatingPointTy(); }

// The tests that only a search is likely to pass keep the watch off loops over data.
class Candidate {
 public:
  Candidate(FCmpInst& comparison, const Loop& loop, const DominatorTree& dominators)
      : comparison_(comparison), loop_(loop), dominators_(dominators) {}

  [[nodiscard]] bool steersSearch(bool isInInnerLoop) const {
    if (endsLoop() || walks()) return false;
    SmallVector<Value*> steps = variables();
    erase_if(steps, [&](Value* each) { return !isNumber(each) || !shrinks(*cast<PHINode>(each)); });
    if (causesOf(steps).contains(&comparison_)) return true;
    if (isInInnerLoop) {
      const SetVector<Value*> causes = causesOf(operands());
      SmallVector<Value*> used = variables();
      erase_if(used, [&](Value* each) { return !isNumber(each) || !causes.contains(each); });
      return any_of(steps, [&](Value* step) { return causes.contains(step); }) &&
             causesOf(used).contains(&comparison_);
    }
    return (!scansData() && causesOf(operands()).contains(&comparison_)) || keepsBetter();
  }

  // Whether the best value lies in memory, where nothing but a better one replaces it.
  [[nodiscard]] bool storesBest() const {
    return keepsBetter() && any_of(operands(), [&](Value* number) {
             auto* best = dyn_cast<LoadInst>(number);
             return best != nullptr && isOnlyImproved(*best->getPointerOperand());
           });
  }

 private:
  [[nodiscard]] bool isOnlyImproved(const Value& place) const {
    const auto resets = [&](const Instruction& step) {
      return isa<StoreInst>(step) && isSpelledAlike(step.getOperand(1), &place) &&
             (isa<Constant>(step.getOperand(0)) ||
              none_of(step.getOperand(0)->users(), IsaPred<FCmpInst>));
    };
    return loop_.isLoopInvariant(place.stripInBoundsConstantOffsets()) &&
           none_of(loop_.blocks(), [&](const BasicBlock* block) { return any_of(*block, resets); });
  }

  [[nodiscard]] SmallVector<Value*> operands() const {
    return SmallVector<Value*>(comparison_.operand_values());
  }

  [[nodiscard]] SmallVector<Value*> variables() const {
    return SmallVector<Value*>(make_pointer_range(loop_.getHeader()->phis()));
  }

  [[nodiscard]] bool isVariable(const Value* value) const {
    return transform::isVariable(value, loop_);
  }

  [[nodiscard]] Value* nextOf(Value* variable) const {
    return cast<PHINode>(variable)->getIncomingValueForBlock(loop_.getLoopLatch());
  }

  // On this pass or an earlier one, with the conditions that make them jump.
  [[nodiscard]] SetVector<Value*> causesOf(ArrayRef<Value*> values) const {
    return sliceOf(values, [&](Instruction& step) -> SmallVector<Value*> {
      if (!loop_.contains(&step)) return {};
      SmallVector<Value*> causes = dataOf(step);
      if (!isVariable(&step) && !isContinuous(step, comparison_))
        append_range(causes, conditionsOf(step, dominators_));
      return causes;
    });
  }

  [[nodiscard]] SetVector<Value*> sourcesInPass(Value* value) const {
    return sliceOf(value, [&](Instruction& step) {
      return loop_.contains(&step) && !isVariable(&step) ? dataOf(step) : SmallVector<Value*>();
    });
  }

  [[nodiscard]] bool endsLoop() const {
    return any_of(comparison_.users(), [&](User* user) {
      auto* branch = dyn_cast<BranchInst>(user);
      return branch != nullptr && loop_.contains(branch) &&
             loop_.isLoopExiting(branch->getParent());
    });
  }

  // Whether it is only ever kept, scaled or turned round, and is sometimes scaled.
  [[nodiscard]] bool shrinks(PHINode& step) const {
    bool isScaled = false;
    bool isOther = false;
    const auto made = sliceOf(nextOf(&step), [&](Instruction& each) -> SmallVector<Value*> {
      if (!loop_.contains(&each) || isVariable(&each)) return {};
      if (isa<PHINode, SelectInst, UnaryOperator>(each) || isLibm(&each, "minnum"))
        return dataOf(each);
      const bool scales =
          is_contained<unsigned>({Instruction::FMul, Instruction::FDiv}, each.getOpcode()) &&
          any_of(each.operand_values(), [&](Value* factor) {
            return loop_.isLoopInvariant(factor) ||
                   match(factor, m_Select(m_Value(), m_Constant(), m_Constant()));
          });
      (scales ? isScaled : isOther) = true;
      return scales ? dataOf(each) : SmallVector<Value*>();
    });
    return isScaled && !isOther && made.contains(&step);
  }

  [[nodiscard]] bool isCounter(Value* value) const {
    return isVariable(value) &&
           match(nextOf(value), m_CombineOr(m_Add(m_Specific(value), m_Value()),
                                            m_PtrAdd(m_Specific(value), m_Value())));
  }

  [[nodiscard]] bool isReadByIndex(Value* number) const {
    return any_of(sourcesInPass(number), [&](Value* source) {
      auto* reader = dyn_cast<Instruction>(source);
      return reader != nullptr && loop_.contains(reader) && reader->mayReadFromMemory() &&
             any_of(reader->operand_values(), [&](Value* place) {
               return !isNumber(place) &&
                      any_of(sourcesInPass(place), [&](Value* each) { return isCounter(each); });
             });
    });
  }

  [[nodiscard]] bool scansData() const {
    return any_of(operands(), [&](Value* number) {
      return isReadByIndex(number) && none_of(sourcesInPass(number), [&](Value* each) {
               return isNumber(each) && isVariable(each);
             });
    });
  }

  // Down a tree, a point is closed in upon only to find its cell.
  [[nodiscard]] bool walks() const {
    return any_of(variables(), [&](Value* node) {
      if (isNumber(node) || isCounter(node)) return false;
      const auto links = sliceOf(nextOf(node), [&](Instruction& step) {
        return isa<PHINode, SelectInst, CastInst>(step) && !isVariable(&step)
                   ? dataOf(step)
                   : SmallVector<Value*>();
      });
      return any_of(links, [&](Value* link) {
        return isa<LoadInst>(link) && sourcesInPass(link).contains(node);
      });
    });
  }

  // Its points may lie in memory. It then shows by weighing a new value against an old one.
  [[nodiscard]] bool keepsBetter() const {
    const auto isNew = [&](Value* number) { return !isVariable(number) && isTrial(*number); };
    const auto isState = [&](Value* number) {
      return !loop_.isLoopInvariant(number) && !isReadByIndex(number);
    };
    return any_of(comparison_.users(), IsaPred<BranchInst>) && any_of(operands(), isNew) &&
           all_of(operands(), isState) && endsByCountOrNumber();
  }

  // One that empties a queue finds shortest paths or nearest neighbours.
  [[nodiscard]] bool endsByCountOrNumber() const {
    SmallVector<BasicBlock*> exits;
    loop_.getExitingBlocks(exits);
    return any_of(exits, [&](BasicBlock* block) {
      Instruction* exit = block->getTerminator();
      if (!isa<BranchInst, SwitchInst>(exit)) return false;
      const auto tests = sliceOf(exit->getOperand(0), [&](Instruction& step) {
        if (!step.getType()->isIntegerTy() || isa<LoadInst>(step) || isVariable(&step))
          return SmallVector<Value*>();
        SmallVector<Value*> causes = conditionsOf(step, dominators_);
        append_range(causes, dataOf(step));
        return causes;
      });
      return any_of(tests, [&](Value* each) {
        return isa<FCmpInst>(each) || (each->getType()->isIntegerTy() && isCounter(each));
      });
    });
  }

  FCmpInst& comparison_;
  const Loop& loop_;
  const DominatorTree& dominators_;
};

// Returns the slots that it has used.
std::array<AllocaInst*, 3> mark(FCmpInst& comparison, const Loop& loop, DominatorTree& dominators,
                                LoopInfo& loops) {
  IRBuilder<> builder(&comparison);
  builder.SetCurrentDebugLocation(lineOf(comparison));
  Type* real = builder.getDoubleTy();
  const auto number = [&](double value) { return ConstantFP::get(real, value); };
  const auto size = [&](Value* x) { return builder.CreateUnaryIntrinsic(Intrinsic::fabs, x); };
  const auto share = [&](Value* x, double factor) { return builder.CreateFMul(x, number(factor)); };
  const auto larger = [&](Value* x, Value* y) {
    Value* isLarger = builder.CreateFCmpOGT(x, y);
    if (auto* test = dyn_cast<FCmpInst>(isLarger)) settle(*test);
    return builder.CreateSelect(isLarger, x, y);
  };
  Value* a = emitConstant(builder, comparison.getOperand(0));
  Value* b = emitConstant(builder, comparison.getOperand(1));
  Value* signedGap = builder.CreateFSub(a, b);
  Value* gap = size(signedGap);
  // The best value so far may begin as a huge one.
  Value* scale = gap;
  if (none_of(comparison.operand_values(), [&](Value* each) { return loop.isLoopInvariant(each); }))
    scale = builder.CreateMinNum(gap, share(builder.CreateMinNum(size(a), size(b)), 1e3));

  std::array<AllocaInst*, 3> slots{};
  for (AllocaInst*& slot : slots) slot = newSlotFor(loop, real);
  Value* earlier = larger(scale, share(builder.CreateLoad(real, slots[0]), kEarlier));
  Value* lately = larger(scale, share(builder.CreateLoad(real, slots[1]), kRecent));
  Value* recent = larger(gap, lately);
  builder.CreateStore(earlier, slots[0]);
  builder.CreateStore(lately, slots[1]);
  const double rounding = comparison.getOperand(0)->getType()->isFloatTy() ? 1e-6 : 1e-14;
  Value* least = larger(share(size(a), rounding), share(earlier, kVanished));
  // What only settles towards a threshold stays on one side of it.
  Value* hasTurned = builder.CreateFCmpOLT(
      builder.CreateFMul(signedGap, builder.CreateLoad(real, slots[2])), number(0));
  builder.CreateStore(builder.CreateCopySign(number(1), signedGap), slots[2]);
  Value* hasClosed = builder.CreateAnd({builder.CreateFCmpOLT(recent, share(earlier, kClosed)),
                                        builder.CreateFCmpOGT(gap, least), hasTurned});

  DomTreeUpdater updater(dominators, DomTreeUpdater::UpdateStrategy::Eager);
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(hasClosed, &comparison, false, nullptr, &updater, &loops));
  builder.SetCurrentDebugLocation(lineOf(comparison));
  Value* difference = builder.CreateFPCast(
      builder.CreateFSub(comparison.getOperand(0), comparison.getOperand(1)), real);
  // The last digit scatters the signs, so that many harmless slopes do not add up.
  Value* isOdd = builder.CreateTrunc(builder.CreateBitCast(earlier, builder.getInt64Ty()),
                                     builder.getInt1Ty());
  Value* unit = builder.CreateSelect(isOdd, builder.CreateFNeg(recent), recent);
  markShortcut(builder, builder.CreateFDiv(difference, unit), builder.getTrue(),
               ShortcutKind::Search, number(kAllowance));
  return slots;
}

}  // namespace

void markSearches(Function& copy) {
  constexpr unsigned kDeepestNest = 4;
  SmallVector<FCmpInst*> comparisons = all<FCmpInst>(copy);
  erase_if(comparisons, [](FCmpInst* each) {
    return each->isEquality() || isSettled(*each) || !mayTestBound(*each) ||
           all_of(each->users(),
                  [&](User* user) { return isContinuous(*cast<Instruction>(user), *each); });
  });
  if (comparisons.empty()) return;
  DominatorTree dominators(copy);
  LoopInfo loops(dominators);
  // With the outermost loop that each steers.
  MapVector<FCmpInst*, const Loop*> found;
  for (FCmpInst* comparison : comparisons) {
    const Loop* loop = loops.getLoopFor(comparison->getParent());
    for (unsigned depth = 0; loop != nullptr && depth < kDeepestNest; ++depth) {
      const Candidate candidate(*comparison, *loop, dominators);
      if (loop->getLoopLatch() != nullptr &&
          (candidate.steersSearch(depth != 0) ||
           (found.contains(comparison) && candidate.storesBest())) &&
          yieldsNumber(*loop))
        found[comparison] = loop;
      loop = loop->getParentLoop();
    }
  }
  SmallVector<AllocaInst*> slots;
  for (const auto& [comparison, loop] : found)
    append_range(slots, mark(*comparison, *loop, dominators, loops));
  PromoteMemToReg(slots, dominators);
}

}  // namespace revenant::transform
