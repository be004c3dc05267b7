#include "prepare/retyping.hpp"

#include "prepare/casts.hpp"
#include "prepare/pointee_types.hpp"
#include "prepare/struct_copies.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kRetypedMark = "revenant_call_retypes";

// A union's members are not words: every access to them is followed.
bool holdsWords(Type* type) {
  if (type->isIntOrPtrTy()) return !type->isIntegerTy(8);
  // A char is one as a field, though not in an array.
  return !isUnion(type) && any_of(type->subtypes(), [&](Type* each) {
    return holdsWords(each) || (type->isStructTy() && each->isIntegerTy());
  });
}

bool holdsNumbers(Type* type) { return planesIn(type) != 0; }

bool mayHoldBits(Type* type) {
  return type->isFloatingPointTy() || type->isIntegerTy(64) || type->isIntegerTy(32) ||
         isUnion(type) || any_of(type->subtypes(), mayHoldBits);
}

bool isOnlyAccessed(const Value* place) {
  return all_of(place->users(), [&](const User* user) {
    const auto* field = dyn_cast<GetElementPtrInst>(user);
    return isa<IntrinsicInst, LoadInst>(user) ||
           (isa<StoreInst>(user) && user->getOperand(0) != place) ||
           (field != nullptr && field->hasAllConstantIndices() && isOnlyAccessed(field));
  });
}

// Simplifying turns it into values, whose bits are followed whatever their type. A struct with no
// name is the calling convention's view of another.
bool isPrivateScalar(const Value* place) {
  const auto* slot = dyn_cast<AllocaInst>(place);
  if (slot == nullptr) return false;
  const auto* structure = dyn_cast<StructType>(slot->getAllocatedType());
  return (structure != nullptr ? structure->isLiteral()
                               : slot->getAllocatedType()->isSingleValueType()) &&
         isOnlyAccessed(slot);
}

// Containers and strings copy elements of one type, even where an allocator has made all look
// alike.
bool copiesElements(const Instruction& instruction) {
  const StringRef function = instruction.getFunction()->getName();
  if (function.starts_with("_ZNSt11char_traits")) return true;
  const auto* copy = dyn_cast<MemTransferInst>(&instruction);
  return copy != nullptr && isTyped(*copy) && !isa<Constant>(copy->getLength()) &&
         any_of(std::array{"_ZNSt", "_ZSt", "_ZN5Eigen"},
                [&](const char* library) { return function.starts_with(library); });
}

class Marker {
 public:
  Marker(Module& workspace, PointeeTypes& types) : workspace_(workspace), types_(types) {}

  void visit(Instruction& instruction) {
    // A union's member, or std::bit_cast.
    readsWordsAsNumbers |= isa<LoadInst>(instruction) && holdsNumbers(instruction.getType()) &&
                           sourceTypeOf(instruction).name == "omnipotent char";
    const std::optional<ByteCopy> copy = byteCopyOf(instruction);
    if (!copy || copiesElements(instruction)) return;
    if (isa<StoreInst>(instruction) && isa<Constant>(instruction.getOperand(0))) return;
    if (!isPrivateScalar(copy->to) && putsBitsInWords(instruction, *copy)) {
      markRetyped(instruction, copy->to);
    }
    readsWordsAsNumbers |= copy->from != nullptr && !assignsStruct(instruction) &&
                           differ(copy->from, copy->to, holdsNumbers);
  }

  bool readsWordsAsNumbers = false;

 private:
  // clang tags that only if the struct has no base.
  bool assignsStruct(const Instruction& instruction) {
    if (instruction.hasMetadata(LLVMContext::MD_tbaa_struct)) return true;
    const auto* copy = dyn_cast<MemCpyInst>(&instruction);
    if (copy == nullptr || !isa<Constant>(copy->getLength()) || !isTyped(*copy)) return false;
    const PointeeTypes::Types targets = types_.of(copy->getRawDest());
    return any_of(types_.of(copy->getRawSource()),
                  [&](Type* each) { return each->isStructTy() && targets.contains(each); });
  }

