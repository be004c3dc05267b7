#include "ir.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Local.h>

namespace revenant::transform {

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
  return {name->getString(), tag->getOperand(0) != tag->getOperand(1)};
}

}  // namespace revenant::transform
