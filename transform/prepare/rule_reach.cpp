#include "prepare/rule_reach.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "prepare/forms.hpp"
#include "prepare/mpi_calls.hpp"
#include "prepare/simplify.hpp"
#include "prepare/workspace.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

bool isPassiveCall(const User* user) {
  const auto* call = dyn_cast<CallBase>(user);
  return call != nullptr && call->hasFnAttr(kPassiveAttribute);
}

// False for a table that is filled on first use, or a count of calls.
bool mayComeFromInputs(const Value& stored) {
  SetVector<const Value*> sources;
  sources.insert(&stored);
  for (auto* source : growing(sources)) {
    if (isa<Argument>(source) && !source->getType()->isIntegerTy()) return true;
    const auto* step = dyn_cast<Instruction>(source);
    if (step == nullptr || isPassiveCall(step)) continue;
    if (isa<AllocaInst>(step)) return true;
    sources.insert(step->value_op_begin(), step->value_op_end());
  }
  return false;
}

// Follows one pointer through its uses.
class Walk {
 public:
  Walk(const Value& root, const DataLayout& layout) : layout_(layout) { follow(root, {Exact, 0}); }

  Reach reach;

 private:
  enum Precision : std::uint8_t { Exact, Indexed, Further };
  struct Place {
    Precision precision;
    std::int64_t offset = 0;

    [[nodiscard]] Place blurred() const { return {std::max(precision, Indexed)}; }
  };

  void follow(const Value& pointer, Place place) {
    // A recursive function may move its pointer for ever.
    const auto [first, isNew] = offsets_.try_emplace({&pointer, place.precision}, place.offset);
    if (!isNew) {
      if (first->second != place.offset) follow(pointer, place.blurred());
      return;
    }
    for (const Use& use : pointer.uses()) visit(use, place);
  }

  void touch(Place place, std::uint64_t bytes) {
    if (place.precision == Exact) {
      reach.ranges[place.offset] = std::max(reach.ranges[place.offset], bytes);
    }
    reach.isIndexed |= place.precision == Indexed;
    reach.goesFurther |= place.precision == Further;
  }

  void touch(Place place, Type* type) {
    if (type->isFPOrFPVectorTy()) touch(place, layout_.getTypeStoreSize(type));
  }

  void visit(const Use& use, Place place) {
    const User* user = use.getUser();
    if (const auto* step = dyn_cast<GEPOperator>(user)) {
      APInt offset(64, place.offset);
      const bool isExact =
          place.precision == Exact && step->accumulateConstantOffset(layout_, offset);
      follow(*step, isExact ? Place{Exact, offset.getSExtValue()} : place.blurred());
    } else if (isa<PHINode, SelectInst, FreezeInst>(user)) {
      follow(*user, place);
    } else if (const auto* load = dyn_cast<LoadInst>(user)) {
      if (load->getType()->isPointerTy()) return follow(*load, {Further});
      if (!all_of(load->users(), isPassiveCall)) touch(place, typeOfBits(*load));
    } else if (const auto* store = dyn_cast<StoreInst>(user)) {
      const Value& value = *store->getValueOperand();
      if (use.getOperandNo() == 0) return touch({Further}, 1);
      touch(place, value.getType());
      reach.leavesResult |= value.getType()->isFPOrFPVectorTy() && mayComeFromInputs(value);
    } else if (const auto* call = dyn_cast<CallBase>(user)) {
      visitCall(*call, use, place);
    } else if (!isa<ICmpInst, PtrToIntOperator>(user)) {
      touch({Further}, 1);
    }
  }

  // The optimiser copies small structs, and passes them, as integers.
  static Type* typeOfBits(const LoadInst& load) {
    const bool isMoved =
        load.getType()->isIntegerTy(64) && all_of(load.users(), IsaPred<StoreInst>);
    return isMoved ? Type::getDoubleTy(load.getContext()) : load.getType();
  }

