// A *weight* is a cell's fraction, 1 less that, or a product of such, by which entries of a table
// or a grid are mixed. It is never negative, so on a knot, where it is 0, it is about to grow.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

class Weights {
 public:
  // 1 for a fraction that is known to be 0 on a knot, -1 for one that is 1, and otherwise 0. The
  // others are known by how they are used.
  using SideOfFraction = function_ref<int(Instruction&)>;

  Weights() = default;
  Weights(Function& copy, const LoopInfo& loops, SideOfFraction sideOf);

  [[nodiscard]] bool mayBeZero(const Value* number) const { return zeros_.contains(number); }
  [[nodiscard]] bool mayBeOne(const Value* number) const { return ones_.contains(number); }

 private:
  void addIfMixing(Value& fraction, const LoopInfo& loops);

  DenseSet<const Value*> zeros_, ones_;
};

}  // namespace revenant::transform
