#include "analyse/access_kinds.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include "rules/derivatives.hpp"

namespace revenant::transform {

namespace {

bool isComputed(const Value* value) {
  const auto* instruction = dyn_cast<Instruction>(value);
  return instruction != nullptr && ruleFor(*instruction) != nullptr;
}

// True if the loaded bits, or pieces put together from them, are plainly used as a number.
bool becomesNumber(const Value& value, unsigned depth = 0) {
  constexpr unsigned kDeepest = 5;
  return depth < kDeepest &&
         any_of(
             value.users(),
             [&](const User* user) {
               if (isa<BitCastInst>(user) && user->getType()->isFPOrFPVectorTy()) return true;
               const auto* step = cast<Instruction>(user);
               return (isa<PtrToIntInst, ZExtInst, TruncInst>(step) || step->isShift() ||
                       step->isBitwiseLogicOp() || step->getOpcode() == Instruction::Add) &&
                      becomesNumber(*step, depth + 1);
             });
}

// libstdc++ reads a shared pointer's two counts as one word, which has no type.
bool readsSharedCounts(const Instruction& access) {
  const DILocation* line = access.getDebugLoc();
  return access.isAtomic() && line != nullptr &&
         line->getFilename().ends_with("/bits/shared_ptr_base.h");
}

// Eigen reads a packet of indices with no type.
bool readsIndices(const Instruction& access) {
  const DILocation* line = access.getDebugLoc();
  if (line == nullptr || !line->getFilename().ends_with("/PacketMath.h")) return false;
  const StringRef function = line->getScope()->getSubprogram()->getName();
  return isa<LoadInst>(access) && function.starts_with("pload") && function.contains("long long");
}

bool isAddress(const Value* value) {
  if (const auto* argument = dyn_cast<Argument>(value)) {
    return argument->hasNonNullAttr() || argument->hasStructRetAttr();
  }
  return isa<GEPOperator, AllocaInst, GlobalValue>(value);
}

}  // namespace

bool mayOnlyCopy(const Instruction& loadOrStore) {
  const auto* store = dyn_cast<StoreInst>(&loadOrStore);
  SetVector<const Value*> same;
  same.insert(store != nullptr ? store->getValueOperand() : &loadOrStore);
  for (const Value* value : growing(same)) {
    if (store == nullptr) {
      for (const User* user : value->users()) {
        if (isa<PHINode, SelectInst>(user)) {
          same.insert(user);
        } else if (!isComputed(user) && !isa<CmpInst>(user)) {
          return true;
        }
      }
    } else if (const auto* phi = dyn_cast<PHINode>(value)) {
      same.insert(phi->value_op_begin(), phi->value_op_end());
    } else if (const auto* select = dyn_cast<SelectInst>(value)) {
      same.insert(select->getTrueValue());
      same.insert(select->getFalseValue());
    } else if (!isComputed(value) && !isa<Constant>(value)) {
      return true;
    }
  }
  return false;
}

AccessKind kindOf(const Instruction& loadOrStore, bool floatsUsed, bool mayCrossPlanes) {
  const auto* store = dyn_cast<StoreInst>(&loadOrStore);
  const Value* value = store != nullptr ? store->getValueOperand() : &loadOrStore;
  Type* type = value->getType();
  const DataLayout& layout = loadOrStore.getDataLayout();
  const SourceType source = sourceTypeOf(loadOrStore);
  const Lanes canonical = canonicalLanes(type, layout);

  if (source.name == "vtable pointer" || isAddress(value) || readsSharedCounts(loadOrStore) ||
      readsIndices(loadOrStore))
    return {{}, true};
  const bool tagged = is_contained({"double", "float", "long double"}, source.name);
  if (tagged && mayCrossPlanes && mayOnlyCopy(loadOrStore)) return {canonical, true, 0, false};
  if (const std::optional<Lane> lane = naturalLane(type)) {
    const bool isNumber = tagged || isComputed(value) || !canonical.has(*lane);
    return {isNumber ? Lanes(*lane) : canonical, isNumber, 0, !isNumber};
  }
  if (tagged && source.name != "long double") {
    return {canonical.only(setOf(source.name == "float" ? Plane::Floats : Plane::Doubles)), true, 0,
            false};
  }
  const unsigned bytes = bytesOf(type, layout);
  if (store == nullptr && becomesNumber(*value)) return {canonical};
  const PlaneSet tooNarrow = kAllPlanes & ~cellsIn(bytes).planes();
  if (source.isField || source.name == "any pointer") {
    return {canonical, false, kAllPlanes, bytes >= sizeof(void*),
            type->isPointerTy() ? kAllPlanes : tooNarrow};
  }
  if (source.name.empty() || source.name == "omnipotent char" || bytes >= sizeof(double)) {
    return {canonical};
  }
  const bool mayBeFloat = floatsUsed && bytes == sizeof(float);
  return {canonical, false, mayBeFloat ? setOf(Plane::Doubles) : kAllPlanes, false, tooNarrow};
}

}  // namespace revenant::transform
