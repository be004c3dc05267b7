#include "prepare/vector_idioms.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "rules/derivatives.hpp"

namespace revenant::transform {

namespace {

unsigned lengthOf(const Value* vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

// As the processor does it: the second operand wins ties and NaNs.
Value* extreme(IRBuilderBase& builder, bool largest, Value* a, Value* b) {
  return builder.CreateSelect(largest ? builder.CreateFCmpOGT(a, b) : builder.CreateFCmpOLT(a, b),
                              a, b);
}

Value* horizontal(IRBuilderBase& builder, bool adds, Value* a, Value* b) {
  const int length = static_cast<int>(lengthOf(a));
  const int perBlock = 128 / static_cast<int>(a->getType()->getScalarSizeInBits());
  SmallVector<int> even;
  SmallVector<int> odd;
  for (int k = 0; k < length; ++k) {
    const int pair = 2 * (k % perBlock);
    even.push_back(k / perBlock * perBlock + pair % perBlock + (pair >= perBlock ? length : 0));
    odd.push_back(even.back() + 1);
  }
  return builder.CreateBinOp(adds ? Instruction::FAdd : Instruction::FSub,
                             builder.CreateShuffleVector(a, b, even),
                             builder.CreateShuffleVector(a, b, odd));
}

Value* alternate(IRBuilderBase& builder, Value* even, Value* odd) {
  SmallVector<int> mask;
  for (unsigned k = 0; k < lengthOf(even); ++k)
    mask.push_back(static_cast<int>(k + k % 2 * lengthOf(even)));
  return builder.CreateShuffleVector(even, odd, mask);
}

Value* lowerX86(IRBuilderBase& builder, CallBase& call, StringRef name) {
  static const Regex form(R"(^llvm\.x86\.[a-z0-9]+\.([a-z]+)\.([ps])[sd](\.256|\.512)?$)");
  SmallVector<StringRef> parts;
  if (!form.match(name, &parts)) return nullptr;
  const StringRef operation = parts[1];
  Value* a = call.getArgOperand(0);
  const auto b = [&] { return call.getArgOperand(1); };
  Value* result = nullptr;
  if (operation == "min" || operation == "max") {
    result = extreme(builder, operation == "max", a, b());
  } else if (operation == "hadd" || operation == "hsub") {
    result = horizontal(builder, operation == "hadd", a, b());
  } else if (operation == "sqrt") {
    result = builder.CreateUnaryIntrinsic(Intrinsic::sqrt, a);
  } else if (operation == "addsub") {
    result = alternate(builder, builder.CreateFSub(a, b()), builder.CreateFAdd(a, b()));
  } else if (operation == "vfmaddsub") {
    const auto fused = [&](Value* added) {
      return builder.CreateIntrinsic(a->getType(), Intrinsic::fma, {a, b(), added});
    };
    Value* c = call.getArgOperand(2);
    result = alternate(builder, fused(builder.CreateFNeg(c)), fused(c));
  } else {
    return nullptr;
  }
  if (parts[2] == "p") return result;
  return builder.CreateInsertElement(a, builder.CreateExtractElement(result, 0UL), 0UL);
}

Value* lowerBlend(IRBuilderBase& builder, CallBase& call) {
  Value* mask = call.getArgOperand(2);
  mask = builder.CreateBitCast(mask, VectorType::getInteger(cast<VectorType>(mask->getType())));
  return builder.CreateSelect(builder.CreateIsNeg(mask), call.getArgOperand(1),
                              call.getArgOperand(0));
}

// Only if it rounds to nearest, or as the program does. The result has eight elements.
Value* lowerToHalves(IRBuilderBase& builder, CallBase& call) {
  const std::uint64_t rounding = cast<ConstantInt>(call.getArgOperand(1))->getZExtValue() % 8;
  if (rounding != 0 && rounding < 4) return nullptr;
  Value* floats = call.getArgOperand(0);
  Value* halves =
      builder.CreateFPTrunc(floats, floats->getType()->getWithNewType(builder.getHalfTy()));
  halves = builder.CreateShuffleVector(halves, Constant::getNullValue(halves->getType()),
                                       {0, 1, 2, 3, 4, 5, 6, 7});
  return builder.CreateBitCast(halves, call.getType());
}

Value* lowerReduction(IRBuilderBase& builder, IntrinsicInst& call) {
  Value* vector = call.getArgOperand(call.arg_size() - 1);
  const auto fold = [&](Value* result, unsigned first, auto combine) {
    for (unsigned k = first; k < lengthOf(vector); ++k) {
      result = combine(result, builder.CreateExtractElement(vector, k));
    }
    return result;
  };
  switch (const Intrinsic::ID id = call.getIntrinsicID()) {
    case Intrinsic::vector_reduce_fadd:
    case Intrinsic::vector_reduce_fmul:
      return getOrderedReduction(builder, call.getArgOperand(0), vector,
                                 getArithmeticReductionInstruction(id));
    case Intrinsic::vector_reduce_fmin:
    case Intrinsic::vector_reduce_fmax:
      return fold(builder.CreateExtractElement(vector, 0UL), 1, [&](Value* a, Value* b) {
        return builder.CreateBinaryIntrinsic(getMinMaxReductionIntrinsicOp(id), a, b);
      });
    default:
      return nullptr;
  }
}

Value* asNumbers(Value* bits, Type* type, IRBuilderBase& builder) {
  auto* load = dyn_cast<LoadInst>(bits);
  if (load == nullptr || !load->isSimple()) return builder.CreateBitCast(bits, type);
  LoadInst* numbers =
      IRBuilder<>(load).CreateAlignedLoad(type, load->getPointerOperand(), load->getAlign());
  copyMetadataForLoad(*numbers, *load);
  return numbers;
}

// Eigen's: a barrier that returns its operand, a minimum or maximum, and a fused multiply-add.
Value* lowerAssembly(IRBuilderBase& builder, CallBase& call, const InlineAsm& assembly) {
  const StringRef text = StringRef(assembly.getAsmString()).trim();
  const StringRef mnemonic = text.split(' ').first;
  if (call.arg_empty() || call.getType() != call.getArgOperand(call.arg_size() - 1)->getType()) {
    return nullptr;
  }
  const auto at = [&](unsigned k) { return call.getArgOperand(k); };
  const bool lastIsTied = StringRef(assembly.getConstraintString()).contains(",0");
  if (text.empty() && call.arg_size() == 1 && lastIsTied) return at(0);
  if (text.ends_with(" $1, $0") && call.arg_size() == 2 && lastIsTied &&
      is_contained({"minps", "minpd", "maxps", "maxpd"}, mnemonic)) {
    return extreme(builder, mnemonic.starts_with("max"), at(1), at(0));
  }
  if (text.ends_with(" $1, $2, $0") && call.arg_size() == 2 &&
      is_contained({"vminps", "vminpd", "vmaxps", "vmaxpd"}, mnemonic)) {
    return extreme(builder, mnemonic.starts_with("vmax"), at(1), at(0));
  }
  if (text.ends_with(" $1, $2, $0") && call.arg_size() == 3 && lastIsTied &&
      is_contained({"vfmadd231ps", "vfmadd231pd"}, mnemonic)) {
    return builder.CreateIntrinsic(call.getType(), Intrinsic::fma, {at(0), at(1), at(2)});
  }
  return nullptr;
}

// A comment, or a barrier that only tells the optimiser that a value is used.
bool doesNothing(const CallBase& call, const InlineAsm& assembly) {
  const StringRef text = StringRef(assembly.getAsmString()).trim();
  return call.getType()->isVoidTy() &&
         (text.empty() || (text.starts_with("#") && !text.contains('\n')));
}

}  // namespace

bool lowerVectorCall(CallBase& call) {
  IRBuilder<> builder(&call);
  Value* result = nullptr;
  if (const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    if (doesNothing(call, *assembly)) {
      // One with no operands may order memory for other threads; GC_reachable_here's has an "X".
      const StringRef constraints = assembly->getConstraintString();
      const bool keepsAlive =
          constraints.starts_with("X,") && call.getArgOperand(0)->getType()->isPointerTy();
      if (!(call.arg_empty() || keepsAlive) || !constraints.contains("memory")) {
        call.eraseFromParent();
      } else {
        call.addFnAttr(Attribute::get(call.getContext(), "revenant-passive"));
      }
      return true;
    }
    result = lowerAssembly(builder, call, *assembly);
  } else if (auto* intrinsic = dyn_cast<IntrinsicInst>(&call)) {
    const StringRef name = intrinsic->getCalledFunction()->getName();
    if (name.contains(".blendv")) {
      result = lowerBlend(builder, call);
    } else if (name.contains(".cvt.pd2.ps.256")) {
      result = builder.CreateFPTrunc(call.getArgOperand(0), call.getType());
    } else if (name.ends_with(".cvtpd2ps")) {
      Value* pair = builder.CreateFPTrunc(call.getArgOperand(0),
                                          FixedVectorType::get(builder.getFloatTy(), 2));
      result =
          builder.CreateShuffleVector(pair, Constant::getNullValue(pair->getType()), {0, 1, 2, 3});
    } else if (name.starts_with("llvm.x86.vcvtps2ph.")) {
      result = lowerToHalves(builder, call);
    } else if (name.ends_with(".cvtsd2ss")) {
      Value* narrow = builder.CreateFPTrunc(
          builder.CreateExtractElement(call.getArgOperand(1), 0UL), builder.getFloatTy());
      result = builder.CreateInsertElement(call.getArgOperand(0), narrow, 0UL);
    } else if (name.starts_with("llvm.x86.")) {
      result = lowerX86(builder, call, name);
    } else {
      result = lowerReduction(builder, *intrinsic);
    }
  }
  if (result != nullptr) replaceAndErase(call, result);
  return result != nullptr;
}

void alignVectorsAsElements(Function& copy) {
  // Those that take a single number reach it through a packed struct too.
  static const Regex intrinsic("^(_ZL[0-9]+)?_mm(256|512)?_");
  const bool isIntrinsic = intrinsic.match(copy.getName());
  for (Instruction& access : instructions(copy)) {
    if (!isa<LoadInst, StoreInst>(access)) continue;
    Type* type = getLoadStoreType(&access);
    if (!type->isFPOrFPVectorTy() || !(type->isVectorTy() || isIntrinsic)) continue;
    const Align alignment = std::max(getLoadStoreAlignment(&access),
                                     copy.getDataLayout().getABITypeAlign(type->getScalarType()));
    if (auto* load = dyn_cast<LoadInst>(&access)) {
      load->setAlignment(alignment);
    } else {
      cast<StoreInst>(access).setAlignment(alignment);
    }
  }
}

void shuffleWholeNumbers(Function& copy) {
  for (BitCastInst* cast : all<BitCastInst>(copy)) {
    auto* shuffle = dyn_cast<ShuffleVectorInst>(cast->getOperand(0));
    Type* type = cast->getType();
    SmallVector<int> mask;
    if (shuffle == nullptr || shuffle->changesLength() || !type->isVectorTy() ||
        !type->isFPOrFPVectorTy() || lengthOf(shuffle) % lengthOf(cast) != 0 ||
        !widenShuffleMaskElts(static_cast<int>(lengthOf(shuffle) / lengthOf(cast)),
                              shuffle->getShuffleMask(), mask)) {
      continue;
    }
    IRBuilder<> builder(cast);
    Value* first = asNumbers(shuffle->getOperand(0), type, builder);
    replaceAndErase(*cast, builder.CreateShuffleVector(
                               first, asNumbers(shuffle->getOperand(1), type, builder), mask));
  }
}

void replaceEigenPacketMath(Function& copy) {
  // A packet of complex numbers is returned as a vector too, but is a struct by its name.
  static const Regex packetMath(
      "^_ZN5Eigen8internal[0-9]+(p|generic_)(log|log2|log1p|exp|expm1|sin|cos|tanh|erf|sqrt|rsqrt|"
      "pow|floor|ceil|round|rint)IDv");
  auto* type = dyn_cast<FixedVectorType>(copy.getReturnType());
  SmallVector<StringRef> parts;
  if (type == nullptr || !type->isFPOrFPVectorTy() || !packetMath.match(copy.getName(), &parts) ||
      any_of(copy.args(), [](const Argument& each) { return !each.getType()->isPointerTy(); })) {
    return;
  }
  const std::string name = parts[2].str();
  copy.dropAllReferences();
  IRBuilder<> builder(BasicBlock::Create(copy.getContext(), "", &copy));
  Value* result = PoisonValue::get(type);
  for (unsigned k = 0; k < type->getNumElements(); ++k) {
    SmallVector<Value*> elements;
    for (Argument& packet : copy.args()) {
      elements.push_back(builder.CreateExtractElement(builder.CreateLoad(type, &packet), k));
    }
    Value* element = callMath(builder, name == "rsqrt" ? "sqrt" : name, elements);
    if (name == "rsqrt")
      element = builder.CreateFDiv(ConstantFP::get(element->getType(), 1), element);
    result = builder.CreateInsertElement(result, element, k);
  }
  builder.CreateRet(result);
}

}  // namespace revenant::transform
