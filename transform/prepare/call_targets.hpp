// Where a call through a pointer may go. A missed target costs a refusal at run time, never a
// wrong derivative, so these are only guesses.
#pragma once

#include "prepare/function_fields.hpp"

namespace revenant::transform {

class CallTargets {
 public:
  explicit CallTargets(Module& program);

  // The functions of the call's type whose addresses the program takes.
  [[nodiscard]] SmallVector<Function*> of(const CallBase& call) const;
  [[nodiscard]] SmallVector<Function*> of(FunctionType* type,
                                          std::optional<std::uint64_t> slot = {}) const;
  // Without those that are never stored in the field that it calls.
  [[nodiscard]] SmallVector<Function*> likeliestOf(const CallBase& call) const;
  // All of them, or the ones that a direct call names.
  [[nodiscard]] SmallVector<Function*> calleesOf(const CallBase& call) const;
  [[nodiscard]] bool isAddressTaken(const Function& function) const;
  // The functions that the program passes to `taker` as that argument. `parameters` has a p for
  // each of their pointers, and an i for each integer.
  void addGiven(Function& taker, unsigned argument, StringRef parameters,
                SetVector<Function*>& given) const;

 private:
  struct Uses {
    bool outsideVtables = false;
    SmallVector<std::uint64_t, 1> vtableSlots;
  };

  void noteVtable(const GlobalVariable& vtable);

  MapVector<Function*, Uses> uses_;
  FunctionFields fields_;
};

// Follows a pointer back through arguments and single-assignment slots, in unoptimised code.
// False if it may also be something other than the functions found.
bool traceFunctions(Value* pointer, SetVector<Function*>& found);

// In the program's own code: the function that a direct call names, or each of its versions.
SmallVector<Function*> namedCallees(const CallBase& call);

}  // namespace revenant::transform
