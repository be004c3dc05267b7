// Names for memory, from how its addresses are spelled. They are good enough for a guess.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

struct Place {
  const Value* base;
  std::int64_t offset;
  // An array starts at the base, or has its address stored there, as a container's has.
  enum class Kind : std::uint8_t { Number, Array, HeldArray } kind = Kind::Number;

  auto operator<=>(const Place&) const = default;
};

Place placeOf(const Value* pointer, const Instruction& access);

// The member of any object of its class, or a variable. The first is null for neither.
using PlaceName = std::pair<const void*, std::int64_t>;
PlaceName nameOfMember(const Instruction& access);

// What the pointer may point into. A container's array is also known by what is stored in it.
SmallVector<const Value*> objectsOf(const Value* pointer);
SmallVector<Place> arraysOf(const Value* pointer, const Instruction& access);
// Whether it may move through an array.
bool isIndexed(const Value* pointer);
inline bool isElement(const Value* number) {
  return isa<LoadInst>(number) && isIndexed(getLoadStorePointerOperand(number));
}
// That of a load or store itself, and then the arrays that it moves through.
SmallVector<Place> placesOf(const Instruction& access);

template <class Access>
SmallVector<Access*> accessesOf(Function& function, Place place, Type* type) {
  SmallVector<Access*> found = all<Access>(function);
  erase_if(found, [&](Access* each) {
    if (getLoadStoreType(each) != type) return true;
    const Value* pointer = each->getPointerOperand();
    if (place.kind == Place::Kind::Number) return placeOf(pointer, *each) != place;
    return !isIndexed(pointer) || !is_contained(arraysOf(pointer, *each), place);
  });
  return found;
}

}  // namespace revenant::transform
