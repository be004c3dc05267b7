#include "prepare/magic_roundings.hpp"

#include <cmath>

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A sum may be put in a volatile variable, to be sure that it is rounded.
Value* withoutVariable(Value* number) {
  auto* slot = dyn_cast_or_null<AllocaInst>(getLoadStorePointerOperand(number));
  if (slot == nullptr || count_if(slot->users(), IsaPred<StoreInst>) != 1) return number;
  return (*find_if(slot->users(), IsaPred<StoreInst>))->getOperand(0);
}

bool isUndone(Value* added, const Instruction& difference) {
  Value* taken = difference.getOperand(1);
  if (difference.getOpcode() == Instruction::FSub) return isSpelledAlike(added, taken);
  return difference.getOpcode() == Instruction::FAdd && isa<ConstantFP>(added) &&
         isa<ConstantFP>(taken) &&
         cast<ConstantFP>(added)->isExactlyValue(neg(cast<ConstantFP>(taken)->getValue()));
}

// A running sum has the same form where it is compensated, but is no such thing.
bool mayBeSetting(Value& number) {
  Value* place = getLoadStorePointerOperand(&number);
  return place != nullptr &&
         isa<GlobalVariable, Argument, LoadInst>(place->stripInBoundsConstantOffsets()) &&
         none_of(place->users(), [&](const User* each) {
           return isa<StoreInst>(each) &&
                  cast<StoreInst>(each)->getFunction() == cast<LoadInst>(number).getFunction();
         });
}

// One that is no power of two, or one and a half, may be a shift of units.
Value* emitIsMagic(IRBuilderBase& builder, Value* added) {
  Type* type = added->getType();
  const int digits = type->getFPMantissaWidth() - 1;
  const auto isAtLeast = [&](int exponent) {
    const auto bound = [&](double sign) {
      return ConstantFP::get(type, std::ldexp(sign, exponent));
    };
    return builder.CreateOr(builder.CreateFCmpOGE(added, bound(1)),
                            builder.CreateFCmpOLE(added, bound(-1)));
  };
  Value* bits = builder.CreateBitCast(emitConstant(builder, added), builder.getInt64Ty());
  Value* isRound =
      builder.CreateIsNull(builder.CreateAnd(bits, maskTrailingOnes<std::uint64_t>(51)));
  return builder.CreateAnd(isRound, isAtLeast(digits - (type->isFloatTy() ? 10 : 20)));
}

void flatten(BinaryOperator& difference) {
  auto* sum = dyn_cast<Instruction>(withoutVariable(difference.getOperand(0)));
  if (sum == nullptr || sum->getOpcode() == Instruction::FSub) return;
  for (Value* added : termsOf(*sum)) {
    if (!isUndone(added, difference)) continue;
    match(added, m_CopySign(m_Value(added), m_Value()));
    if (!isa<ConstantFP>(added) && !mayBeSetting(*added)) continue;
    IRBuilder<> builder(&difference);
    Value* rounded = difference.getOperand(0);
    Type* type = rounded->getType();
    const APFloat* constant = nullptr;
    if (match(added, m_APFloat(constant)) && ilogb(*constant) + 1 >= type->getFPMantissaWidth()) {
      // It is whole already, and this shows fine_roundings.hpp what it is.
      difference.setOperand(0, builder.CreateUnaryIntrinsic(Intrinsic::trunc, rounded));
    } else if (type->isDoubleTy() || type->isFloatTy()) {
      Value* isMagic = emitIsMagic(builder, added);
      if (match(isMagic, m_Zero())) continue;
      Value* flat = builder.CreateFPCast(emitConstant(builder, rounded), type);
      difference.setOperand(0, builder.CreateSelect(isMagic, flat, rounded));
    }
    return;
  }
}

}  // namespace

void flattenMagicRoundings(Function& copy) {
  for (BinaryOperator* step : all<BinaryOperator>(copy)) {
    if (step->getType()->isFloatingPointTy()) flatten(*step);
  }
}

}  // namespace revenant::transform
