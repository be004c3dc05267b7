#include "plan/records.hpp"

#include <llvm/ADT/BitVector.h>

#include "plan/recompute.hpp"

namespace revenant::transform {

namespace {

using Values = SmallVector<Value*>;

// Collects what the reverse of a step must know.
struct NeedsOfStep {
  const Plan& plan;
  Values& needs;

  void add(const Place& place) const {
    if (place.pseudoAddress != nullptr) needs.push_back(place.pseudoAddress);
    for (const Anchor* anchor : place.anchors) {
      if (anchor == nullptr) continue;
      needs.push_back(anchor->token);
      addIndices(place.pointer, anchor->base, anchor->plane, plan, needs);
    }
  }

  void operator()(const LinearStep& step) const {
    for (const LinearStep::Term& term : step.terms) {
      for (Value* part : {term.partial.scale, term.partial.gate}) {
        if (part != nullptr) needs.push_back(part);
      }
    }
  }
  void operator()(const LoadStep& step) const { add(step.from); }
  void operator()(const StoreStep& step) const {
    add(step.to);
    needs.push_back(step.bytes);
  }
  void operator()(const CopyStep& step) const {
    add(step.to);
    add(step.from);
    needs.push_back(step.bytes);
  }
  void operator()(const UnknownStep& step) const { append_range(needs, step.exposures); }
  void operator()(const CallStep& /*step*/) const {}
  void operator()(const CodeStep& /*step*/) const {}
  void operator()(const ShortcutStep& step) const {
    needs.push_back(step.isTaken);
    needs.push_back(step.allowance);
  }
  void operator()(const TrialStep& step) const { needs.push_back(step.given); }
  void operator()(const IdleStep& step) const {
    needs.push_back(step.hasVanished);
    needs.push_back(step.moves);
  }
  void operator()(const EndStep& /*step*/) const {}
};

class RecordPlanner {
 public:
  RecordPlanner(Twin& twin, Plan& plan) : twin_(twin), plan_(plan), order_(twin.liveInOrder()) {
    for (BasicBlock* block : order_) {
      const BlockPlan& here = plan.blocks[block];
      Values& needs = needs_[block];
      for (Instruction* instruction : here.undone) {
        for (const Step& step : plan.steps[instruction]) append_range(needs, neededBy(step, plan));
      }
      if (here.route.value != nullptr) needs.push_back(here.route.value);
      for (const auto& [counter, last] : here.loopsLeft) needs.push_back(last);
      erase_if(needs, [&](const Value* value) { return isFree(value, plan); });
    }
  }

  void pushEverything() {
    for (BasicBlock* block : order_) {
      const SetVector<Value*> unique(needs_[block].begin(), needs_[block].end());
      plan_.stored.insert(unique.begin(), unique.end());
      plan_.blocks[block].record.assign(unique.begin(), unique.end());
    }
  }

  DenseSet<const Value*> pushLeast() {
    Values needed;
    for (BasicBlock* block : order_) append_range(needed, needs_[block]);
    chooseStored(needed, plan_);
    for (BasicBlock* block : order_) {
      DenseSet<const Value*> seen;
      for (Value* value : needs_[block]) expand(value, *block, seen);
    }
    delayPushes();
    dropWhatIsPushedLater();
    return std::move(reread_);
  }

 private:
  void expand(Value* value, BasicBlock& block, DenseSet<const Value*>& seen) {
    if (isFree(value, plan_) || !seen.insert(value).second) return;
    if (plan_.stored.contains(value)) return require(value, block);
    if (plan_.rereads.contains(value)) reread_.insert(value);
    for (Value* ingredient : ingredientsOf(value, plan_)) expand(ingredient, block, seen);
  }

  void require(Value* value, BasicBlock& block) {
    const Loop* unchangedIn = nullptr;
    for (const Loop* loop = plan_.analyses->loops.getLoopFor(&block);
         loop != nullptr && loop->isLoopInvariant(value); loop = loop->getParentLoop()) {
      unchangedIn = loop;
    }
    const unsigned number = numbers_.insert({value, numbers_.size()}).first->second;
    if (unchangedIn == nullptr) return required_[&block].push_back(number);
    if (!hoisted_.insert({unchangedIn, value}).second) return;
    SmallVector<BasicBlock*> exits;
    unchangedIn->getUniqueExitBlocks(exits);
    for (const BasicBlock* exit : exits) required_[exit].push_back(number);
  }

