#include "prepare/tallies.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "prepare/shortcuts.hpp"
#include "prepare/work.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kSteers = "revenant.steers";

// A variable; the member of any object of its class; or a function, and where it finds a capture.
using Name = std::pair<const void*, std::int64_t>;

// Empty unless it is a lambda's reference to a variable. With no tag, any function object's counts.
Name captureOf(const Value& pointer, const Instruction& access) {
  static const Regex closures(R"((\$_[0-9]+|Ul.*E[0-9]*_)$)");
  const auto* load = dyn_cast<LoadInst>(&pointer);
  if (load == nullptr) return {};
  const SourceType source = sourceTypeOf(*load);
  const DILocation* line = access.getDebugLoc();
  const bool isCapture =
      source.name.empty()
          ? line != nullptr && line->getScope()->getSubprogram()->getName() == "operator()"
          : closures.match(source.owner);
  if (!isCapture) return {};
  std::int64_t offset = 0;
  GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, load->getDataLayout());
  return {load->getFunction(), offset};
}

// A tag names the outermost class that the access goes through, and one member may have several.
Name memberOf(const MDNode& tag) {
  const auto offsetAt = [](const MDNode& node, unsigned k) {
    return mdconst::extract<ConstantInt>(node.getOperand(k))->getSExtValue();
  };
  const auto* owner = cast<MDNode>(tag.getOperand(0));
  for (std::int64_t offset = offsetAt(tag, 2);;) {
    // After its name, a class lists the type and the offset of each field.
    unsigned field = 1;
    while (field + 3 < owner->getNumOperands() && offsetAt(*owner, field + 3) <= offset) field += 2;
    if (field + 1 >= owner->getNumOperands() || owner->getOperand(field) == tag.getOperand(1))
      return {owner, offset};
    offset -= offsetAt(*owner, field + 1);
    owner = cast<MDNode>(owner->getOperand(field));
  }
}

// What the only caller gives, for a parameter.
const Value* sourceOf(const Value* pointer) {
  const auto* parameter = dyn_cast<Argument>(pointer);
  const auto* call = parameter != nullptr && parameter->getParent()->hasOneUse()
                         ? dyn_cast<CallBase>(parameter->getParent()->user_back())
                         : nullptr;
  if (call == nullptr || call->getCalledFunction() != parameter->getParent()) return pointer;
  return call->getArgOperand(parameter->getArgNo());
}

// Whether the address, or that of a global's member, has another use than to be read or written.
bool escapes(const Value& address) {
  return any_of(address.users(), [&](const User* each) {
    return isa<ConstantExpr>(each) ? escapes(*each) : getLoadStorePointerOperand(each) != &address;
  });
}

// The tags of the integer members whose addresses are never passed on. Only the originals, which
// have not been simplified, still name them.
using Members = DenseSet<const MDNode*>;

Members findPrivateMembers(const Module& program) {
  DenseMap<std::pair<Type*, const Value*>, SmallVector<const GetElementPtrInst*>> byField;
  for (const Function& function : program) {
    for (const Instruction& step : instructions(function)) {
      const auto* member = dyn_cast<GetElementPtrInst>(&step);
      if (member != nullptr && member->getSourceElementType()->isStructTy() &&
          member->getResultElementType()->isIntegerTy() && member->getNumIndices() == 2)
        byField[{member->getSourceElementType(), member->getOperand(2)}].push_back(member);
    }
  }
  Members found;
  for (const auto& members : make_second_range(byField)) {
    if (any_of(make_pointee_range(members), escapes)) continue;
    for (const Value* member : members) {
      for (const User* access : member->users())
        found.insert(cast<Instruction>(access)->getMetadata(LLVMContext::MD_tbaa));
    }
  }
  return found;
}

bool isPassedOn(const Value& variable) {
  const auto* capture = dyn_cast<LoadInst>(&variable);
  if (capture == nullptr) return escapes(variable);
  return any_of(instructions(*capture->getFunction()), [&](const Instruction& again) {
    return isSpelledAlike(&again, capture) && escapes(again);
  });
}

// The integer that an access may touch.
struct Place {
  // A reference may lead to any place but a private one, whose address is not passed on.
  enum Form : std::uint8_t { Private = 0, Named = 1, Element = 2, Referred = 4 };

  Place(Instruction& access, const Members& privateMembers)
      : type(getLoadStoreType(&access)->getScalarType()) {
    const Value* pointer = sourceOf(getLoadStorePointerOperand(&access));
    const Value* object = getUnderlyingObject(pointer);
    if (sourceTypeOf(access).isField) {
      const MDNode* tag = access.getMetadata(LLVMContext::MD_tbaa);
      name = memberOf(*tag);
      if (isa<GlobalVariable>(object) ? !escapes(*object) : privateMembers.contains(tag))
        form = Private;
      return;
    }
    name = isa<GlobalVariable, AllocaInst>(object) ? Name(object, 0) : captureOf(*object, access);
    if (object != pointer) {
      form = Element;
    } else if (name.first == nullptr) {
      form = Referred;
    } else if (!isPassedOn(*object)) {
      form = Private;
    }
  }

  Type* type;
  Name name;
  Form form = Named;
};

class Places {
 public:
  void add(const Place& place) {
    names_.insert(place.name);
    forms_[place.type] |= place.form;
  }

  // Adding it would change nothing.
  [[nodiscard]] bool has(const Place& place) const {
    return names_.contains(place.name) && (forms_.lookup(place.type) & place.form) == place.form;
  }

  [[nodiscard]] bool mayHold(const Place& place) const {
    if (place.name.first != nullptr && names_.contains(place.name)) return true;
    const unsigned alike =
        place.form == Place::Referred ? ~0U : Place::Referred | (place.form & Place::Element);
    return place.form != Place::Private && (forms_.lookup(place.type) & alike) != 0;
  }

 private:
  DenseSet<Name> names_;
  DenseMap<const Type*, unsigned> forms_;
};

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
  if (copies.empty()) return;
  const Members privateMembers = findPrivateMembers(*copies.front()->getParent());
  SmallVector<StoreInst*> stores;
  Places counts;
  for (Function* copy : copies) {
    for (StoreInst* store : all<StoreInst>(*copy)) {
      Value* count = store->getValueOperand();
      if (!count->getType()->isIntegerTy() ||
          !(match(count, m_Add(m_Value(), m_Value())) || isa<PHINode, SelectInst>(count)))
        continue;
      stores.push_back(store);
      counts.add(Place(*store, privateMembers));
    }
  }
  Places steering;
  for (Function* copy : copies) {
    std::optional<DominatorTree> dominators;
    for (LoadInst* load : all<LoadInst>(*copy)) {
      if (!load->getType()->isIntOrIntVectorTy()) continue;
      const Place place(*load, privateMembers);
      if (!counts.mayHold(place) || steering.has(place)) continue;
      if (!dominators) dominators.emplace(*copy);
      if (!onlyCountsOrPrints(*load, *dominators)) steering.add(place);
    }
  }
  for (StoreInst* store : stores) {
    if (steering.mayHold(Place(*store, privateMembers)))
      store->setMetadata(kSteers, MDNode::get(store->getContext(), {}));
  }
}

bool storesSteeringCount(const Instruction& store) { return store.hasMetadata(kSteers); }

}  // namespace revenant::transform
