#include "prepare/joins.hpp"

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kJoinMetadata = "revenant.join";

// Simplifying stores a number as the integer that it was made from.
void restoreNumber(StoreInst& store) {
  Value* bits = store.getValueOperand();
  const StringRef name = sourceTypeOf(store).name;
  if (!bits->getType()->isIntOrIntVectorTy() || isa<Constant>(bits) ||
      (name != "double" && name != "float")) {
    return;
  }
  IRBuilder<> builder(&store);
  Type* type = name == "double" ? builder.getDoubleTy() : builder.getFloatTy();
  const unsigned width = bits->getType()->getPrimitiveSizeInBits();
  if (width % type->getScalarSizeInBits() != 0) return;
  if (const unsigned count = width / type->getScalarSizeInBits(); count > 1)
    type = FixedVectorType::get(type, count);
  store.setOperand(0, builder.CreateBitCast(bits, type));
}

void joinBeforeLeaving(Use& use) {
  if (!isa<Instruction>(use) || use->getType()->isPointerTy() || use->getType()->isFPOrFPVectorTy())
    return;
  auto* join = cast<Instruction>(IRBuilder<>(cast<Instruction>(use.getUser())).CreateFreeze(use));
  join->setMetadata(kJoinMetadata, MDNode::get(use->getContext(), {}));
  use.set(join);
}

}  // namespace

void addJoins(Function& copy, bool isExport) {
  for (Instruction* instruction : all<Instruction>(copy)) {
    auto* call = dyn_cast<CallBase>(instruction);
    if (auto* store = dyn_cast<StoreInst>(instruction)) {
      restoreNumber(*store);
    } else if (call != nullptr && call->hasFnAttr(kForeignAttribute)) {
      for (Use& argument : call->args()) joinBeforeLeaving(argument);
    } else if (isExport && isa<ReturnInst>(instruction)) {
      for (Use& result : instruction->operands()) joinBeforeLeaving(result);
    }
  }
}

bool isJoin(const Instruction& instruction) {
  return isa<BitCastInst>(instruction)
             ? instruction.getType()->isFPOrFPVectorTy()
             : isa<FreezeInst>(instruction) && instruction.getMetadata(kJoinMetadata) != nullptr;
}

}  // namespace revenant::transform
