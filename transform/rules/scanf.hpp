// What a call of the scanf family writes.
#pragma once

#include <optional>

#include "ir.hpp"
#include "revenant/detail/scan_format.hpp"

namespace revenant::transform {

using detail::Scanned;

// With each `argument` counted from the call's first. Nothing if only the run can tell: the format
// is not a constant or is wide, or the arguments are in a va_list.
std::optional<std::vector<Scanned>> scannedBy(const CallBase& call, unsigned formatArgument);
bool scansByUnknownFormat(const CallBase& call);

}  // namespace revenant::transform
