#include "prepare/tallies.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "prepare/work.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kSteers = "revenant.steers";

// The global, or the member of any object of its class. Null for other memory.
const void* nameOf(Instruction& access) {
  if (!getLoadStoreType(&access)->isIntegerTy()) return nullptr;
  if (sourceTypeOf(access).isField) return access.getMetadata(LLVMContext::MD_tbaa);
  return dyn_cast<GlobalVariable>(getUnderlyingObject(getLoadStorePointerOperand(&access)));
}

bool decidesWork(User& test, const DominatorTree& dominators) {
  if (!isa<ICmpInst>(test) || !test.getType()->isIntegerTy()) return false;
  const auto [flags, branches] = consequencesOf(test, true, dominators);
  const auto choosesOrAnswers = [](const Flag& flag) {
    return any_of(flag.value->users(), [](const User* each) {
      return isa<ReturnInst>(each) ||
             (isa<SelectInst>(each) && each->getType()->isFloatingPointTy());
    });
  };
  return any_of(flags, choosesOrAnswers) || any_of(branches, [](const Steered& each) {
           const Sides sides(each);
           return any_of(make_pointee_range(sides.other), isWork) ||
                  any_of(make_pointee_range(sides.rest), isWork);
         });
}

}  // namespace

void labelSteeringCounts(ArrayRef<Function*> copies) {
  DenseMap<const void*, SmallVector<StoreInst*, 1>> counts;
  for (Function* copy : copies) {
    for (StoreInst* store : all<StoreInst>(*copy)) {
      const bool adds = match(store->getValueOperand(), m_Add(m_Value(), m_Value())) ||
                        isa<PHINode, SelectInst>(store->getValueOperand());
      if (const void* name = adds ? nameOf(*store) : nullptr) counts[name].push_back(store);
    }
  }
  SmallVector<StoreInst*> steering;
  for (Function* copy : copies) {
    std::optional<DominatorTree> dominators;
    for (LoadInst* load : all<LoadInst>(*copy)) {
      const auto stores = counts.find(nameOf(*load));
      if (stores == counts.end()) continue;
      if (!dominators) dominators.emplace(*copy);
      const auto decides = [&](User* each) { return decidesWork(*each, *dominators); };
      if (none_of(load->users(), [&](User* each) {
            return decides(each) || (isa<CastInst>(each) && any_of(each->users(), decides));
          }))
        continue;
      append_range(steering, stores->second);
      counts.erase(stores);
    }
  }
  for (StoreInst* store : steering)
    store->setMetadata(kSteers, MDNode::get(store->getContext(), {}));
}

bool storesSteeringCount(const Instruction& store) { return store.hasMetadata(kSteers); }

}  // namespace revenant::transform
