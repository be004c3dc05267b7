// Finds which numbers the source looks at as bytes or integers. A program that has none is spared
// the checks for what such bytes can go through: a code, or an array of other numbers.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

class PointeeTypes;

struct ByteViews {
  // The planes of the numbers that are taken apart, and of those that are put together.
  PlaneSet read = 0;
  PlaneSet written = 0;
  // A number may become an integer or a pointer, or the converse: by one of those, or by a cast
  // that breaks the rules of aliasing.
  bool changesTypes = false;
  // A pointer's bytes are copied into numbers or narrow integers.
  bool hidesAddresses = false;

  // A double's bytes may then lie in floats, or the converse.
  [[nodiscard]] bool mayCrossPlanes() const {
    return read != 0 && written != 0 && (read | written) == detail::kAllPlanes;
  }
};

// Also hides the tests of their equality, and labels the loads, stores and calls whose integers
// are never a number's bits.
ByteViews findByteViews(ArrayRef<Function*> copies, PointeeTypes& types);

// For memcmp.
bool comparesFloats(const CallBase& comparison);

// False only with that label, which simplifying may drop.
bool mayMeetNumber(const Instruction& access);

}  // namespace revenant::transform
