// Loop nests that get a second, faster version, for when a run-time check finds that the arrays
// they write overlap none of the others. In that version the arrays that are only read are saved
// once and re-read, so a matrix product pushes nothing for a multiply, and adjoints stay in
// registers.
#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace revenant::transform {

class Nests {
 public:
  void version(Twin& twin, Diagnostics& diagnostics);
  [[nodiscard]] AAMDNodes scopesOf(const Instruction& access) const {
    return scopes_.lookup(&access);
  }

  // The loads of each array that a window could serve.
  [[nodiscard]] ArrayRef<SmallVector<Instruction*>> stencils() const { return stencils_; }

  // Adds a saved range for each array that could be re-read.
  void offerRereads(Twin& twin, Plan& plan);
  // Takes away those that the plan did not use, and makes the check cover the rest.
  void keepRereads(const DenseSet<const Value*>& loads);

 private:
  class Versioner;

  struct Saved {
    Value* base;
    Value* firstOffset;
    Value* bytes;
    // The range can be read, and is not much longer than what the nest reads of it.
    Value* isWorthwhile;
    SmallVector<Instruction*> loads;
    BranchInst* check = nullptr;
    Instruction* call = nullptr;
  };

  std::vector<Saved> saved_;
  std::vector<SmallVector<Instruction*>> stencils_;
  DenseMap<const Instruction*, AAMDNodes> scopes_;
};

}  // namespace revenant::transform
