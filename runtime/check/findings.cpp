// The checked build's reports. Like a sanitizer's, each goes to standard error once.
#include <atomic>
#include <cmath>
#include <cstdio>

#include "revenant/detail/tools_abi.hpp"
#include "task/modules.hpp"

namespace revenant::detail {

namespace {

std::atomic<bool> anyAdjointReported{false};

bool isFirstTime(Finding& finding) {
  const std::atomic_ref reported(finding.isReported);
  return !reported.load(std::memory_order_relaxed) && !reported.exchange(true);
}

}  // namespace

void revenant_report(Finding* finding) noexcept {
  if (!isFirstTime(*finding)) return;
  std::fprintf(stderr, "%s: revenant: %s\n", finding->position, finding->text);
}

void revenant_report_adjoint(Finding* finding, double incoming, double adjoint) noexcept {
  const bool arisesHere = std::isfinite(incoming);
  // The lines that only pass it on would bury its source.
  if ((!arisesHere && anyAdjointReported) || siteOf(adjoint) != nullptr || !isFirstTime(*finding))
    return;
  anyAdjointReported = true;
  std::fprintf(stderr, "%s: revenant: %s adjoint %s %s\n", finding->position,
               std::isnan(adjoint) ? "a NaN" : "an infinite",
               arisesHere ? "arises in the derivative of"
                          : "comes from a seed, a rule or an overflowing sum, and first reaches",
               finding->text);
}

}  // namespace revenant::detail
