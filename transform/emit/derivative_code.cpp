#include "emit/derivative_code.hpp"

#include <llvm/IR/MDBuilder.h>

#include "bitcode/embedded.hpp"

namespace revenant::transform {

Type* derivativeType(Plane plane, LLVMContext& context) {
  return plane == Plane::Doubles ? Type::getDoubleTy(context) : Type::getFloatTy(context);
}

Value* DerivativeBuilder::sum(Value* a, Value* b) {
  // Derivatives may be added in any order, which lets reductions vectorise.
  const FastMathFlagGuard guard(*this);
  FMF.setAllowReassoc();
  FMF.setNoSignedZeros();
  FMF.setAllowContract();
  return CreateFAdd(a, b);
}

bool mayBeInfinite(const Value* scale) {
  const auto* constant = dyn_cast_or_null<ConstantFP>(scale);
  return scale != nullptr && (constant == nullptr || !constant->getValue().isFinite());
}

Value* DerivativeBuilder::product(Value* derivative, Value* scale) {
  if (scale == nullptr) return derivative;
  const FastMathFlagGuard guard(*this);
  FMF.setNoSignedZeros();
  FMF.setAllowContract();
  return CreateFMul(derivative, CreateFPCast(scale, derivative->getType()));
}

Value* DerivativeBuilder::gated(Value* derivative, Value* gate) {
  if (gate == nullptr) return derivative;
  const FastMathFlagGuard guard(*this);
  FMF.setNoSignedZeros();
  return CreateSelect(gate, derivative, Constant::getNullValue(derivative->getType()));
}

Value* DerivativeBuilder::unlessZero(Value* derivative, Value* value) {
  return gated(value, CreateFCmpUNE(derivative, Constant::getNullValue(derivative->getType())));
}

Value* DerivativeBuilder::unlessPoisoned(Value* derivative, Value* scale) {
  return CreateSelect(CreateFCmpUNO(derivative, derivative), ConstantFP::get(scale->getType(), 1),
                      scale);
}

// A NaN is rare, so scalar code branches on it and the test stays off the critical path.
Value* DerivativeBuilder::unlessNaN(Value* quick, Value* careful) {
  const FastMathFlagGuard guard(*this);
  FMF.setNoSignedZeros();
  Value* choice = CreateSelect(CreateFCmpUNO(quick, quick), careful, quick);
  if (auto* select = dyn_cast<SelectInst>(choice)) {
    select->setMetadata(LLVMContext::MD_prof, MDBuilder(Context).createUnlikelyBranchWeights());
  }
  return choice;
}

Value* DerivativeBuilder::times(Value* derivative, Value* scale, Value* gate) {
  Value* result = product(derivative, scale);
  if (mayBeInfinite(scale)) {
    // The sum is the same NaN; it keeps the optimiser from merging the two tests into a slower one.
    result = unlessNaN(result, unlessZero(derivative, CreateFAdd(result, derivative)));
  }
  return gated(result, gate);
}

Value* DerivativeBuilder::join(function_ref<Value*(Part)> carried, Constant* tears) {
  Value* last = carried(Part::Last);
  Value* witness = carried(Part::LastWitness);
  Value* agree = CreateFCmpOEQ(witness, carried(Part::BeforeLast));
  // Poison keeps the site that it has.
  Value* match = CreateOr(agree, CreateFCmpUNO(last, last));
  return CreateSelect(match, last,
                      CreateFPCast(Diagnostics::loadPoison(*this, tears), last->getType()));
}

Value* DerivativeBuilder::relocate(Value* pointer, const Value* base, Value* storage, Plane plane,
                                   const Plan& plan, function_ref<Value*(Value*)> valueOf) {
  if (pointer == base) return storage;
  Value* parent =
      relocate(parentPointer(pointer, plane, plan), base, storage, plane, plan, valueOf);
  auto* step = dyn_cast<GetElementPtrInst>(pointer);
  if (step == nullptr) return parent;
  const SmallVector<Value*> indices(map_range(step->indices(), valueOf));
  return CreateGEP(step->getSourceElementType(), parent, indices, "", step->getNoWrapFlags());
}

Value* DerivativeBuilder::cellAddress(Value* address, Lane lane) {
  const unsigned offset = lane.lastByte + 1 - cellBytes(lane.plane);
  return offset == 0 ? address : CreateInBoundsPtrAdd(address, getInt64(offset));
}

Value* DerivativeBuilder::loadCell(Value* address, Lane lane, const AAMDNodes& aliasing) {
  LoadInst* load = CreateLoad(derivativeType(lane.plane, Context), cellAddress(address, lane));
  load->setAAMetadata(aliasing);
  return load;
}

void DerivativeBuilder::storeCell(Value* derivative, Value* address, Lane lane,
                                  const AAMDNodes& aliasing) {
  CreateStore(derivative, cellAddress(address, lane))->setAAMetadata(aliasing);
}

Value* DerivativeBuilder::callForAnchor(const Anchor& anchor, StringRef name,
                                        ArrayRef<Value*> arguments) {
  CallInst* call = callSupport(*this, name, arguments);
  if (!anchor.isInlined) call->setIsNoInline();
  return call;
}

SmallVector<Value*> DerivativeBuilder::laneArguments(Value* task, Value* pseudoAddress, Lane lane) {
  SmallVector<Value*> arguments{task, pseudoAddress, getInt64(lane.lastByte),
                                planeArgument(lane.plane)};
  if (lane.isHalf()) arguments.push_back(getInt8(static_cast<std::uint8_t>(lane.part)));
  return arguments;
}

Value* DerivativeBuilder::readLane(StringRef name, Value* task, Value* pseudoAddress, Lane lane,
                                   Value* data) {
  SmallVector<Value*> arguments = laneArguments(task, pseudoAddress, lane);
  if (lane.isHalf()) arguments.push_back(data);
  return inPlane(callSupport(*this, lane.isHalf() ? "revenant_read_half" : name, arguments),
                 lane.carrier());
}

void DerivativeBuilder::addToLane(Value* task, Value* pseudoAddress, Lane lane, Value* amount,
                                  Constant* tears) {
  SmallVector<Value*> arguments = laneArguments(task, pseudoAddress, lane);
  arguments.push_back(inPlane(amount, Plane::Doubles));
  if (lane.isHalf()) arguments.push_back(tears);
  callSupport(*this, lane.isHalf() ? "revenant_add_half" : "revenant_add", arguments);
}

void DerivativeBuilder::callBetweenLanes(StringRef name, Value* task, Value* pseudoAddress,
                                         const Instruction& load, const LoadStep& step,
                                         ArrayRef<Value*> byPlane) {
  const unsigned bytes = bytesOf(load.getType(), load.getDataLayout());
  if (step.inPieces == nullptr || bytes == 1) return;
  const Lanes lanes = canonicalLanes(load.getType(), load.getDataLayout()) | step.lanes;
  for (const Plane plane : kPlanes) {
    if (!step.lanes.only(setOf(plane))) continue;
    callSupport(*this, name,
                {task, pseudoAddress, getInt64(bytes), planeArgument(plane),
                 getInt64(lanes.lastBytes(plane)), step.inPieces,
                 inPlane(byPlane[indexOf(plane)], Plane::Doubles)});
  }
}

void DerivativeBuilder::enterCode(Value* task, Value* derivative) {
  callSupport(*this, "revenant_enter_code", {task, inPlane(derivative, Plane::Doubles)});
}

Value* DerivativeBuilder::leaveCode(Value* task, Value* derivative, Constant* site) {
  return CreateFPCast(
      callSupport(*this, "revenant_leave_code", {task, inPlane(derivative, Plane::Doubles), site}),
      derivative->getType());
}

Value* DerivativeBuilder::loadSlot(Value* buffer, unsigned index, Plane plane) {
  return CreateLoad(derivativeType(plane, Context),
                    CreateConstInBoundsGEP1_32(getDoubleTy(), buffer, index));
}

void DerivativeBuilder::storeSlot(Value* derivative, Value* buffer, unsigned index) {
  CreateStore(derivative, CreateConstInBoundsGEP1_32(getDoubleTy(), buffer, index));
}

Value* DerivativeBuilder::newBuffer(const CallStep& step) {
  if (step.interface.slots.empty() && step.callee != nullptr) return nullptr;
  return newSlot(*BB->getParent(), ArrayType::get(getDoubleTy(), step.interface.slots.size()));
}

MDNode* newAliasScope(LLVMContext& context) {
  MDBuilder metadata(context);
  return MDNode::get(
      context, metadata.createAnonymousAliasScope(metadata.createAnonymousAliasScopeDomain()));
}

void separateUserMemory(Twin& twin, MDNode* ownMemory) {
  for (Instruction& instruction : instructions(*twin.function)) {
    if (!isa<LoadInst, StoreInst, MemIntrinsic>(instruction)) continue;
    instruction.setMetadata(
        LLVMContext::MD_noalias,
        MDNode::concatenate(instruction.getMetadata(LLVMContext::MD_noalias), ownMemory));
  }
}

}  // namespace revenant::transform
