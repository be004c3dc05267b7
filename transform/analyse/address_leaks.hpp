// An address that is made an integer can go where points-to does not follow it: into narrow fields,
// a floating-point number, text or a file. This finds those addresses, from what is known so far.
#pragma once

#include "analyse/points_to.hpp"

namespace revenant::transform {

struct AddressLeaks {
  // They may come back as any pointer that is made from an integer, or that a library writes.
  Objects lost;
  // A pointer into one of them, with a distance added, may lie in another.
  Objects related;
  // The distance may be an array's index, which is otherwise trusted to stay in its block.
  bool indexes = false;
};

AddressLeaks findAddressLeaks(ArrayRef<Function*> copies, const PointsTo& pointsTo);

}  // namespace revenant::transform
