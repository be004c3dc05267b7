#include "explain/obstacles.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include "explain/source_lines.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr const char* kReloadedPointer =
    "a possible alias: the array's pointer is read again in each iteration, as a store or a call "
    "might change it. Copy the pointer to a local variable before the loop";

// The loads in the loop that `value` is, or is simple arithmetic on.
SmallVector<LoadInst*> loadsBehind(Value& value, const Loop& loop) {
  SmallVector<LoadInst*> loads;
  SetVector<Value*> sources;
  sources.insert(&value);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    auto* source = dyn_cast<Instruction>(sources[k]);
    if (source == nullptr || !loop.contains(source)) continue;
    if (auto* load = dyn_cast<LoadInst>(source)) loads.push_back(load);
    if (isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, IntrinsicInst>(source)) {
      sources.insert(source->value_op_begin(), source->value_op_end());
    }
  }
  return loads;
}

// The optimiser would have moved it out of the loop, had it known that nothing there changes it.
bool isReloaded(const Value* value, const Loop& loop) {
  const auto* load = dyn_cast<LoadInst>(value);
  return load != nullptr && loop.contains(load) && loop.isLoopInvariant(load->getPointerOperand());
}

const CallBase* firstCallIn(const Loop& loop, const Twin& twin) {
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& each : *block) {
      const auto* call = dyn_cast<CallBase>(&each);
      if (call != nullptr && twin.facts.count(call) != 0 &&
          effectOf(*call).kind != Effect::Computes) {
        return call;
      }
    }
  }
  return nullptr;
}

std::string obstacleInArray(LoadInst& load, const Loop& loop, ScalarEvolution& evolution) {
  const SCEV* address = evolution.getSCEV(load.getPointerOperand());
  const auto* base = dyn_cast<SCEVUnknown>(evolution.getPointerBase(address));
  if (base == nullptr) return "";
  if (isReloaded(base->getValue(), loop)) return kReloadedPointer;
  bool isWrittenElsewhere = false;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& each : *block) {
      auto* store = dyn_cast<StoreInst>(&each);
      if (store == nullptr) continue;
      const SCEV* target = evolution.getSCEV(store->getPointerOperand());
      if (target == address) return "";  // It is overwritten, so it has to be pushed.
      isWrittenElsewhere |= evolution.getPointerBase(target) == base;
    }
  }
  return isWrittenElsewhere ? "one large work array: the loop reads and writes through the same "
                              "pointer, so it cannot save what it reads just once. If those parts "
                              "are distinct, allocate them separately"
                            : "";
}

}  // namespace

std::string obstacleToRereading(Value& pushed, const Loop& loop, const Twin& twin,
                                const Plan& plan) {
  const SmallVector<LoadInst*> loads = loadsBehind(pushed, loop);
  for (LoadInst* load : loads) {
    std::string obstacle = obstacleInArray(*load, loop, plan.analyses->evolution);
    if (!obstacle.empty()) return obstacle;
  }
  const CallBase* call = loads.empty() ? nullptr : firstCallIn(loop, twin);
  if (call == nullptr) return "";
  return "the loop makes a call, at " + lineOf(*call, *twin.instance->function).position() +
         ", so it cannot save what it reads just once. Move the call out of the loop, or let it be "
         "inlined";
}

std::string obstacleToOneLookup(const Anchor& anchor, const Loop& loop) {
  if (isReloaded(anchor.base, loop)) return kReloadedPointer;
  if (loop.isLoopInvariant(anchor.base) || isa<CallBase>(anchor.base)) return "";
  return "each iteration follows another pointer. The elements of one array would share a lookup";
}

std::string obstacleToPassiveWrite(const StoreStep& write) {
  if (write.value == nullptr || write.carried || write.value->getType()->isFloatingPointTy())
    return "";
  return "a possible alias: this writes no active number, but might overwrite one. Pointers that "
         "share an array, or a structure of the caller's, are not told apart, so pass this one by "
         "itself";
}

std::string obstacleToCounting(const Loop& loop) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  const bool reloadsBound = any_of(exiting, [&](BasicBlock* block) {
    auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    auto* test = branch != nullptr ? dyn_cast<ICmpInst>(branch->getCondition()) : nullptr;
    return test != nullptr && any_of(loadsBehind(*test, loop),
                                     [&](const LoadInst* load) { return isReloaded(load, loop); });
  });
  return reloadsBound ? "the loop is not counted, because of a possible alias: its bound is read "
                        "again in each iteration. Copy the bound to a local variable"
                      : "the loop is not counted: its number of iterations is not known when it "
                        "starts. If it can be, write it as a for loop with a fixed bound";
}

}  // namespace revenant::transform
