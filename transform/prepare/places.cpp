#include "prepare/places.hpp"

#include <llvm/Analysis/ValueTracking.h>

namespace revenant::transform {

namespace {

// As a vector's end does, in push_back. Its start is held just before it.
bool advances(const Value& holder) {
  return any_of(holder.users(), [&](const User* each) {
    const auto* next = isa<StoreInst>(each) ? dyn_cast<GEPOperator>(each->getOperand(0)) : nullptr;
    return next != nullptr && getLoadStorePointerOperand(next->getPointerOperand()) == &holder;
  });
}

// Where the array's address is loaded from, or first stored after its allocation.
const Value* holderOf(const Value& array) {
  if (isa<LoadInst>(array)) return getLoadStorePointerOperand(&array);
  const auto* allocation = dyn_cast<CallBase>(&array);
  if (allocation == nullptr) return nullptr;
  const BasicBlock* block = allocation->getParent();
  if (isa<InvokeInst>(allocation)) block = cast<InvokeInst>(allocation)->getNormalDest();
  for (const Instruction& each : *block) {
    if (isa<StoreInst>(each) && each.getOperand(0) == &array) return each.getOperand(1);
  }
  return nullptr;
}

}  // namespace

Place placeOf(const Value* pointer, const Instruction& access) {
  APInt offset(64, 0);
  const Value* base =
      pointer->stripAndAccumulateConstantOffsets(access.getDataLayout(), offset, true);
  return {base, offset.getSExtValue()};
}

// A tag names the outermost class that the access goes through, and one member may have several.
PlaceName nameOfMember(const Instruction& access) {
  if (!sourceTypeOf(access).isField) return {};
  const MDNode& tag = *access.getMetadata(LLVMContext::MD_tbaa);
  const auto offsetAt = [](const MDNode& node, unsigned k) {
    return mdconst::extract<ConstantInt>(node.getOperand(k))->getSExtValue();
  };
  const auto* owner = cast<MDNode>(tag.getOperand(0));
  for (std::int64_t offset = offsetAt(tag, 2);;) {
    // After its name, a class lists the type and the offset of each field.
    unsigned field = 1;
    while (field + 3 < owner->getNumOperands() && offsetAt(*owner, field + 3) <= offset) field += 2;
    if (field + 1 >= owner->getNumOperands() || owner->getOperand(field) == tag.getOperand(1))
      return {owner, offset};
    offset -= offsetAt(*owner, field + 1);
    owner = cast<MDNode>(owner->getOperand(field));
  }
}

SmallVector<const Value*> objectsOf(const Value* pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects);
  for (const Value* object : to_vector(objects)) {
    if (!isa<LoadInst>(object)) continue;
    const Value* holder = getLoadStorePointerOperand(object);
    for (const User* user : holder->users()) {
      const auto* store = dyn_cast<StoreInst>(user);
      if (store != nullptr && store->getPointerOperand() == holder &&
          store->getFunction() == cast<LoadInst>(object)->getFunction())
        getUnderlyingObjects(store->getValueOperand(), objects);
    }
  }
  erase_if(objects, IsaPred<ConstantData>);
  return objects;
}

SmallVector<Place> arraysOf(const Value* pointer, const Instruction& access) {
  return map_to_vector(objectsOf(pointer), [&](const Value* each) -> Place {
    const Value* holder = holderOf(*each);
    if (holder == nullptr) return {each, 0, Place::Kind::Array};
    const Place held = placeOf(holder, access);
    const std::int64_t pastStart = advances(*holder) ? sizeof(void*) : 0;
    return {held.base, held.offset - pastStart, Place::Kind::HeldArray};
  });
}

SmallVector<Place> placesOf(const Instruction& access) {
  const Value* pointer = getLoadStorePointerOperand(&access);
  SmallVector<Place> places{placeOf(pointer, access)};
  if (!isIndexed(pointer)) return places;
  for (const Place& array : arraysOf(pointer, access)) {
    if (!is_contained(places, array)) places.push_back(array);
  }
  return places;
}

bool isIndexed(const Value* pointer) {
  const Value* holder = getLoadStorePointerOperand(pointer);
  return isa<GEPOperator, PHINode>(pointer->stripInBoundsConstantOffsets()) ||
         (holder != nullptr && advances(*holder));
}

}  // namespace revenant::transform
