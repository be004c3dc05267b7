// The registers of a window (plan/windows.hpp), in a reverse twin.
#pragma once

#include "emit/derivative_code.hpp"

namespace revenant::transform {

class WindowSums {
 public:
  WindowSums(const Window& window, Function& reverse);

  void add(DerivativeBuilder& builder, unsigned delay, Value* amount);
  // The cell that the leader reads in this iteration.
  void aim(DerivativeBuilder& builder, Value* cell) { builder.CreateStore(cell, cell_); }
  // At the end of each iteration's reverse: the leader's cell is complete.
  void advance(DerivativeBuilder& builder, const AAMDNodes& aliasing);
  // When the first iteration has been undone: the cells before the leader's first are complete.
  void drain(DerivativeBuilder& builder, const AAMDNodes& aliasing);

 private:
  Value* take(DerivativeBuilder& builder, unsigned delay);
  void addToCell(DerivativeBuilder& builder, Value* cell, Value* amount, const AAMDNodes& aliasing);

  std::int64_t stride_;
  Type* type_;
  AllocaInst* cell_;
  // By the number of iterations until the leader comes to their cell. All zero outside the loop.
  SmallVector<AllocaInst*> sums_;
};

}  // namespace revenant::transform