  void visitCall(const CallBase& call, const Use& use, Place place) {
    if (isPassiveCall(&call) || !call.isArgOperand(&use)) return;
    const Effect::Kind kind = effectOf(call).kind;
    if (const auto* block = dyn_cast<MemIntrinsic>(&call)) {
      const auto* length = dyn_cast<ConstantInt>(block->getLength());
      touch(length != nullptr ? place : place.blurred(),
            length != nullptr ? length->getZExtValue() : 1);
      const auto* copy = dyn_cast<MemTransferInst>(block);
      if (copy == nullptr) return;
      if (use.getOperandNo() == 0) {
        reach.leavesResult |= mayComeFromInputs(*copy->getRawSource());
      } else {
        // The copy holds the same pointers.
        for (const User* reader : getUnderlyingObject(copy->getRawDest())->users()) {
          reach.goesFurther |=
              isa<CallBase>(reader) && !isa<IntrinsicInst>(reader) && !isPassiveCall(reader);
        }
      }
    } else if (call.getIntrinsicID() == Intrinsic::threadlocal_address) {
      follow(call, place);
    } else if (kind == Effect::Body) {
      follow(*call.getCalledFunction()->getArg(use.getOperandNo()), place);
      if (call.getType()->isPointerTy()) follow(call, {Further});
    } else if (kind == Effect::Unknown) {
      touch({Further}, 1);
    } else if (call.getType()->isPointerTy()) {
      follow(call, {Further});
    }
  }

  const DataLayout& layout_;
  std::map<std::pair<const Value*, Precision>, std::int64_t> offsets_;
};

// Simplified, so that pointers are not hidden in stack slots.
Function& copyWithCallees(Workspace& workspace, Function& rule,
                          const DenseSet<const Function*>& passive) {
  Function& root = workspace.copyOf(rule);
  root.setLinkage(GlobalValue::ExternalLinkage);
  while (Function* copy = workspace.nextNewCopy()) {
    for (CallBase* call : all<CallBase>(*copy)) {
      Function* callee = call->getCalledFunction();
      if (callee == nullptr) continue;
      auto* original = dyn_cast_or_null<Function>(workspace.originalOf(*callee));
      if (passive.contains(original)) {
        call->addFnAttr(Attribute::get(call->getContext(), kPassiveAttribute));
      } else if (original != nullptr && Workspace::canCopy(*original) && !original->isVarArg()) {
        call->setCalledFunction(&workspace.copyOf(*original));
      }
    }
    protectDerivatives(*copy);
  }
  simplifyCopies(workspace.module());
  return root;
}

}  // namespace

RuleReach reachOf(Function& rule, const DenseSet<const Function*>& passive) {
  RuleReach found;
  if (!Workspace::canCopy(rule)) {
    found.parameters.resize(rule.arg_size(), {.goesFurther = true});
    found.callsUnknown = true;
    return found;
  }
  Workspace workspace(*rule.getParent());
  const DataLayout& layout = rule.getDataLayout();
  for (const Argument& parameter : copyWithCallees(workspace, rule, passive).args()) {
    // A small struct is passed as an integer.
    const Reach ofValue{.goesFurther = parameter.getType()->isIntegerTy(64)};
    found.parameters.push_back(parameter.getType()->isPointerTy() ? Walk(parameter, layout).reach
                                                                  : ofValue);
  }
  for (const GlobalVariable& global : workspace.module().globals()) {
    auto* original = dyn_cast_or_null<GlobalVariable>(workspace.originalOf(global));
    if (original != nullptr && mayHoldNumbers(*original)) {
      found.globals[original] = Walk(global, layout).reach;
    }
  }
  for (Function& function : workspace.module()) {
    found.callsUnknown |= any_of(all<CallBase>(function), [](const CallBase* call) {
      return effectOf(*call).kind == Effect::Unknown && !call->doesNotAccessMemory();
    });
    found.communicates |= anyCommunicates(&function);
  }
  return found;
}

}  // namespace revenant::transform