  // A value that one block needs, and then a block that only sometimes follows, would be pushed
  // twice. So the paths that avoid the second block push it instead of the first.
  void delayPushes() {
    MapVector<unsigned, SetVector<const BasicBlock*>> needers;
    for (const BasicBlock* block : order_) {
      for (const unsigned number : required_[block]) needers[number].insert(block);
    }
    for (const auto& [number, blocks] : needers) {
      if (blocks.size() < 2) continue;
      const auto passing = blocksThatPassOn(numbers_.begin()[number].first, blocks);
      for (const BasicBlock* block : passing) {
        for (const BasicBlock* next : successors(block)) {
          if (twin_.live.contains(next) && !passing.contains(next))
            required_[next].push_back(number);
        }
      }
    }
  }

  SetVector<const BasicBlock*> blocksThatPassOn(const Value* value,
                                                const SetVector<const BasicBlock*>& needers) {
    const LoopInfo& loops = plan_.analyses->loops;
    const auto* definition = dyn_cast<Instruction>(value);
    SetVector<const BasicBlock*> passing;
    const auto addBefore = [&](const BasicBlock* block) {
      if (loops.isLoopHeader(block) || (definition && definition->getParent() == block)) return;
      passing.insert(pred_begin(block), pred_end(block));
    };
    for_each(needers, addBefore);
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows as it is walked.
    for (std::size_t k = 0; k < passing.size(); ++k) addBefore(passing[k]);

    const auto isHandedOver = [&](const BasicBlock* block) {
      return !pred_empty(block) && (definition == nullptr || definition->getParent() != block) &&
             all_of(predecessors(block),
                    [&](const BasicBlock* each) { return passing.contains(each); });
    };
    const auto canPassOn = [&](const BasicBlock* block) {
      return (needers.contains(block) || isHandedOver(block)) &&
             all_of(successors(block), [&](const BasicBlock* next) {
               const bool canPush =
                   !plan_.blocks[next].isSkipped && !isa<InvokeInst>(next->getTerminator());
               return !twin_.live.contains(next) ||
                      (loops.getLoopFor(next) == loops.getLoopFor(block) &&
                       !loops.isLoopHeader(next) && isHandedOver(next) &&
                       (canPush || passing.contains(next)));
             });
    };
    for (bool changed = true; std::exchange(changed, false);) {
      for (const BasicBlock* block : to_vector(passing)) {
        if (!canPassOn(block)) changed |= passing.remove(block);
      }
    }
    return passing;
  }

  // What the reverse sweep already holds when it reaches the block's end, whichever way it came.
  BitVector heldAtEnd(const BasicBlock& block) {
    BitVector held(numbers_.size(), !succ_empty(&block));
    for (const BasicBlock* next : successors(&block)) {
      if (twin_.live.contains(next)) held &= heldAtStart_[next];
    }
    return held;
  }

  void dropWhatIsPushedLater() {
    DenseMap<const BasicBlock*, SmallVector<unsigned>> defined;
    for (const auto& [value, number] : numbers_) {
      if (const auto* instruction = dyn_cast<Instruction>(value)) {
        defined[instruction->getParent()].push_back(number);
      }
    }
    for (const BasicBlock* block : order_) heldAtStart_[block] = BitVector(numbers_.size(), true);
    for (bool changed = true; std::exchange(changed, false);) {
      for (const BasicBlock* block : reverse(order_)) {
        BitVector held = heldAtEnd(*block);
        for (const unsigned number : required_[block]) held.set(number);
        for (const unsigned number : defined[block]) held.reset(number);
        changed |= heldAtStart_[block] != held;
        heldAtStart_[block] = std::move(held);
      }
    }
    for (const BasicBlock* block : order_) {
      BitVector held = heldAtEnd(*block);
      for (const unsigned number : required_[block]) {
        if (!held.test(number))
          plan_.blocks[block].record.push_back(numbers_.begin()[number].first);
        held.set(number);
      }
    }
  }

  Twin& twin_;
  Plan& plan_;
  SmallVector<BasicBlock*> order_;
  DenseMap<const BasicBlock*, Values> needs_;
  MapVector<Value*, unsigned> numbers_;
  DenseMap<const BasicBlock*, SmallVector<unsigned>> required_;
  DenseSet<std::pair<const Loop*, const Value*>> hoisted_;
  DenseMap<const BasicBlock*, BitVector> heldAtStart_;
  DenseSet<const Value*> reread_;
};

}  // namespace

Values neededBy(const Step& step, const Plan& plan) {
  Values needs;
  std::visit(NeedsOfStep{plan, needs}, step);
  return needs;
}

DenseSet<const Value*> planRecords(Twin& twin, Plan& plan, bool plainest) {
  RecordPlanner planner(twin, plan);
  if (!plainest) return planner.pushLeast();
  planner.pushEverything();
  return {};
}

IntegerType* exitNumberType(std::size_t exitCount, LLVMContext& context) {
  return IntegerType::get(context, exitCount <= 256 ? 8 : 32);
}

}  // namespace revenant::transform
