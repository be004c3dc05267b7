#include "prepare/rule_checks.hpp"

#include "bitcode/embedded.hpp"
#include "lanes.hpp"
#include "prepare/calls.hpp"
#include "prepare/library_marks.hpp"
#include "prepare/rule_reach.hpp"
#include "prepare/user_rules.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

void refuseResultIf(IRBuilderBase& builder, Value* condition) {
  describeRefusal(
      *callSupport(builder, "revenant_mark_refused", {condition}),
      {"a rule", "it leaves a number behind a pointer or in a global, and gives it no derivative",
       "give that number to revenant_apply as an operand; if the result does not depend on it, "
       "store it with stop_gradient, or declare the function with REVENANT_PASSIVE too"});
}

// Where no body says whether a local number is a second result, the call itself shows it.
void watchSlot(CallBase& call, AllocaInst& slot) {
  Type* type = slot.getAllocatedType();
  if (!type->isFloatingPointTy()) return;
  bool isRead = false;
  bool isSet = false;
  for (const User* user : slot.users()) {
    const auto* other = dyn_cast<CallBase>(user);
    const StringRef name = calleeName(user);
    if (other == &call || name == kUnseenMark || name.starts_with("llvm.lifetime")) continue;
    isRead |= !isa<StoreInst>(user) && (other == nullptr || !other->hasFnAttr(kRuleAttribute));
    isSet |= !isa<LoadInst>(user) && !name.starts_with("revenant_mark_");
  }
  if (!isRead) return;
  IRBuilder<> builder(&call);
  Type* bits = builder.getIntNTy(type->getScalarSizeInBits());
  Value* before = builder.CreateLoad(bits, &slot);
  builder.SetInsertPoint(placeAfter(call));
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  // One that the caller never sets may hold the same result from last time.
  refuseResultIf(builder, isSet ? builder.CreateICmpNE(before, builder.CreateLoad(bits, &slot))
                                : builder.getTrue());
}

// The checks before one call of a rule.
class Checks {
 public:
  explicit Checks(CallBase& call) : builder_(&call) {}

  // `bytes` is the size of what it points at, or 0 if that is not known.
  void add(Value* pointer, std::uint64_t bytes, const Reach& reach) {
    if (isa<ConstantData>(pointer)) return;
    leavesResult_ |= reach.leavesResult;
    if (reach.goesFurther || (reach.isIndexed && bytes == 0)) {
      exposed_.emplace_back(pointer, bytes);
    } else if (reach.isIndexed) {
      consume(pointer, 0, bytes);
    } else {
      for (const auto [offset, length] : reach.ranges) consume(pointer, offset, length);
    }
  }

  void finish(const RuleReach& reach) {
    for (const auto& [global, use] : reach.globals) {
      add(global->isThreadLocal() ? static_cast<Value*>(builder_.CreateThreadLocalAddress(global))
                                  : global,
          global->getValueType()->isSized()
              ? bytesOf(global->getValueType(), global->getDataLayout())
              : 0,
          use);
    }
    if (reach.callsUnknown || !exposed_.empty()) expose(reach.callsUnknown);
    if (leavesResult_) refuseResultIf(builder_, builder_.getTrue());
  }

 private:
  void consume(Value* pointer, std::int64_t offset, std::uint64_t bytes) {
    markConsumed(builder_, kApply, builder_.CreatePtrAdd(pointer, builder_.getInt64(offset)),
                 builder_.CreateSelect(builder_.CreateIsNull(pointer), builder_.getInt64(0),
                                       builder_.getInt64(bytes)));
  }

  void expose(bool withVisibleGlobals) {
    CallInst& mark = markUnknown(builder_, kUnseenMark, to_vector(make_first_range(exposed_)));
    for (const auto [k, each] : enumerate(exposed_)) {
      if (each.second != 0) mark.addDereferenceableParamAttr(k, each.second);
    }
    if (!withVisibleGlobals) mark.setOnlyAccessesArgMemory();
  }

  IRBuilder<> builder_;
  SmallVector<std::pair<Value*, std::uint64_t>> exposed_;
  bool leavesResult_ = false;
};

class RuleChecker {
 public:
  explicit RuleChecker(Module& program) : passive_(findPassiveFunctions(program)) {}

  void checkPartials(CallBase& call) {
    const RuleReach& reach = reachFor(*call.getCalledFunction());
    Checks checks(call);
    // The last is the array of partials.
    for (unsigned k = 0; k + 1 < call.arg_size(); ++k) {
      checks.add(call.getArgOperand(k), call.getParamDereferenceableBytes(k), reach.parameters[k]);
      auto* slot = dyn_cast<AllocaInst>(call.getArgOperand(k));
      if (slot != nullptr && reach.parameters[k].goesFurther) watchSlot(call, *slot);
    }
    checks.finish(reach);
    if (!reach.communicates) return;
    IRBuilder<> builder(&call);
    describeRefusal(*callSupport(builder, "revenant_mark_refused", {builder.getTrue()}),
                    {"a rule", "it calls MPI, and has no partials for other ranks' numbers",
                     "make those calls in differentiated code; or in a passive function, if they "
                     "carry only constants"});
  }

  void checkApplied(CallBase& mark) {
    // A linear solve's matrix gets its derivative from the product.
    const StringRef rule = mark.getArgOperand(0)->getName();
    auto* value = dyn_cast<Function>(mark.getArgOperand(1));
    if (rule.starts_with("revenant_detail_") || passive_.contains(value)) return;
    const auto* size = dyn_cast<ConstantInt>(mark.getArgOperand(3));
    const std::uint64_t bytes = size != nullptr ? size->getZExtValue() : 0;
    const bool isKnown = value != nullptr && value->arg_size() == 2;
    const RuleReach unknown{{{}, {.goesFurther = true}}, {}, true};
    const RuleReach& reach = isKnown ? reachFor(*value) : unknown;
    Checks checks(mark);
    checks.add(mark.getArgOperand(2), bytes, reach.parameters[1]);
    checks.finish(reach);
  }

 private:
  const RuleReach& reachFor(Function& function) {
    const auto [entry, isNew] = reaches_.try_emplace(&function);
    if (isNew) entry->second = reachOf(function, passive_);
    return entry->second;
  }

  DenseSet<const Function*> passive_;
  DenseMap<const Function*, RuleReach> reaches_;
};

}  // namespace

void checkRules(Module& program, ArrayRef<Function*> copies) {
  RuleChecker checker(program);
  for (Function* copy : copies) {
    for (CallBase* call : all<CallBase>(*copy)) {
      if (call->hasFnAttr(kRuleAttribute)) checker.checkPartials(*call);
      if (!isNamed(call->getCalledFunction(), "revenant_mark_applied")) continue;
      checker.checkApplied(*call);
      call->eraseFromParent();
    }
  }
}

}  // namespace revenant::transform
