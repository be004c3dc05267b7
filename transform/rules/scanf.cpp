#include "rules/scanf.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "rules/effects.hpp"

namespace revenant::transform {

std::optional<std::vector<Scanned>> scannedBy(const CallBase& call, unsigned formatArgument) {
  StringRef format;
  if (!call.getFunctionType()->isVarArg() ||
      call.getCalledOperand()->getName().ends_with("wscanf") ||
      !getConstantStringInfo(call.getArgOperand(formatArgument), format)) {
    return std::nullopt;
  }
  std::vector<Scanned> all = detail::conversionsOf(format);
  for (Scanned& each : all) each.argument += formatArgument + 1;
  erase_if(all, [&](const Scanned& each) { return each.argument >= call.arg_size(); });
  return all;
}

bool scansByUnknownFormat(const CallBase& call) {
  const int format = effectOf(call).scanFormat;
  return format != Extent::kNone && !scannedBy(call, format);
}

}  // namespace revenant::transform
