#include "prepare/bit_keys.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include "prepare/bound_tests.hpp"
#include "prepare/key_uses.hpp"
#include "prepare/keys.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

bool isCastNumber(const Value* bits) {
  return isa<BitCastInst>(bits) && bits->getType()->isIntegerTy() &&
         cast<BitCastInst>(bits)->getSrcTy()->isFloatingPointTy();
}

bool mayLoadBits(const Instruction& step, const ByteViews& views) {
  if (!views.changesTypes || !isa<LoadInst>(step) || !step.getType()->isIntegerTy()) return false;
  const StringRef tag = sourceTypeOf(step).name;
  return is_contained({"double", "float"}, tag) ||
         (is_contained({"", "omnipotent char"}, tag) && mayMeetNumber(step));
}

// For a comparison, or for a count of units in the last place.
void markEqualBits(Instruction& test) {
  IRBuilder<> builder(&test);
  Type* bits = test.getOperand(0)->getType();
  // Four bytes that are read may be half of a double.
  if (!bits->isIntegerTy(64) &&
      !(bits->isIntegerTy(32) && any_of(test.operand_values(), isCastNumber)))
    return;
  Type* real = bits->isIntegerTy(64) ? builder.getDoubleTy() : builder.getFloatTy();
  const auto numberOf = [&](Value* each) {
    const bool isCast = isCastNumber(each) && cast<User>(each)->getOperand(0)->getType() == real;
    return isCast ? cast<User>(each)->getOperand(0) : builder.CreateBitCast(each, real);
  };
  markEqualKeys(builder, numberOf(test.getOperand(0)), numberOf(test.getOperand(1)));
}

// Leaves the builder in a loop over some blocks, which runs if the condition holds and they are
// aligned for numbers of that type. Returns an element of each.
SmallVector<Value*, 2> emitElements(IRBuilderBase& builder, Value* condition,
                                    ArrayRef<Value*> blocks, Value* bytes, Type* real) {
  const DebugLoc line = builder.getCurrentDebugLocation();
  const unsigned size = real->getScalarSizeInBits() / 8;
  Value* count = builder.CreateUDiv(bytes, builder.getInt64(size));
  Value* runs = builder.CreateAnd(condition, builder.CreateIsNotNull(count));
  for (Value* each : blocks) {
    Value* address = builder.CreatePtrToInt(each, builder.getInt64Ty());
    runs = builder.CreateAnd(runs, builder.CreateIsNull(builder.CreateAnd(address, size - 1)));
  }
  const auto [body, index] = SplitBlockAndInsertSimpleForLoop(
      count, SplitBlockAndInsertIfThen(runs, builder.GetInsertPoint(), false));
  builder.SetInsertPoint(body);
  builder.SetCurrentDebugLocation(line);
  SmallVector<Value*, 2> elements;
  for (Value* each : blocks)
    elements.push_back(builder.CreateLoad(real, builder.CreateGEP(real, each, index)));
  return elements;
}

bool comparesKeys(CallInst& call, const ByteViews& views, KeyUses& uses) {
  if (!is_contained({"memcmp", "bcmp"}, calleeName(&call)) || !call.getDebugLoc()) return false;
  // A string may have been given a number's bytes.
  if (isLibraryFile(*call.getDebugLoc()))
    return views.changesTypes && mayMeetNumber(call) && mayFindKey(call);
  const auto choosesBits = [&](User* each) {
    return isa<ICmpInst>(each) && !uses.reachesNumber(*cast<ICmpInst>(each));
  };
  return !all_of(call.users(), choosesBits);
}

void markEqualBlocks(CallInst& call) {
  IRBuilder<> builder(call.getNextNode());
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  const auto pair = emitElements(
      builder, builder.CreateIsNull(&call), {call.getArgOperand(0), call.getArgOperand(1)},
      call.getArgOperand(2), comparesFloats(call) ? builder.getFloatTy() : builder.getDoubleTy());
  markEqualKeys(builder, pair[0], pair[1]);
}

