#include "prepare/stored_measures.hpp"

#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/bound_tests.hpp"
#include "prepare/measures.hpp"
#include "prepare/places.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kGuess = "revenant.guess.";

// In `if (size > largest) largest = size` every size counts, and not only those that are stored.
void storeGuess(StoreInst& store, AllocaInst& slot) {
  IRBuilder<> builder(&store);
  Value* held = store.getValueOperand();
  if (BasicBlock* before = store.getParent()->getSinglePredecessor()) {
    auto* branch = dyn_cast<BranchInst>(before->getTerminator());
    auto* test = branch != nullptr && branch->isConditional()
                     ? dyn_cast<FCmpInst>(branch->getCondition())
                     : nullptr;
    if (test != nullptr && is_contained(test->operands(), held)) {
      builder.SetInsertPoint(branch);
      held = builder.CreateMaxNum(held, builder.CreateLoad(held->getType(), &slot));
    }
  }
  builder.CreateStore(held, &slot);
}

bool isGuessed(const LoadInst& load) {
  return any_of(load.users(), [&](const User* each) {
    return guessedBy(*each) != nullptr && each->getOperand(0) == &load;
  });
}

void passThroughGuess(IRBuilderBase& builder, Instruction& number, Value* size) {
  CallInst* guess = emitGuess(builder, &number, size);
  number.replaceUsesWithIf(guess, [&](Use& use) { return use.getUser() != guess; });
}

}  // namespace

bool guessContents(LoadInst& load, MeasureWriters& writers) {
  Function& function = *load.getFunction();
  Type* type = load.getType();
  const Place place = placeOf(load.getPointerOperand(), load);
  if (isGuessed(load) || !writers.storesMeasure(function, place, type)) return false;
  AllocaInst* slot = newSlot(function, type);
  IRBuilder<>(slot->getNextNode()).CreateStore(ConstantFP::getZero(type), slot);
  for (StoreInst* store : writers.storesTo(function, place, type)) storeGuess(*store, *slot);
  for (CallBase* reduction : writers.reductionsInto(function, place)) {
    IRBuilder<> builder(reduction);
    // Each rank samples its own share.
    builder.CreateStore(builder.CreateLoad(type, reduction->getArgOperand(0)), slot);
  }
  for (LoadInst* each : accessesOf<LoadInst>(function, place, type)) {
    IRBuilder<> builder(each->getNextNode());
    passThroughGuess(builder, *each, builder.CreateLoad(type, slot));
  }
  DominatorTree dominators(function);
  PromoteMemToReg(slot, dominators);
  return true;
}

AllocaInst* keepLargest(Value& number, Instruction& place, const Loop& nest) {
  AllocaInst* slot = newSlotFor(nest, number.getType());
  IRBuilder<> builder(&place);
  builder.CreateStore(builder.CreateMaxNum(builder.CreateLoad(number.getType(), slot), &number),
                      slot);
  return slot;
}

bool guessElement(LoadInst& load, const Loop* iteration, MeasureWriters& writers) {
  Function& function = *load.getFunction();
  Type* type = load.getType();
  if (isGuessed(load)) return false;
  SetVector<StoreInst*> stores;
  for (const Place& array : arraysOf(load.getPointerOperand(), load)) {
    // Eigen stores its packets' absolute values as integers.
    Type* bits = Type::getIntNTy(load.getContext(), type->getScalarSizeInBits());
    if (!writers.storesTo(function, array, bits).empty()) return false;
    for (StoreInst* store : writers.storesTo(function, array, type)) stores.insert(store);
  }
  stores.remove_if([&](StoreInst* each) {
    return !Measure::mayBe(*each->getValueOperand()) ||
           (iteration != nullptr && iteration->contains(each) != iteration->contains(&load));
  });
  if (stores.empty()) return false;
  DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  SmallVector<AllocaInst*> slots;
  for (StoreInst* store : stores) {
    const Loop* nest = nullptr;
    for (const Loop* each = loops.getLoopFor(store->getParent());
         each != nullptr && !each->contains(&load); each = each->getParentLoop())
      nest = each;
    if (nest != nullptr) slots.push_back(keepLargest(*store->getValueOperand(), *store, *nest));
  }
  if (slots.empty()) return false;
  IRBuilder<> builder(load.getNextNode());
  Value* largest = ConstantFP::getZero(type);
  for (AllocaInst* slot : slots)
    largest = builder.CreateMaxNum(largest, builder.CreateLoad(type, slot));
  // The largest element stands for all. A test of another, such as the least, is of no measure.
  auto* isLargest = cast<FCmpInst>(builder.CreateFCmpOLE(largest, &load));
  settle(*isLargest);
  passThroughGuess(builder, load,
                   builder.CreateSelect(isLargest, largest, ConstantFP::getZero(type)));
  isLargest->setOperand(1, &load);  // The guess rests on it, so it cannot use the guess.
  PromoteMemToReg(slots, dominators);
  return true;
}

void guessClearedSigns(Function& copy) {
  using namespace PatternMatch;
  for (BitCastInst* size : all<BitCastInst>(copy)) {
    Value* bits = nullptr;
    if (!size->getType()->isFloatingPointTy() ||
        !match(size->getOperand(0), m_And(m_Value(bits), m_MaxSignedValue())))
      continue;
    IRBuilder<> builder(size->getNextNode());
    Value* number = builder.CreateBitCast(bits, size->getType());
    passThroughGuess(builder, *size, builder.CreateUnaryIntrinsic(Intrinsic::fabs, number));
  }
}

CallInst* emitGuess(IRBuilderBase& builder, Value* number, Value* size) {
  std::string name = kGuess.str();
  raw_string_ostream(name) << *number->getType();
  CallInst* guess = callRuntime(builder, name, {number, size}, number->getType());
  guess->setDoesNotAccessMemory();
  guess->addFnAttr(Attribute::WillReturn);
  return guess;
}

Value* guessedBy(const Value& value) {
  return calleeName(&value).starts_with(kGuess) ? cast<User>(value).getOperand(1) : nullptr;
}

void removeGuesses(Function& copy) {
  SmallVector<WeakTrackingVH> guesses;
  for (CallBase* call : all<CallBase>(copy)) {
    if (guessedBy(*call) == nullptr) continue;
    call->replaceAllUsesWith(call->getArgOperand(0));
    guesses.emplace_back(call);
  }
  if (guesses.empty()) return;
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(guesses);
  for (BasicBlock& block : copy) DeleteDeadPHIs(&block);
}

}  // namespace revenant::transform
