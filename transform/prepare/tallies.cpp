#include "prepare/tallies.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Regex.h>

#include "prepare/shortcuts.hpp"
#include "prepare/work.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kSteers = "revenant.steers";

// Whether it is a local integer or array, or may be a lambda's reference to one.
bool isLocal(const Value& pointer) {
  static const Regex closures(R"((\$_[0-9]+|Ul.*E[0-9]*_)$)");
  if (const auto* slot = dyn_cast<AllocaInst>(&pointer))
    return !slot->getAllocatedType()->isStructTy();
  const auto* load = dyn_cast<LoadInst>(&pointer);
  return load != nullptr && closures.match(sourceTypeOf(*load).owner);
}

// The integers that some accesses may touch.
class Places {
 public:
  void add(Instruction& access) {
    const auto [name, form] = placeOf(access);
    names_.insert(name);
    forms_[typeOf(access)] |= form;
  }

  // Adding it would change nothing.
  [[nodiscard]] bool has(Instruction& access) const {
    const auto [name, form] = placeOf(access);
    return names_.contains(name) && (forms_.lookup(typeOf(access)) & form) == form;
  }

  [[nodiscard]] bool mayHold(Instruction& access) const {
    const auto [name, form] = placeOf(access);
    if (name != nullptr && names_.contains(name)) return true;
    const unsigned alike = form == kByReference ? ~0U : kByReference | (form & ~kByName);
    return form != 0 && (forms_.lookup(typeOf(access)) & alike) != 0;
  }

 private:
  // How a place is reached. A reference may lead to any, but for a global whose address is not
  // taken.
  static constexpr unsigned kByName = 1, kByIndex = 2, kLocal = 4, kByReference = 8;

  static Type* typeOf(Instruction& access) { return getLoadStoreType(&access)->getScalarType(); }

  // The global, or the member of any object of its class; null for other memory.
  static std::pair<const void*, unsigned> placeOf(Instruction& access) {
    Value* pointer = getLoadStorePointerOperand(&access);
    if (sourceTypeOf(access).isField) return {access.getMetadata(LLVMContext::MD_tbaa), kByName};
    const Value* object = getUnderlyingObject(pointer);
    const unsigned index = object != pointer ? kByIndex : 0;
    if (isLocal(*object)) return {nullptr, kLocal | index};
    const auto* global = dyn_cast<GlobalVariable>(object);
    if (global == nullptr) return {nullptr, index != 0 ? index : kByReference};
    if (!global->getValueType()->isIntegerTy()) return {global, kByIndex};
    const auto isDirect = [&](const User* each) {
      return getLoadStorePointerOperand(each) == global;
    };
    return {global, all_of(global->users(), isDirect) ? 0 : kByName};
  }

  DenseSet<const void*> names_;
  DenseMap<const Type*, unsigned> forms_;
};

bool decidesWork(Value& test, const DominatorTree& dominators) {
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

bool onlyCountsOrPrints(LoadInst& load, const DominatorTree& dominators) {
  SetVector<Value*> made;
  made.insert(&load);
  const auto isHarmless = [&](User* user) {
    auto& step = cast<Instruction>(*user);
    if (isInText(step.getDebugLoc()) || isa<BranchInst>(step)) return true;
    if (const auto* store = dyn_cast<StoreInst>(&step))
      return isSpelledAlike(store->getPointerOperand(), load.getPointerOperand());
    const auto* call = dyn_cast<CallBase>(&step);
    if (call != nullptr && effectOf(*call).kind != Effect::Computes)
      return !isWork(step) && (step.use_empty() || step.getType()->isPointerTy());
    made.insert(&step);
    return step.getType()->isIntOrIntVectorTy();
  };
  return std::ranges::all_of(growing(made), [&](Value* each) {
    const bool isTest = isa<ICmpInst>(each) && each->getType()->isIntegerTy();
    return all_of(each->users(), isHarmless) && !(isTest && decidesWork(*each, dominators));
  });
}

}  // namespace

void labelSteeringCounts(ArrayRef<Function*> copies) {
  SmallVector<StoreInst*> stores;
  Places counts;
  for (Function* copy : copies) {
    for (StoreInst* store : all<StoreInst>(*copy)) {
      Value* count = store->getValueOperand();
      if (!count->getType()->isIntegerTy() ||
          !(match(count, m_Add(m_Value(), m_Value())) || isa<PHINode, SelectInst>(count)))
        continue;
      stores.push_back(store);
      counts.add(*store);
    }
  }
  Places steering;
  for (Function* copy : copies) {
    std::optional<DominatorTree> dominators;
    for (LoadInst* load : all<LoadInst>(*copy)) {
      if (!counts.mayHold(*load) || steering.has(*load)) continue;
      if (!dominators) dominators.emplace(*copy);
      if (!onlyCountsOrPrints(*load, *dominators)) steering.add(*load);
    }
  }
  for (StoreInst* store : stores) {
    if (steering.mayHold(*store)) store->setMetadata(kSteers, MDNode::get(store->getContext(), {}));
  }
}

bool storesSteeringCount(const Instruction& store) { return store.hasMetadata(kSteers); }

}  // namespace revenant::transform
