// What the program declares about its functions: REVENANT_PASSIVE, REVENANT_RULE and
// REVENANT_REPLACE. A rule becomes a replacement, which is then differentiated like other code.
#pragma once

#include "ir.hpp"
#include "prepare/workspace.hpp"

namespace revenant::transform {

// On the call of a REVENANT_RULE's rule, unless its function is declared passive too.
inline constexpr StringLiteral kRuleAttribute = "revenant-rule";

DenseSet<const Function*> findPassiveFunctions(Module& program);

class UserRules {
 public:
  explicit UserRules(Workspace& workspace);

  [[nodiscard]] bool isPassive(const Function& original) const {
    return passive_.contains(&original);
  }
  // Its own body is not what is differentiated.
  [[nodiscard]] bool speaksFor(const Function& original) const {
    return isPassive(original) || replacements_.contains(&original);
  }
  // Points the call at what stands in for `original`, if anything does, and returns its callee.
  Function& redirect(CallBase& call, Function& original);

 private:
  struct Replacement {
    Function* function;
    std::string position;
  };

  void declare(const GlobalVariable& pair, bool givesPartials);

  Workspace& workspace_;
  DenseSet<const Function*> passive_;
  DenseMap<const Function*, Replacement> replacements_;
};

}  // namespace revenant::transform
