// The fields of structs that each function's address may be stored in. C code keeps its tables of
// operations there, and by their types alone nearly any function might be any of them.
//
// It reads code that has not been simplified. What it misses is called as code without twins is.
#pragma once

#include <optional>

#include "prepare/pointee_types.hpp"

namespace revenant::transform {

class FunctionFields {
 public:
  explicit FunctionFields(Module& program);

  // False only if the callee is read from a field, and the function goes only to other places.
  [[nodiscard]] bool mayBeCalledBy(const Function& function, const CallBase& call) const;

 private:
  using Field = PointeeTypes::Field;
  class Follower;

  // Nothing if the field's address is ever passed on.
  [[nodiscard]] std::optional<Field> fieldAt(const Value* place) const;

  DenseMap<Field, SmallVector<const LoadInst*>> loads_;
  DenseSet<Field> passedOn_;
  DenseMap<FunctionType*, SmallVector<const Function*>> taken_;
  // Offsets, since C casts between structs that begin alike. Nothing if it may be anywhere.
  DenseMap<const Function*, std::optional<SmallDenseSet<std::uint64_t>>> offsets_;
};

}  // namespace revenant::transform
