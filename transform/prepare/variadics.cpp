#include "prepare/variadics.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kArgument = "revenant.argument";

// A va_list: two offsets into saved registers, then where the other arguments lie.
constexpr unsigned kListBytes = 24;
constexpr unsigned kIntegerRegistersUsedUp = 48;
constexpr unsigned kVectorRegistersUsedUp = 176;

// A printf may take an int for a character, which may be a number's last byte. The refusal of that
// reaches only the last byte of a word, which here is padding.
void repeatCharacter(IRBuilderBase& builder, Value* integer, Value* word) {
  builder.CreateStore(builder.CreateTrunc(integer, builder.getInt8Ty()),
                      builder.CreateConstInBoundsGEP1_32(builder.getInt8Ty(), word, 7));
}

}  // namespace

Value* layOutVariadicArguments(CallBase& call, unsigned fixed,
                               function_ref<bool(Value*)> isNeeded) {
  const DataLayout& layout = call.getDataLayout();
  IRBuilder<> builder(&call);
  AllocaInst* slot = newSlot(*call.getFunction(), builder.getInt8Ty());
  slot->setAlignment(Align(64));
  std::uint64_t offset = 0;
  for (unsigned k = fixed; k < call.arg_size(); ++k) {
    Value* argument = call.getArgOperand(k);
    Type* type = call.isByValArgument(k) ? call.getParamByValType(k) : argument->getType();
    const Align alignment = std::max(Align(8), layout.getABITypeAlign(type));
    offset = alignTo(offset, alignment);
    Value* place = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), slot, offset);
    if (call.isByValArgument(k)) {
      builder.CreateMemCpy(place, alignment, argument, call.getParamAlign(k),
                           layout.getTypeAllocSize(type));
    } else if (isNeeded(argument)) {
      builder.CreateAlignedStore(argument, place, alignment)
          ->setMetadata(kArgument, MDNode::get(call.getContext(), {}));
      if (type->isIntegerTy(32)) repeatCharacter(builder, argument, place);
    }
    offset += layout.getTypeAllocSize(type);
  }
  slot->setAllocatedType(ArrayType::get(builder.getInt8Ty(), alignTo(offset + 1, 8)));
  return slot;
}

bool storesArgument(const Instruction& access) { return access.hasMetadata(kArgument); }

Value* areaOfList(IRBuilderBase& builder, Value* list) {
  return builder.CreateLoad(builder.getPtrTy(),
                            builder.CreateConstInBoundsGEP1_32(builder.getPtrTy(), list, 1));
}

CallBase& passVariadicArguments(CallBase& call, Function& copy) {
  const unsigned fixed = copy.arg_size() - 1;
  Value* slot = layOutVariadicArguments(call, fixed, [](Value* /*argument*/) { return true; });
  SmallVector<Value*> arguments(call.arg_begin(), call.arg_begin() + fixed);
  arguments.push_back(slot);
  CallBase* replacement = callLike(call, &copy, arguments);
  replacement->setAttributes(copy.getAttributes().removeFnAttributes(call.getContext()));
  replaceAndErase(call, replacement);
  return *replacement;
}

bool lowerVariadicIntrinsic(CallBase& call) {
  IRBuilder<> builder(&call);
  if (auto* start = dyn_cast<VAStartInst>(&call)) {
    const auto field = [&](unsigned offset) {
      return builder.CreateConstInBoundsGEP1_32(builder.getInt8Ty(), start->getArgList(), offset);
    };
    Function& copy = *call.getFunction();
    builder.CreateStore(builder.getInt32(kIntegerRegistersUsedUp), field(0));
    builder.CreateStore(builder.getInt32(kVectorRegistersUsedUp), field(4));
    builder.CreateStore(copy.getArg(copy.arg_size() - 1), field(8));
    builder.CreateStore(copy.getArg(copy.arg_size() - 1), field(16));
  } else if (auto* duplicate = dyn_cast<VACopyInst>(&call)) {
    builder.CreateMemCpy(duplicate->getDest(), Align(8), duplicate->getSrc(), Align(8), kListBytes);
  } else if (!isa<VAEndInst>(call)) {
    return false;
  }
  call.eraseFromParent();
  return true;
}

}  // namespace revenant::transform
