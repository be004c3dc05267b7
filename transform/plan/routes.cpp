#include "plan/routes.hpp"

namespace revenant::transform {

namespace {

class RoutePlanner {
 public:
  RoutePlanner(Twin& twin, Plan& plan, bool plainest)
      : twin_(twin),
        plan_(plan),
        plainest_(plainest),
        dominators_(plan.analyses->dominators),
        loops_(plan.analyses->loops) {}

  void run() {
    findRelevantBlocks();
    for (BasicBlock* block : twin_.liveInOrder()) {
      Route route = routeInto(*block);
      plan_.blocks[block].route = std::move(route);
    }
    for (const Anchor& anchor : plan_.anchors) {
      if (anchor.scope == nullptr) continue;
      for (const BasicBlock* exit : liveExits(*anchor.scope)) {
        plan_.blocks[exit].rebased.push_back(&anchor);
      }
    }
  }

 private:
  [[nodiscard]] bool hasActivePhi(const BasicBlock& block) const {
    return any_of(block.phis(), [&](const PHINode& phi) { return bool(twin_.fact(&phi).active); });
  }

  [[nodiscard]] SmallVector<BasicBlock*> liveExits(const Loop& loop) const {
    SmallVector<BasicBlock*> exits;
    loop.getUniqueExitBlocks(exits);
    erase_if(exits, [&](const BasicBlock* exit) { return !twin_.live.contains(exit); });
    return exits;
  }

  void findRelevantBlocks() {
    for (const BasicBlock* block : twin_.live) {
      if (!plan_.blocks[block].undone.empty() || hasActivePhi(*block)) relevant_.insert(block);
    }
    // A loop that holds the exit of a relevant loop is relevant too, so inner loops come first.
    const auto loops = loops_.getLoopsInPreorder();
    for (const Loop* loop : reverse(loops)) {
      PHINode* counter = plan_.counters.lookup(loop);
      const bool isRelevant = any_of(
          loop->blocks(), [&](const BasicBlock* block) { return relevant_.contains(block); });
      if (isRelevant) relevant_.insert(loop->getHeader());
      for (const BasicBlock* exit : liveExits(*loop)) {
        if (isRelevant) {
          relevant_.insert(exit);
        } else {
          erase_if(plan_.blocks[exit].loopsLeft,
                   [&](const auto& left) { return left.first == counter; });
        }
      }
    }
  }

  bool trySkip(const BasicBlock& dominator, const BasicBlock& block) {
    SetVector<const BasicBlock*> between(pred_begin(&block), pred_end(&block));
    for (auto* passed : growing(between)) {
      if (passed == &dominator) continue;
      if (relevant_.contains(passed)) return false;
      between.insert(pred_begin(passed), pred_end(passed));
    }
    for (const BasicBlock* each : between) plan_.blocks[each].isSkipped |= each != &dominator;
    return true;
  }

  // Where two paths from one branch meet, its condition tells them apart.
  std::optional<Route> byCondition(BasicBlock& dominator, BasicBlock& block,
                                   ArrayRef<BasicBlock*> from) const {
    auto* branch = dyn_cast<BranchInst>(dominator.getTerminator());
    const Loop* loop = loops_.getLoopFor(&dominator);
    if (from.size() != 2 || branch == nullptr || !branch->isConditional() ||
        (loop != nullptr && !loop->contains(&block))) {
      return std::nullopt;
    }
    const auto leadsTo = [&](unsigned side, BasicBlock* predecessor) {
      return predecessor == &dominator
                 ? branch->getSuccessor(side) == &block
                 : dominators_.dominates({&dominator, branch->getSuccessor(side)}, predecessor);
    };
    for (const unsigned first : {0, 1}) {
      if (leadsTo(0, from[first]) && leadsTo(1, from[1 - first])) {
        return Route{Route::Condition, {from[first], from[1 - first]}, branch->getCondition()};
      }
    }
    return std::nullopt;
  }

  static Route bySelector(BasicBlock& block, ArrayRef<BasicBlock*> from) {
    IRBuilder<> builder(&block, block.begin());
    IntegerType* type = builder.getIntNTy(from.size() <= 256 ? 8 : 32);
    PHINode* selector = builder.CreatePHI(type, from.size(), "from");
    for (BasicBlock* each : predecessors(&block)) {
      selector->addIncoming(ConstantInt::get(type, find(from, each) - from.begin()), each);
    }
    return {Route::Selector, SmallVector<BasicBlock*, 2>(from), selector};
  }

  Route routeInto(BasicBlock& block) {
    const SetVector<BasicBlock*> from(pred_begin(&block), pred_end(&block));
    if (from.empty()) return {};
    if (from.size() == 1) return {Route::Direct, {from[0]}};
    if (plainest_) return bySelector(block, from.getArrayRef());
    BasicBlock& dominator = *dominators_.getNode(&block)->getIDom()->getBlock();
    if (!hasActivePhi(block) && trySkip(dominator, block)) {
      return {Route::Skip, {&dominator}};
    }
    if (loops_.isLoopHeader(&block)) {
      const Loop* loop = loops_.getLoopFor(&block);
      return {
          Route::Iteration, {loop->getLoopPreheader(), loop->getLoopLatch()}, plan_.counters[loop]};
    }
    if (std::optional<Route> route = byCondition(dominator, block, from.getArrayRef()))
      return *route;
    return bySelector(block, from.getArrayRef());
  }

  Twin& twin_;
  Plan& plan_;
  bool plainest_;
  const DominatorTree& dominators_;
  const LoopInfo& loops_;
  Blocks relevant_;
};

}  // namespace

void planRoutes(Twin& twin, Plan& plan, bool plainest) { RoutePlanner(twin, plan, plainest).run(); }

}  // namespace revenant::transform
