#include "plan/windows.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

namespace revenant::transform {

namespace {

// Enough for differences of the eighth order.
constexpr std::int64_t kLongestDelay = 8;

// The addresses that a load takes in its innermost loop.
struct Walk {
  Instruction* load;
  const SCEVAddRecExpr* addresses;
  std::int64_t stride;
};

SmallVector<Walk> walksOf(ArrayRef<Instruction*> loads, LoopAnalyses& analyses) {
  SmallVector<Walk> walks;
  for (Instruction* load : loads) {
    const Loop* loop = analyses.loops.getLoopFor(load->getParent());
    const auto* addresses =
        dyn_cast<SCEVAddRecExpr>(analyses.evolution.getSCEV(getLoadStorePointerOperand(load)));
    if (addresses == nullptr || addresses->getLoop() != loop || !loop->isInnermost() ||
        !(load->getType()->isDoubleTy() || load->getType()->isFloatTy())) {
      continue;
    }
    if (const auto* stride = dyn_cast<SCEVConstant>(addresses->getOperand(1));
        stride != nullptr && addresses->isAffine()) {
      walks.push_back({load, addresses, stride->getAPInt().getSExtValue()});
    }
  }
  return walks;
}

// After how many iterations `behind` reads what `ahead` reads now.
std::optional<unsigned> delayOf(const Walk& behind, const Walk& ahead, ScalarEvolution& evolution) {
  if (behind.addresses->getLoop() != ahead.addresses->getLoop() ||
      behind.load->getType() != ahead.load->getType()) {
    return std::nullopt;
  }
  const auto* gap =
      dyn_cast<SCEVConstant>(evolution.getMinusSCEV(ahead.addresses, behind.addresses));
  if (gap == nullptr || gap->getAPInt().srem(ahead.stride) != 0) return std::nullopt;
  const std::int64_t delay = gap->getAPInt().getSExtValue() / ahead.stride;
  return delay >= 0 && delay <= kLongestDelay ? std::optional<unsigned>(delay) : std::nullopt;
}

bool addsToOneCell(Instruction& load, const Plan& plan) {
  const auto steps = plan.steps.find(&load);
  if (steps == plan.steps.end() || steps->second.size() != 1) return false;
  const auto* step = std::get_if<LoadStep>(&steps->second.front());
  const std::optional<Lane> lane = naturalLane(load.getType());
  return step != nullptr && step->from.pseudoAddress == nullptr && step->inPieces == nullptr &&
         lane && step->lanes == Lanes(*lane);
}

// Its step must give the window an address in every iteration.
bool canLead(const Walk& walk, const Plan& plan) {
  const Loop& loop = *walk.addresses->getLoop();
  const auto header = plan.blocks.find(loop.getHeader());
  const auto own = plan.blocks.find(walk.load->getParent());
  return header != plan.blocks.end() && header->second.route.kind == Route::Iteration &&
         own != plan.blocks.end() && is_contained(own->second.undone, walk.load) &&
         runsEveryIteration(*walk.load->getParent(), loop, plan.analyses->dominators);
}

}  // namespace

bool anyAreNeighbours(ArrayRef<Instruction*> loads, LoopAnalyses& analyses) {
  const SmallVector<Walk> walks = walksOf(loads, analyses);
  return any_of(walks, [&](const Walk& ahead) {
    return any_of(walks, [&](const Walk& behind) {
      return delayOf(behind, ahead, analyses.evolution).value_or(0) != 0;
    });
  });
}

void planWindows(ArrayRef<Instruction*> candidates, Plan& plan) {
  ScalarEvolution& evolution = plan.analyses->evolution;
  SmallVector<Walk> walks = walksOf(candidates, *plan.analyses);
  erase_if(walks, [&](const Walk& walk) { return !addsToOneCell(*walk.load, plan); });
  SmallVector<Walk> leaders(
      make_filter_range(walks, [&](const Walk& each) { return canLead(each, plan); }));
  for (const Walk& leader : leaders) {
    const bool trails = any_of(leaders, [&](const Walk& other) {
      return delayOf(leader, other, evolution).value_or(0) != 0;
    });
    if (trails || plan.delays.contains(leader.load)) continue;
    SmallVector<std::pair<Instruction*, unsigned>> members;
    unsigned longest = 0;
    for (const Walk& walk : walks) {
      const std::optional<unsigned> delay = delayOf(walk, leader, evolution);
      if (!delay || plan.delays.contains(walk.load)) continue;
      members.emplace_back(walk.load, *delay);
      longest = std::max(longest, *delay);
    }
    if (longest == 0) continue;
    const Window& window = plan.windows.emplace_back(
        Window{leader.addresses->getLoop(), leader.load, leader.stride, longest});
    for (const auto& [load, delay] : members) plan.delays[load] = {&window, delay};
  }
}

}  // namespace revenant::transform
