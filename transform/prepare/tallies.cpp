#include "prepare/tallies.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "prepare/drives.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/work.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kSteers = "revenant.steers";

// Whether it is a lambda's reference to a variable. With no tag, any function object's counts.
bool isCapture(const Value& pointer, const Instruction& access) {
  static const Regex closures(R"((\$_[0-9]+|Ul.*E[0-9]*_)$)");
  const auto* load = dyn_cast<LoadInst>(&pointer);
  if (load == nullptr) return false;
  const SourceType source = sourceTypeOf(*load);
  const DILocation* line = access.getDebugLoc();
  return source.name.empty()
             ? line != nullptr && line->getScope()->getSubprogram()->getName() == "operator()"
             : closures.match(source.owner);
}

// Whether it is the callable that was given to the run, whose variables are the caller's.
bool isCallable(const Value* closure, unsigned depth = 0) {
  constexpr unsigned kDeepest = 4;
  const Value* object = getUnderlyingObject(closure);
  if (depth == kDeepest) return false;
  if (const auto* load = dyn_cast<LoadInst>(object))
    return !isCapture(*load, *load) && isCallable(load->getPointerOperand(), depth + 1);
  const auto* parameter = dyn_cast<Argument>(object);
  return parameter != nullptr && all_of(parameter->getParent()->uses(), [&](const Use& use) {
           const auto* call = dyn_cast<CallBase>(use.getUser());
           return call != nullptr && call->isCallee(&use) &&
                  isCallable(call->getArgOperand(parameter->getArgNo()), depth + 1);
         });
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

// Finds out, once each and only if asked, whose addresses are passed on.
class Privacy {
 public:
  explicit Privacy(const Module& program) : program_(program) {}

  bool isPrivateMember(const Instruction& access) {
    if (!members_) members_ = findPrivateMembers(program_);
    return members_->contains(access.getMetadata(LLVMContext::MD_tbaa));
  }

  bool isPrivateCapture(const LoadInst& capture, PlaceName name) {
    const auto [known, isNew] = captures_.try_emplace(name);
    if (isNew) {
      known->second = none_of(instructions(*capture.getFunction()), [&](const Instruction& again) {
        return isSpelledAlike(&again, &capture) && escapes(again);
      });
    }
    return known->second;
  }

 private:
  const Module& program_;
  std::optional<Members> members_;
  DenseMap<PlaceName, bool> captures_;
};

// The integer that an access may touch.
struct Count {
  // A private one's address is not passed on. The callable's own captures are *outer*, and other
  // lambdas' are *inner*.
  enum Form : std::uint8_t { Named = 1, Element = 2, Referred = 4, Outer = 8, Inner = 16 };

  Count(Instruction& access, Privacy& privacy)
      : function(access.getFunction()), type(getLoadStoreType(&access)->getScalarType()) {
    const Value* pointer = sourceOf(getLoadStorePointerOperand(&access));
    const Value* object = getUnderlyingObject(pointer);
    name = nameOfMember(access);
    if (name.first != nullptr) {
      const bool isPrivate =
          isa<GlobalVariable>(object) ? !escapes(*object) : privacy.isPrivateMember(access);
      forms = isPrivate ? 0 : Named;
    } else if (isa<GlobalVariable, AllocaInst>(object)) {
      name = {object, 0};
      forms = escapes(*object) ? Named : 0;
    } else if (isCapture(*object, access)) {
      readCapture(*cast<LoadInst>(object), privacy);
    }
    if (object != pointer && !sourceTypeOf(access).isField) forms = Element;
  }

  void readCapture(const LoadInst& capture, Privacy& privacy) {
    forms = Inner | Referred;
    if (!isCallable(capture.getPointerOperand())) return;
    name.first = capture.getFunction();
    GetPointerBaseWithConstantOffset(capture.getPointerOperand(), name.second,
                                     capture.getDataLayout());
    forms = Outer | (privacy.isPrivateCapture(capture, name) ? 0 : Named);
  }

  // The forms of those that may be the same, under another name.
  [[nodiscard]] unsigned aliases() const {
    unsigned found = 0;
    if ((forms & Referred) != 0) found |= Named | Element;
    if ((forms & (Named | Element | Referred)) != 0) found |= Referred | (forms & Element);
    return found;
  }

  Function* function;
  Type* type;
  PlaceName name;
  unsigned forms = Referred;
};

class Counts {
 public:
  void add(const Count& count) {
    names_.insert(count.name);
    forms_[count.type] |= count.forms;
    if ((count.forms & Count::Inner) != 0) inner_.insert({count.function, count.type});
    if ((count.forms & Count::Outer) != 0 && outer_.insert({count.function, count.type}).second) {
      for (Function* callee : withCallees(count.function)) belowOuter_.insert({callee, count.type});
    }
  }

  // Adding it would change nothing.
  [[nodiscard]] bool has(const Count& count) const {
    return names_.contains(count.name) &&
           (forms_.lookup(count.type) & count.forms) == count.forms &&
           ((count.forms & Count::Inner) == 0 || inner_.contains({count.function, count.type}));
  }

  [[nodiscard]] bool mayHold(const Count& count) const {
    const auto hasInner = [&](Function* each) { return inner_.contains({each, count.type}); };
    return (count.name.first != nullptr && names_.contains(count.name)) ||
           (forms_.lookup(count.type) & count.aliases()) != 0 ||
           ((count.forms & Count::Inner) != 0 &&
            belowOuter_.contains({count.function, count.type})) ||
           ((count.forms & Count::Outer) != 0 && !inner_.empty() &&
            any_of(withCallees(count.function), hasInner));
  }

 private:
  // The callable may share a variable with a lambda that it calls.
  DenseSet<std::pair<Function*, Type*>> inner_, outer_, belowOuter_;
  DenseSet<PlaceName> names_;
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
  Privacy privacy(*copies.front()->getParent());
  SmallVector<StoreInst*> stores;
  Counts counts;
  for (Function* copy : copies) {
    for (StoreInst* store : all<StoreInst>(*copy)) {
      Value* count = store->getValueOperand();
      if (!count->getType()->isIntegerTy() ||
          !(match(count, m_Add(m_Value(), m_Value())) || isa<PHINode, SelectInst>(count)))
        continue;
      stores.push_back(store);
      counts.add(Count(*store, privacy));
    }
  }
  if (stores.empty()) return;
  Counts steering;
  for (Function* copy : copies) {
    std::optional<DominatorTree> dominators;
    for (LoadInst* load : all<LoadInst>(*copy)) {
      if (!load->getType()->isIntOrIntVectorTy()) continue;
      const Count place(*load, privacy);
      if (!counts.mayHold(place) || steering.has(place)) continue;
      if (!dominators) dominators.emplace(*copy);
      if (!onlyCountsOrPrints(*load, *dominators)) steering.add(place);
    }
  }
  for (StoreInst* store : stores) {
    if (steering.mayHold(Count(*store, privacy)))
      store->setMetadata(kSteers, MDNode::get(store->getContext(), {}));
  }
}

bool storesSteeringCount(const Instruction& store) { return store.hasMetadata(kSteers); }

}  // namespace revenant::transform
