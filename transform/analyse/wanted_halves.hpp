// A load has lanes only where numbers usually lie in it. But bytes in another order, a misaligned
// number or a shift put halves anywhere. This finds those that later moves would bring into place.
#pragma once

#include <vector>

#include "ir.hpp"
#include "lanes.hpp"

namespace revenant::transform {

class WantedHalves {
 public:
  using Code = DenseMap<const Function*, std::vector<Instruction*>>;

  [[nodiscard]] Lanes of(const Value* value) const { return wanted_.lookup(value); }
  void want(const Value* value, Lanes lanes);
  // Passes what is wanted back to the loads. False if nothing has been added since the last time.
  bool spread(const Code& code);

 private:
  void visit(const Instruction& instruction);
  void follow(const Instruction& instruction, Lanes result);

  // What a function's callers want of its result is kept under the function.
  DenseMap<const Value*, Lanes> wanted_;
  bool changed_ = true;
};

}  // namespace revenant::transform
