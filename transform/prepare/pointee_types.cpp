#include "prepare/pointee_types.hpp"

#include <llvm/IR/GetElementPtrTypeIterator.h>

#include "lanes.hpp"
#include "prepare/variadics.hpp"

namespace revenant::transform {

namespace {

// Helpers like `checked_malloc` and `release` see every type, and must not make them one.
bool onlyPassesThrough(const Value& pointer) {
  return all_of(pointer.users(), [](const User* user) {
    const auto* call = dyn_cast<CallBase>(user);
    const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    return isa<ICmpInst>(user) ||
           (callee != nullptr && callee->isDeclaration() && !isa<MemTransferInst>(call)) ||
           (isa<ReturnInst>(user) && isa<CallBase>(user->getOperand(0)));
  });
}

bool returnsNewBlock(const Function& function, unsigned depth = 0) {
  constexpr unsigned kDeepest = 3;
  if (function.isDeclaration() || function.hasFnAttribute("revenant-support")) return true;
  return depth < kDeepest && all_of(
                                 function,
                                 [&](const BasicBlock& block) {
                                   const auto* exit = dyn_cast<ReturnInst>(block.getTerminator());
                                   if (exit == nullptr) return true;
                                   const auto* call = dyn_cast<CallBase>(exit->getReturnValue());
                                   return call != nullptr && call->getCalledFunction() != nullptr &&
                                          onlyPassesThrough(*call) &&
                                          returnsNewBlock(*call->getCalledFunction(), depth + 1);
                                 });
}

// As opposed to taking a distance, or comparing. All such addresses are in one class.
bool keepsAddress(const Instruction& integer) {
  return any_of(integer.users(),
                [](const User* user) { return !isa<SubOperator, ICmpInst>(user); });
}

// The struct and the index of the field that it ends in, if it enters any.
std::pair<StructType*, std::uint64_t> fieldOf(const Value* pointer) {
  std::pair<StructType*, std::uint64_t> field;
  if (!isa<GEPOperator>(pointer)) return field;
  const auto* step = cast<GEPOperator>(pointer);
  for (auto index = gep_type_begin(step); index != gep_type_end(step); ++index) {
    if (!index.isStruct()) continue;
    field = {index.getStructType(), cast<ConstantInt>(index.getOperand())->getZExtValue()};
  }
  return field;
}

}  // namespace

bool isUnion(Type* type) {
  return type->isStructTy() && !cast<StructType>(type)->isLiteral() &&
         type->getStructName().starts_with("union.");
}

PlaneSet planesIn(Type* type) {
  if (const std::optional<Lane> lane = naturalLane(type)) return setOf(lane->plane);
  PlaneSet planes = 0;
  for (Type* each : type->subtypes()) planes |= planesIn(each);
  return planes;
}

bool isOrDerivesFrom(Type* type, Type* base) {
  return type == base ||
         (type->isStructTy() && base->isStructTy() && type->getNumContainedTypes() != 0 &&
          isOrDerivesFrom(type->getContainedType(0), base));
}

bool areRelated(Type* a, Type* b) { return isOrDerivesFrom(a, b) || isOrDerivesFrom(b, a); }

std::optional<ByteCopy> byteCopyOf(Instruction& instruction) {
  if (auto* store = dyn_cast<StoreInst>(&instruction)) {
    Value* byte = store->getValueOperand();
    if (!byte->getType()->isIntegerTy(8)) return std::nullopt;
    return ByteCopy{store->getPointerOperand(), getLoadStorePointerOperand(byte)};
  }
  auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr || call->arg_size() < 3) return std::nullopt;
  // Eigen shifts a whole block that realloc has left at another alignment.
  if (call->getFunction()->getName().contains("handmade_aligned_realloc")) return std::nullopt;
  // With -fno-builtin or _FORTIFY_SOURCE, it is a model or the library's own inline function.
  StringRef name = call->getCalledOperand()->getName().split('.').first;
  name.consume_front("revenant_model_");
  if (name == "bcopy") return ByteCopy{call->getArgOperand(1), call->getArgOperand(0)};
  if (!isa<MemTransferInst>(call) &&
      !is_contained({"memcpy", "memmove", "mempcpy", "__memcpy_chk", "__memmove_chk"}, name)) {
    return std::nullopt;
  }
  return ByteCopy{call->getArgOperand(0), call->getArgOperand(1)};
}

PointeeTypes::PointeeTypes(Module& workspace, Untagged untagged) : untagged_(untagged) {
  for (Function& function : workspace) {
    for (Instruction& instruction : instructions(function)) visit(instruction);
  }
}

PointeeTypes::Id PointeeTypes::newClass() {
  classes_.emplace_back();
  leaders_.grow(classes_.size());
  return classes_.size() - 1;
}

PointeeTypes::Id PointeeTypes::idOf(const Value* pointer) {
  if (isa<ConstantData>(pointer)) return newClass();
  if (const auto known = ids_.find(pointer); known != ids_.end()) return known->second;
  const Id id = ids_[pointer] = newClass();
  if (const auto* slot = dyn_cast<AllocaInst>(pointer)) {
    note(id, slot->getAllocatedType());
  } else if (const auto* variable = dyn_cast<GlobalVariable>(pointer)) {
    note(id, variable->getValueType());
  } else if (const auto* step = dyn_cast<GEPOperator>(pointer)) {
    const Id base = idOf(step->getPointerOperand());
    note(base, step->getSourceElementType());
    note(id, step->getResultElementType());
    const Field field = fieldOf(step);
    unify(id, field.first != nullptr ? memberOf(base, field) : base);
  }
  return id;
}

