// A decomposition *chooses* the phases of its vectors, and only its iteration gives their slopes.
// Those are huge where a choice was made from rounding, and would then swamp a result that depends
// on no choice. This rule is the identity, except that it cuts that path.
//
// Its operands are pairs, each one array as read and as written. The choices come first, and the
// others say how large a derivative is to be expected. Its data is the numbers' rounding.
#include <algorithm>
#include <cmath>
#include <span>

#include "revenant/detail/rule_abi.hpp"

namespace revenant::detail {

namespace {

enum Side : std::uint8_t { Read, Written };

// Returns the largest derivative that is not a choice's.
double passOn(const revenant_array* v, Side from, Side to) {
  double largest = 0;
  for (std::size_t pair = 0; pair < kChoiceRulePairs; ++pair) {
    const revenant_array& source = v[2 * pair + from];
    for (std::size_t k = 0; source.active != 0 && k < source.count; ++k) {
      v[2 * pair + to].derivatives[k] = source.derivatives[k];
      if (pair != 0) largest = std::fmax(largest, std::abs(source.derivatives[k]));
    }
  }
  return largest;
}

std::span<double> choicesOf(const revenant_array& array) {
  return {array.derivatives, array.active != 0 ? array.count : 0};
}

double noiseOf(const void* rounding) { return std::sqrt(*static_cast<const double*>(rounding)); }

void value(const revenant_array* /*arrays*/, const void* /*data*/) {}

void adjoint(const revenant_array* v, const void* data) {
  const double least = passOn(v, Written, Read) * noiseOf(data);
  std::ranges::replace_if(choicesOf(v[Read]), [&](double x) { return std::abs(x) <= least; }, 0);
}

void tangent(const revenant_array* v, const void* data) {
  const double most = passOn(v, Read, Written) / noiseOf(data);
  std::ranges::replace_if(
      choicesOf(v[Written]), [&](double x) { return !(std::abs(x) <= most); }, 0);
}

}  // namespace

const revenant_array_rule revenant_choice_rule{value, adjoint, tangent};

}  // namespace revenant::detail
