// Keys (keys.hpp) that are made of numbers' bits: as they are, in a block of bytes, or hashed.
#pragma once

#include "prepare/byte_views.hpp"

namespace revenant::transform {

void markKeysOfBits(ArrayRef<Function*> copies, const ByteViews& views);

}  // namespace revenant::transform
