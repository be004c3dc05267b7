#include "plan/sinking.hpp"

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr std::size_t kMostBlocksBetween = 32;

class Sinker {
 public:
  Sinker(const Twin& twin, const Plan& plan) : twin_(twin), plan_(plan) {}

  // Call for later instructions first.
  BasicBlock* place(Instruction& instruction, ArrayRef<Step> steps) {
    BasicBlock* own = instruction.getParent();
    const Step& step = steps.front();
    const bool isLoad = std::holds_alternative<LoadStep>(step);
    BasicBlock* user = steps.size() == 1 && (isLoad || std::holds_alternative<LinearStep>(step))
                           ? onlyUser(instruction)
                           : nullptr;
    const LoopInfo& loops = plan_.analyses->loops;
    const bool sinks = user != nullptr && user != own && !isa<InvokeInst>(user->getTerminator()) &&
                       loops.getLoopFor(user) == loops.getLoopFor(own) &&
                       (!isLoad || staysUnchanged(instruction, *user));
    return homes_[&instruction] = sinks ? user : own;
  }

 private:
  // The one block in which the value's adjoint is added to.
  BasicBlock* onlyUser(Instruction& instruction) const {
    BasicBlock* found = nullptr;
    for (User* each : instruction.users()) {
      auto* user = cast<Instruction>(each);
      if (isa<PHINode>(user) && twin_.fact(user).active) return nullptr;
      if (user->isTerminator() && !isa<BranchInst, SwitchInst>(user)) return nullptr;
      if (!plan_.steps.contains(user)) continue;
      BasicBlock* home = homes_.lookup(user);
      if (home == nullptr || (found != nullptr && home != found)) return nullptr;
      found = home;
    }
    return found;
  }

  // True if it may overwrite active memory, or end a chunk's life.
  [[nodiscard]] bool disturbs(Instruction& instruction) const {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr || isa<MemIntrinsic>(call)) return twin_.fact(&instruction).planes != 0;
    return call->getIntrinsicID() == Intrinsic::stackrestore ||
           (twin_.facts.count(call) != 0 &&
            !is_contained({Effect::Computes, Effect::Allocates}, effectOf(*call).kind));
  }

  [[nodiscard]] bool staysUnchanged(Instruction& load, BasicBlock& user) const {
    const auto anyDisturbs = [&](auto&& code) {
      return any_of(code, [&](Instruction& each) { return disturbs(each); });
    };
    SetVector<BasicBlock*> between(pred_begin(&user), pred_end(&user));
    for (std::size_t k = 0; k < between.size(); ++k) {
      if (between[k] == load.getParent()) continue;
      if (k == kMostBlocksBetween || anyDisturbs(*between[k])) return false;
      between.insert(pred_begin(between[k]), pred_end(between[k]));
    }
    return !anyDisturbs(make_range(load.getIterator(), load.getParent()->end()));
  }

  const Twin& twin_;
  const Plan& plan_;
  DenseMap<const Instruction*, BasicBlock*> homes_;
};

}  // namespace

void placeSteps(const Twin& twin, Plan& plan, bool plainest) {
  Sinker sinker(twin, plan);
  const SmallVector<BasicBlock*> order = twin.liveInOrder();
  for (BasicBlock* block : reverse(order)) {
    for (Instruction& instruction : reverse(*block)) {
      const auto steps = plan.steps.find(&instruction);
      if (steps == plan.steps.end()) continue;
      const BasicBlock* home = plainest ? block : sinker.place(instruction, steps->second);
      plan.blocks[home].undone.push_back(&instruction);
    }
  }
}

}  // namespace revenant::transform
