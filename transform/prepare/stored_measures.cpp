#include "prepare/stored_measures.hpp"

#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/measures.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kGuess = "revenant.guess.";

struct Place {
  const Value* base;
  std::int64_t offset;

  bool operator==(const Place&) const = default;
};

Place placeOf(const Value* pointer, const Instruction& access) {
  APInt offset(64, 0);
  const Value* base =
      pointer->stripAndAccumulateConstantOffsets(access.getDataLayout(), offset, true);
  return {base, offset.getSExtValue()};
}

template <class Access>
SmallVector<Access*> accessesOf(Function& function, Place place, Type* type) {
  SmallVector<Access*> found = all<Access>(function);
  erase_if(found, [&](Access* each) {
    return getLoadStoreType(each) != type || placeOf(each->getPointerOperand(), *each) != place;
  });
  return found;
}

// Null unless the call reduces into the place, from another.
Value* sentBy(const CallBase& call, Place place) {
  const bool reduces = calleeName(&call) == "MPI_Allreduce" &&
                       placeOf(call.getArgOperand(1), call) == place &&
                       !isa<ConstantExpr>(call.getArgOperand(0));
  return reduces ? call.getArgOperand(0) : nullptr;
}

// It may come from another place, as a thread's share does.
bool storesMeasure(Function& function, Place place, Type* type, unsigned depth = 2) {
  const auto comesFrom = [&](const Value* pointer, const Instruction& at) {
    return depth > 0 && pointer != nullptr &&
           storesMeasure(function, placeOf(pointer, at), type, depth - 1);
  };
  const auto isMeasure = [&](StoreInst* store) {
    Value& number = *store->getValueOperand();
    return Measure::mayBe(number) ||
           any_of(Measure::unknownsOf(number, nullptr), [&](Instruction* each) {
             return comesFrom(getLoadStorePointerOperand(each), *each);
           });
  };
  return any_of(accessesOf<StoreInst>(function, place, type), isMeasure) ||
         any_of(all<CallBase>(function),
                [&](CallBase* call) { return comesFrom(sentBy(*call, place), *call); });
}

CallBase* writerIn(Function& function, Place place, Type* type, unsigned depth) {
  for (CallBase* call : all<CallBase>(function)) {
    Function* callee = call->getCalledFunction();
    if (depth == 0 || effectOf(*call).kind != Effect::Body || callee == &function) continue;
    const auto writes = [&](Place inside) {
      return storesMeasure(*callee, inside, type) ||
             writerIn(*callee, inside, type, depth - 1) != nullptr;
    };
    if (isa<GlobalValue>(place.base) && writes(place)) return call;
    for (auto [argument, parameter] : zip(call->args(), callee->args())) {
      if (!argument->getType()->isPointerTy()) continue;
      const Place given = placeOf(argument, *call);
      if (given.base == place.base && writes({&parameter, place.offset - given.offset}))
        return call;
    }
  }
  return nullptr;
}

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

}  // namespace

CallBase* writerOf(LoadInst& load) {
  constexpr unsigned kDeepestCall = 2;
  return writerIn(*load.getFunction(), placeOf(load.getPointerOperand(), load), load.getType(),
                  kDeepestCall);
}

bool guessContents(LoadInst& load) {
  Function& function = *load.getFunction();
  Type* type = load.getType();
  const Place place = placeOf(load.getPointerOperand(), load);
  if (any_of(load.users(),
             [&](User* each) {
               return guessedBy(*each) != nullptr && each->getOperand(0) == &load;
             }) ||
      !storesMeasure(function, place, type))
    return false;
  AllocaInst* slot = newSlot(function, type);
  IRBuilder<>(slot->getNextNode()).CreateStore(ConstantFP::getZero(type), slot);
  for (StoreInst* store : accessesOf<StoreInst>(function, place, type)) storeGuess(*store, *slot);
  for (CallBase* call : all<CallBase>(function)) {
    IRBuilder<> builder(call);
    // Each rank samples its own share.
    if (Value* sent = sentBy(*call, place))
      builder.CreateStore(builder.CreateLoad(type, sent), slot);
  }
  std::string name = kGuess.str();
  raw_string_ostream(name) << *type;
  for (LoadInst* each : accessesOf<LoadInst>(function, place, type)) {
    IRBuilder<> builder(each->getNextNode());
    CallInst* guess = callRuntime(builder, name, {each, builder.CreateLoad(type, slot)}, type);
    guess->setDoesNotAccessMemory();
    guess->addFnAttr(Attribute::WillReturn);
    each->replaceUsesWithIf(guess, [&](Use& use) { return use.getUser() != guess; });
  }
  DominatorTree dominators(function);
  PromoteMemToReg(slot, dominators);
  return true;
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
