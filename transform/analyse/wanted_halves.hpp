// A load has lanes only where numbers usually lie in it. But bytes in another order, a misaligned
// number or a shift put halves anywhere. This finds those that later moves would bring into place.
#pragma once

#include <vector>

#include "ir.hpp"
#include "lanes.hpp"

namespace revenant::transform {

using WantedHalves = DenseMap<const Value*, Lanes>;

WantedHalves findWantedHalves(const DenseMap<const Function*, std::vector<Instruction*>>& code);

}  // namespace revenant::transform