PointeeTypes::Id PointeeTypes::keyed(const void* owner, std::uint64_t member) {
  const auto [entry, isNew] = keyed_.try_emplace({owner, member});
  if (isNew) entry->second = newClass();
  return entry->second;
}

PointeeTypes::Id PointeeTypes::memberOf(Id place, Field field) {
  if (const auto known = classAt(place).members.find(field); known != classAt(place).members.end())
    return known->second;
  const Id member = newClass();
  return classAt(place).members[field] = member;
}

MDNode* PointeeTypes::sourceTypeOfField(const Value* pointer, Field field) {
  const auto& found = classAt(memberOf(idOf(pointer), field)).sourceTypes;
  return found.size() == 1 ? found.front() : nullptr;
}

// A field's address may be taken, as a vector's iterators take that of its data pointer.
PointeeTypes::Id PointeeTypes::heldAt(const Instruction& access, const Value* pointer) {
  const Id held = memberOf(idOf(pointer), {});
  // The link has made one type of all structs with the same layout, but their tags still differ.
  if (sourceTypeOf(access).isField) {
    unify(held, keyed(access.getMetadata(LLVMContext::MD_tbaa), 0));
  } else if (const auto [owner, index] = fieldOf(pointer);
             owner != nullptr && untagged_ == Untagged::ByLayout) {
    unify(held, keyed(owner, index));
  }
  return held;
}

void PointeeTypes::note(Id id, Type* type) {
  while (type->isArrayTy()) type = type->getArrayElementType();
  // A struct with no name is the calling convention's view of another.
  const auto* structure = dyn_cast<StructType>(type);
  if (type->isIntegerTy(8) || (structure != nullptr && structure->isLiteral())) return;
  classAt(id).types.insert(type);
}

void PointeeTypes::unify(Id a, Id b) {
  a = leaders_.findLeader(a);
  b = leaders_.findLeader(b);
  if (a == b) return;
  const Id leader = leaders_.join(a, b);
  const Class joined = std::move(classes_[leader == a ? b : a]);
  Class& kept = classes_[leader];
  kept.types.set_union(joined.types);
  kept.sourceTypes.set_union(joined.sourceTypes);
  kept.isFilled |= joined.isFilled;
  for (const auto& [field, member] : joined.members)
    unify(classAt(leader).members.try_emplace(field, member).first->second, member);
}

void PointeeTypes::visit(Instruction& instruction) {
  const std::optional<ByteCopy> copy = byteCopyOf(instruction);
  if (copy) {
    classAt(idOf(copy->to)).isFilled = true;
    if (copy->from != nullptr) idOf(copy->from);
    if (untagged_ == Untagged::ByCopies && instruction.hasMetadata(LLVMContext::MD_tbaa_struct))
      unify(idOf(copy->to), idOf(copy->from));
  } else if (const Value* pointer = getLoadStorePointerOperand(&instruction)) {
    const Value* value = isa<LoadInst>(instruction) ? &instruction : instruction.getOperand(0);
    const Id place = idOf(pointer);
    // An integer with no tag may be a struct that is passed in a register.
    if (!sourceTypeOf(instruction).name.empty() ||
        (value->getType()->isFloatingPointTy() && !storesArgument(instruction))) {
      note(place, value->getType());
    }
    if (!sourceTypeOf(instruction).name.empty()) {
      classAt(place).sourceTypes.insert(
          cast<MDNode>(instruction.getMetadata(LLVMContext::MD_tbaa)->getOperand(1)));
    }
    if (value->getType()->isPointerTy()) unify(idOf(value), heldAt(instruction, pointer));
  } else if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    visitCall(*call);
  } else if (isa<IntToPtrInst>(instruction)) {
    unify(idOf(&instruction), keyed(nullptr, 0));
  } else if (isa<PtrToIntInst>(instruction)) {
    if (keepsAddress(instruction)) unify(idOf(instruction.getOperand(0)), keyed(nullptr, 0));
  } else if (isa<ReturnInst, PHINode, SelectInst>(instruction)) {
    for (const Value* operand : instruction.operand_values()) {
      if (!operand->getType()->isPointerTy()) continue;
      unify(idOf(operand), isa<ReturnInst>(instruction) ? keyed(instruction.getFunction(), 0)
                                                        : idOf(&instruction));
    }
  }
}

void PointeeTypes::visitCall(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr) return;
  if (call.getIntrinsicID() == Intrinsic::threadlocal_address ||
      callee->getName().starts_with("revenant_model_realloc")) {
    return unify(idOf(&call), idOf(call.getArgOperand(0)));
  }
  if (callee->isDeclaration() || callee->hasFnAttribute("revenant-support")) return;
  for (const auto [parameter, argument] : zip(callee->args(), call.args())) {
    if (parameter.getType()->isPointerTy() && !onlyPassesThrough(parameter)) {
      unify(idOf(&parameter), idOf(argument));
    }
  }
  if (call.getType()->isPointerTy() && !returnsNewBlock(*callee)) {
    unify(idOf(&call), keyed(callee, 0));
  }
}

}  // namespace revenant::transform
