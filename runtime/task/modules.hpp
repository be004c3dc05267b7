// The executables and shared libraries built with Revenant that are loaded now.
#pragma once

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

// Throws the site's refusal if `derivative` is some site's poison. Any other NaN is a real result.
void throwIfPoisoned(double derivative);
// Null if it is no site's.
const Site* siteOf(double derivative);

}  // namespace revenant::detail
