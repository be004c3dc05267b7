// The part of LLVM that every stage uses. It is precompiled.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <ranges>

#include "revenant/detail/abi.hpp"

namespace revenant::transform {

using namespace llvm;
using detail::Mode;
using detail::Plane;
using detail::PlaneSet;

// A snapshot, so that the function may be changed while it is walked.
template <class Kind>
SmallVector<Kind*> all(Function& function) {
  SmallVector<Kind*> found;
  for (Instruction& instruction : instructions(function)) {
    if (auto* match = dyn_cast<Kind>(&instruction)) found.push_back(match);
  }
  return found;
}

// A worklist's items, with those that are added on the way.
template <class Worklist>
auto growing(const Worklist& items) {
  return std::views::iota(std::size_t{0}) |
         std::views::take_while([&items](std::size_t k) { return k < items.size(); }) |
         std::views::transform([&items](std::size_t k) { return items[k]; });
}

// The first place where an instruction's result can be used. An invoke's normal edge must be split.
inline Instruction* placeAfter(Instruction& instruction) {
  return &**instruction.getInsertionPointAfterDef();
}

inline AllocaInst* newSlot(Function& function, Type* type, const Twine& name = "") {
  return IRBuilder<>(&function.getEntryBlock(), function.getEntryBlock().begin())
      .CreateAlloca(type, nullptr, name);
}

// A slot that starts from zero, and does so again each time that the loop is entered.
AllocaInst* newSlotFor(const Loop& loop, Type* type);

// False for no call, and for one that cannot be inlined.
bool inlineCall(CallBase* call);
// Functions that call each other would otherwise grow without end.
bool inlineUnlessHuge(CallBase* call);

// Makes a call or invoke like `call`, and leaves `call` for the caller to replace.
CallBase* callLike(CallBase& call, FunctionCallee callee, ArrayRef<Value*> arguments);

// Makes a second copy of the call, which runs instead of it where `condition` holds.
CallBase& splitOn(CallBase& call, Value* condition);

inline void replaceAndErase(Instruction& instruction, Value* replacement) {
  if (!instruction.use_empty()) instruction.replaceAllUsesWith(replacement);
  instruction.eraseFromParent();
}

// Calls a function that cannot throw, and declares it if need be.
CallInst* callRuntime(IRBuilderBase& builder, StringRef name, ArrayRef<Value*> arguments,
                      Type* result = nullptr);

// Fills an array with pointers, and integers that are widened to their size.
void storeWords(IRBuilderBase& builder, Value* array, ArrayRef<Value*> words);

// Turns an invoke into a call that falls through, for callees that cannot throw.
CallInst& asPlainCall(CallBase& call);

// Turns the slots that are only loaded and stored into values.
void promoteSlots(Function& function);

// Gives each invoke a normal successor of its own.
void splitNormalEdges(Function& function);

// The functions and variables that a body or an initial value names.
void addReferences(GlobalObject& from, SetVector<GlobalValue*>& found);

// Adds all that names one of them, directly or through others that count.
void addUsers(SetVector<Constant*>& named, function_ref<bool(Constant&)> counts);

inline Align leastAlignment(const MemTransferInst& copy) {
  return std::min(copy.getSourceAlign().valueOrOne(), copy.getDestAlign().valueOrOne());
}

// False for constants, and for slots that no other code can reach.
bool mayBeShared(const Value* pointer);

// True for a pointer into a constant.
bool isConstantData(const Value* pointer);

// Takes what decides how code is generated, and nothing that describes the body.
void copyTargetAttributes(const Function& from, Function& to);

// What the source says that a load or store accesses. Without strict aliasing it says nothing.
struct SourceType {
  StringRef name;
  bool isField = false;
  // The mangled name of a field's class.
  StringRef owner{};
};
SourceType sourceTypeOf(const Instruction& access);

}  // namespace revenant::transform