  // True if one place holds words, and the other another type that passes the test.
  bool differ(const Value* words, const Value* other, bool (*test)(Type*)) {
    const PointeeTypes::Types wordTypes = types_.of(words);
    return any_of(types_.of(other), [&](Type* theirs) {
      return test(theirs) && any_of(wordTypes, [&](Type* each) {
               return !areRelated(each, theirs) && holdsWords(each);
             });
    });
  }

  bool putsBitsInWords(const Instruction& instruction, const ByteCopy& copy) {
    const PointeeTypes::Types targets = types_.of(copy.to);
    // The caller, or code without twins, may have given the address of a word.
    if (targets.empty() && copy.from != nullptr) {
      return any_of(types_.of(copy.from), holdsNumbers) || types_.isFilled(copy.from);
    }
    if (none_of(targets, holdsWords)) return false;
    if (copy.from == nullptr) return sourceTypeOf(instruction).name == "omnipotent char";
    if (isConstantData(copy.from)) return false;
    const PointeeTypes::Types sources = types_.of(copy.from);
    // A struct's own assignment keeps its type, but it may read a union's member.
    if (assignsStruct(instruction)) {
      return any_of(sources, isUnion) && none_of(targets, isUnion) &&
             none_of(targets, [&](Type* each) { return sources.contains(each); });
    }
    return sources.empty() ? types_.isFilled(copy.from) : differ(copy.to, copy.from, mayHoldBits);
  }

  void markRetyped(Instruction& copy, Value* place) {
    IRBuilder<> builder(copy.isTerminator() ? &copy : copy.getNextNode());
    CallInst* mark = builder.CreateCall(
        workspace_.getOrInsertFunction(kRetypedMark, builder.getVoidTy(), builder.getPtrTy()),
        place);
    // Otherwise it seems to write there, so that words which are copied on are loaded from there.
    if (all_of(types_.of(place), [](Type* each) { return each->isIntegerTy(64); }))
      mark->setOnlyAccessesInaccessibleMemory();
    Function* declared = mark->getCalledFunction();
    declared->setOnlyAccessesInaccessibleMemOrArgMem();
    declared->setDoesNotThrow();
    declared->setWillReturn();
    declared->addParamAttr(0, Attribute::NoCapture);
  }

  Module& workspace_;
  PointeeTypes& types_;
};

}  // namespace

void markRetyping(Module& workspace, Prepared& prepared) {
  SmallVector<Function*> copies;
  const SourceFiles strictlyAliased = findStrictlyAliased(workspace);
  for (Function& function : workspace) {
    if (function.isDeclaration()) continue;
    promoteSlots(function);
    if (!function.hasFnAttribute("revenant-support")) copies.push_back(&function);
  }
  PointeeTypes types(workspace, PointeeTypes::Untagged::ByLayout);
  prepared.byteViews = findByteViews(copies, types);
  Marker marker(workspace, types);
  for (Function* copy : copies) {
    for (Instruction* instruction : all<Instruction>(*copy)) marker.visit(*instruction);
  }
  prepared.readsWordsAsNumbers = marker.readsWordsAsNumbers;
  PointeeTypes finerTypes(workspace, PointeeTypes::Untagged::ByCopies);
  prepared.byteViews.changesTypes |= any_of(copies, [&](Function* copy) {
    return any_of(instructions(*copy),
                  [&](Instruction& each) { return mayCastNumber(each, finerTypes); });
  });
  listCopiedFields(workspace, strictlyAliased, finerTypes);
}

std::vector<WeakTrackingVH> takeRetypedPlaces(ArrayRef<Function*> copies) {
  std::vector<WeakTrackingVH> places;
  for (Function* copy : copies) {
    for (CallInst* call : all<CallInst>(*copy)) {
      if (!isNamed(call->getCalledFunction(), kRetypedMark)) continue;
      places.emplace_back(call->getArgOperand(0));
      call->eraseFromParent();
    }
  }
  return places;
}

}  // namespace revenant::transform
