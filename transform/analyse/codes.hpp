// A number's bits can pass through a table or through branches, as in hex or base64, where no lane
// follows them. So the two ends are joined directly. Once a run has encoded active bits, whatever
// it decodes is poisoned; and once a decoded integer has an adjoint, so is whatever was encoded.
#pragma once

#include "prepare/prepare.hpp"

namespace revenant::transform {

class Codes {
 public:
  explicit Codes(const Prepared& prepared);

  // The operand whose bits it picks apart or looks up, if they may be a number's; else null.
  [[nodiscard]] const Use* encodedBy(const Instruction& instruction) const {
    return encoded_.lookup(&instruction);
  }
  // It makes what may become a number's bits, other than by moving bytes.
  [[nodiscard]] bool decodes(const Instruction& instruction) const {
    return decoders_.contains(&instruction);
  }
  // The runtime finds these ends: they are the integers that scanf reads by a format in a variable.
  [[nodiscard]] bool hasUnseenDecoders() const { return hasUnseenDecoders_; }

 private:
  void findDecoders(SetVector<const Value*>& bits);

  DenseMap<const Instruction*, const Use*> encoded_;
  DenseSet<const Instruction*> decoders_;
  bool hasUnseenDecoders_ = false;
};

}  // namespace revenant::transform
