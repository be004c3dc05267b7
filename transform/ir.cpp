#include "ir.hpp"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace revenant::transform {

AllocaInst* newSlotFor(const Loop& loop, Type* type) {
  AllocaInst* slot = newSlot(*loop.getHeader()->getParent(), type);
  Constant* zero = Constant::getNullValue(type);
  IRBuilder<>(slot->getNextNode()).CreateStore(zero, slot);
  for (BasicBlock* from : predecessors(loop.getHeader())) {
    if (!loop.contains(from)) IRBuilder<>(from->getTerminator()).CreateStore(zero, slot);
  }
  return slot;
}

bool inlineCall(CallBase* call) {
  InlineFunctionInfo unused;
  return call != nullptr && InlineFunction(*call, unused).isSuccess();
}

bool inlineUnlessHuge(CallBase* call) {
  if (call == nullptr) return false;
  const unsigned added = call->getCalledFunction()->getInstructionCount();
  const unsigned mostInstructions = added <= 300 ? 50'000 : 12'000;
  return added + call->getFunction()->getInstructionCount() <= mostInstructions && inlineCall(call);
}

CallBase* callLike(CallBase& call, FunctionCallee callee, ArrayRef<Value*> arguments) {
  IRBuilder<> builder(&call);
  CallBase* made = nullptr;
  if (auto* invoke = dyn_cast<InvokeInst>(&call)) {
    made =
        builder.CreateInvoke(callee, invoke->getNormalDest(), invoke->getUnwindDest(), arguments);
  } else {
    made = builder.CreateCall(callee, arguments);
  }
  made->setCallingConv(call.getCallingConv());
  return made;
}

CallInst& asPlainCall(CallBase& call) {
  auto* invoke = dyn_cast<InvokeInst>(&call);
  return invoke != nullptr ? *changeToCall(invoke) : cast<CallInst>(call);
}

void promoteSlots(Function& function) {
  SmallVector<AllocaInst*> slots = all<AllocaInst>(function);
  erase_if(slots,
           [](AllocaInst* each) { return !each->isStaticAlloca() || !isAllocaPromotable(each); });
  DominatorTree dominators(function);
  PromoteMemToReg(slots, dominators);
}

void splitNormalEdges(Function& function) {
  for (InvokeInst* invoke : all<InvokeInst>(function)) {
    BasicBlock* normal = invoke->getNormalDest();
    if (normal->getSinglePredecessor() == nullptr) {
      SplitBlockPredecessors(normal, {invoke->getParent()}, ".returned");
    } else {
      FoldSingleEntryPHINodes(normal);
    }
  }
}

CallBase& splitOn(CallBase& call, Value* condition) {
  // LLVM's utility branches on the callee's address; only its test needs replacing.
  BasicBlock* head = call.getParent();
  CallBase& taken = versionCallSite(call, call.getFunction(), nullptr);
  cast<BranchInst>(head->getTerminator())->setCondition(condition);
  return taken;
}

CallInst* callRuntime(IRBuilderBase& builder, StringRef name, ArrayRef<Value*> arguments,
                      Type* result) {
  const auto types = map_to_vector(arguments, [](Value* value) { return value->getType(); });
  CallInst* call = builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name, FunctionType::get(result != nullptr ? result : builder.getVoidTy(), types, false)),
      arguments);
  call->setDoesNotThrow();
  return call;
}

void storeWords(IRBuilderBase& builder, Value* array, ArrayRef<Value*> words) {
  Type* type = builder.getInt64Ty();
  for (const auto [k, word] : enumerate(words)) {
    builder.CreateStore(word->getType()->isPointerTy() ? word : builder.CreateSExt(word, type),
                        builder.CreateConstInBoundsGEP1_64(type, array, k));
  }
}

void addReferences(GlobalObject& from, SetVector<GlobalValue*>& found) {
  SetVector<Constant*> constants;
  const auto addOperands = [&](User& user) {
    for (Value* operand : user.operand_values()) {
      if (isa<Constant>(operand) && !isa<ConstantData, BlockAddress>(operand))
        constants.insert(cast<Constant>(operand));
    }
  };
  addOperands(from);
  if (auto* function = dyn_cast<Function>(&from)) for_each(instructions(*function), addOperands);
  for (Constant* constant : growing(constants)) {
    if (auto* global = dyn_cast<GlobalObject>(constant)) {
      found.insert(global);
    } else {
      addOperands(*constant);
    }
  }
}

void addUsers(SetVector<Constant*>& named, function_ref<bool(Constant&)> counts) {
  for (Constant* each : growing(named)) {
    for (User* user : each->users()) {
      auto* instruction = dyn_cast<Instruction>(user);
      Constant* holder = instruction != nullptr ? instruction->getFunction() : cast<Constant>(user);
      if (counts(*holder)) named.insert(holder);
    }
  }
}

bool mayBeShared(const Value* pointer) {
  const Value* object = getUnderlyingObject(pointer);
  if (isa<AllocaInst>(object)) return PointerMayBeCaptured(object, true, true);
  return !isa<ConstantData, Function>(object) && !isConstantData(object);
}

bool isConstantData(const Value* pointer) {
  const auto* global = dyn_cast<GlobalVariable>(getUnderlyingObject(pointer));
  return global != nullptr && global->isConstant();
}

void copyTargetAttributes(const Function& from, Function& to) {
  for (const Attribute attribute : from.getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute() && !attribute.getKindAsString().starts_with("revenant-") &&
        !attribute.getKindAsString().starts_with("alloc-")) {
      to.addFnAttr(attribute);
    }
  }
  to.setUWTableKind(UWTableKind::Default);
}

SourceType sourceTypeOf(const Instruction& access) {
  const MDNode* tag = access.getMetadata(LLVMContext::MD_tbaa);
  if (tag == nullptr || tag->getNumOperands() < 3) return {};
  const auto* type = dyn_cast<MDNode>(tag->getOperand(1));
  const auto* name = type != nullptr ? dyn_cast<MDString>(type->getOperand(0)) : nullptr;
  if (name == nullptr) return {};
  if (tag->getOperand(0) == tag->getOperand(1)) return {name->getString()};
  const auto* owner = dyn_cast<MDString>(cast<MDNode>(tag->getOperand(0))->getOperand(0));
  return {name->getString(), true, owner != nullptr ? owner->getString() : ""};
}

}  // namespace revenant::transform