// Nothing tells whether the numbers that equal hashes stand for have the same slope.
void markEqualHashes(ICmpInst& test) {
  IRBuilder<> builder(&test);
  Value* areEqual = builder.CreateICmpEQ(test.getOperand(0), test.getOperand(1));
  for (Value* hash : test.operand_values())
    markShortcut(builder, hash, areEqual, ShortcutKind::Hash);
}

// The library's hash has no slope to lose, so this marks where it is made, whether it is found or
// not.
void markHashedBytes(CallBase& hash) {
  IRBuilder<> builder(&hash);
  const auto mark = [&](Value* number) {
    builder.SetCurrentDebugLocation(hash.getDebugLoc());
    markShortcut(builder, number, builder.getTrue(), ShortcutKind::Hash);
  };
  Value* bytes = hash.getArgOperand(0);
  const auto* slot = dyn_cast<AllocaInst>(bytes);
  if (slot == nullptr || !slot->getAllocatedType()->isFloatingPointTy()) {
    return mark(emitElements(builder, builder.getTrue(), bytes, hash.getArgOperand(1),
                             builder.getDoubleTy())[0]);
  }
  // std::hash is given a copy of one number, and skips a zero.
  for (User* user : bytes->users()) {
    if (!isa<StoreInst>(user)) continue;
    builder.SetInsertPoint(cast<Instruction>(user));
    mark(user->getOperand(0));
  }
}

bool countsLastPlaces(const Instruction& step, const ByteViews& views) {
  const auto isBits = [&](const Value* each) {
    const auto* load = dyn_cast<LoadInst>(each);
    return isCastNumber(each) || (load != nullptr && mayLoadBits(*load, views));
  };
  return step.getOpcode() == Instruction::Sub && all_of(step.operand_values(), isBits) &&
         isWatched(step.getDebugLoc()) &&
         !(step.getDebugLoc() && isLibraryFile(*step.getDebugLoc()));
}

// As opposed to masking, shifting or counting units in the last place.
bool scrambles(const Instruction& step) {
  return step.getOpcode() == Instruction::Mul ||
         (is_contained({Instruction::Xor, Instruction::Add}, step.getOpcode()) &&
          none_of(step.operand_values(), IsaPred<Constant>));
}

}  // namespace

void markKeysOfBits(ArrayRef<Function*> copies, const ByteViews& views) {
  KeyUses uses(copies);
  Integers bits;
  SetVector<Instruction*> tests;
  SmallVector<CallInst*> blocks;
  SmallVector<CallBase*> hashes;
  for (Function* copy : copies) {
    for (Instruction& step : instructions(*copy)) {
      if (isCastNumber(&step) || mayLoadBits(step, views)) bits.insert(&step);
      auto* test = dyn_cast<ICmpInst>(&step);
      if (test != nullptr && test->isEquality() && any_of(test->operand_values(), isCastNumber) &&
          isWatched(askerOf(test->getDebugLoc())))
        tests.insert(test);
      if (countsLastPlaces(step, views)) tests.insert(&step);
      auto* call = dyn_cast<CallInst>(&step);
      if (call != nullptr && comparesKeys(*call, views, uses)) blocks.push_back(call);
      if (calleeName(&step) == "_ZSt11_Hash_bytesPKvmm") hashes.push_back(cast<CallBase>(&step));
    }
  }
  erase_if(hashes,
           [&](Value* hash) { return uses.findTestsOfHashes(Integers(&hash, &hash + 1)).empty(); });
  Integers scrambled;
  uses.findTests(bits, [&](Instruction& step) {
    if (scrambles(step)) scrambled.insert(&step);
    return !scrambles(step);
  });
  const SetVector<ICmpInst*> ofHashes = uses.findTestsOfHashes(scrambled);
  for (ICmpInst* test : uses.findTests(bits, [](Instruction&) { return false; })) {
    // A computed integer would look like the end of a code.
    if (none_of(test->operand_values(), IsaPred<BinaryOperator, ZExtInst, SExtInst, TruncInst>))
      tests.insert(test);
  }
  for (Instruction* test : tests) markEqualBits(*test);
  for (CallInst* call : blocks) markEqualBlocks(*call);
  for (CallBase* hash : hashes) markHashedBytes(*hash);
  for (ICmpInst* test : ofHashes) markEqualHashes(*test);
}

}  // namespace revenant::transform
