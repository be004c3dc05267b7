// What reverse and tangent twins are both written with.
#pragma once

#include "plan/plan.hpp"

namespace revenant::transform {

// Derivatives are floats in the float plane and doubles otherwise.
Type* derivativeType(Plane plane, LLVMContext& context);

// Or NaN. False for null, which stands for 1.
bool mayBeInfinite(const Value* scale);

class DerivativeBuilder : public IRBuilder<> {
 public:
  DerivativeBuilder(LLVMContext& context, MDNode* ownMemory)
      : IRBuilder<>(context), ownMemory_(ownMemory) {}

  Value* zero(Plane plane) { return Constant::getNullValue(derivativeType(plane, Context)); }
  Value* inPlane(Value* derivative, Plane plane) {
    return CreateFPCast(derivative, derivativeType(plane, Context));
  }
  Value* planeArgument(Plane plane) { return getInt32(indexOf(plane)); }

  Value* sum(Value* a, Value* b);
  // Zero times anything, even infinity or NaN, is zero: a value that nothing depends on is
  // harmless.
  Value* times(Value* derivative, Value* scale, Value* gate);
  // Its parts. A null scale or gate changes nothing.
  Value* product(Value* derivative, Value* scale);
  Value* gated(Value* derivative, Value* gate);
  Value* unlessZero(Value* derivative, Value* value);
  // A product of two poisons might be either. With this scale it is the one that came first.
  Value* unlessPoisoned(Value* derivative, Value* scale);
  Value* unlessNaN(Value* quick, Value* careful);

  // The derivative of the number whose halves carry these: poison unless they match.
  Value* join(function_ref<Value*(Part)> carried, Constant* tears);

  // The address in `storage` that corresponds to `pointer`, given the one for `base`.
  Value* relocate(Value* pointer, const Value* base, Value* storage, Plane plane, const Plan& plan,
                  function_ref<Value*(Value*)> valueOf);
  Value* loadCell(Value* address, Lane lane, const AAMDNodes& aliasing);
  void storeCell(Value* derivative, Value* address, Lane lane, const AAMDNodes& aliasing);

  // A call to one of the fast paths, on an anchor's behalf.
  Value* callForAnchor(const Anchor& anchor, StringRef name, ArrayRef<Value*> arguments);

  // Through the runtime. `name` is the function that reads a whole lane.
  Value* readLane(StringRef name, Value* task, Value* pseudoAddress, Lane lane, Value* data);
  void addToLane(Value* task, Value* pseudoAddress, Lane lane, Value* amount, Constant* tears);

  // Calls `name` about the bytes of a load that are in no lane, if it may have numbers there.
  void callBetweenLanes(StringRef name, Value* task, Value* pseudoAddress, const Instruction& load,
                        const LoadStep& step, ArrayRef<Value*> byPlane);

  // What a derivative does at the end of a code that a sweep meets first, and what the other gets.
  void enterCode(Value* task, Value* derivative);
  Value* leaveCode(Value* task, Value* derivative, Constant* site);

  Value* loadSlot(Value* buffer, unsigned index, Plane plane);
  void storeSlot(Value* derivative, Value* buffer, unsigned index);
  // Null if the interface is empty and the callee takes none.
  Value* newBuffer(const CallStep& step);

  // Memory that only generated code touches: the tape, or in a tangent twin, the tangents.
  [[nodiscard]] MDNode* ownMemory() const { return ownMemory_; }

 private:
  Value* cellAddress(Value* address, Lane lane);
  SmallVector<Value*> laneArguments(Value* task, Value* pseudoAddress, Lane lane);

  MDNode* ownMemory_;
};

// Tells the optimiser that the user's accesses, as they stand now, never touch `ownMemory`.
void separateUserMemory(Twin& twin, MDNode* ownMemory);
MDNode* newAliasScope(LLVMContext& context);

}  // namespace revenant::transform
