#include "emit/windows.hpp"

namespace revenant::transform {

WindowSums::WindowSums(const Window& window, Function& reverse)
    : stride_(window.stride),
      type_(window.leader->getType()),
      cell_(newSlot(reverse, PointerType::getUnqual(reverse.getContext()))) {
  for (unsigned delay = 0; delay <= window.longestDelay; ++delay) {
    AllocaInst* sum = sums_.emplace_back(newSlot(reverse, type_));
    IRBuilder<>(sum->getNextNode()).CreateStore(Constant::getNullValue(type_), sum);
  }
}

void WindowSums::add(DerivativeBuilder& builder, unsigned delay, Value* amount) {
  builder.CreateStore(builder.sum(builder.CreateLoad(type_, sums_[delay]), amount), sums_[delay]);
}

void WindowSums::advance(DerivativeBuilder& builder, const AAMDNodes& aliasing) {
  Value* complete = take(builder, 0);
  for (unsigned delay = 1; delay < sums_.size(); ++delay)
    builder.CreateStore(take(builder, delay), sums_[delay - 1]);
  addToCell(builder, builder.CreateLoad(builder.getPtrTy(), cell_), complete, aliasing);
}

void WindowSums::drain(DerivativeBuilder& builder, const AAMDNodes& aliasing) {
  Value* first = builder.CreateLoad(builder.getPtrTy(), cell_);
  for (unsigned delay = 0; delay + 1 < sums_.size(); ++delay) {
    Value* amount = take(builder, delay);
    // A cell that no load has read may be missing, or another thread's.
    Value* offset =
        builder.CreateSelect(builder.CreateFCmpUNE(amount, Constant::getNullValue(type_)),
                             builder.getInt64(-stride_ * (delay + 1)), builder.getInt64(0));
    addToCell(builder, builder.CreatePtrAdd(first, offset), amount, aliasing);
  }
}

Value* WindowSums::take(DerivativeBuilder& builder, unsigned delay) {
  Value* sum = builder.CreateLoad(type_, sums_[delay]);
  builder.CreateStore(Constant::getNullValue(type_), sums_[delay]);
  return sum;
}

void WindowSums::addToCell(DerivativeBuilder& builder, Value* cell, Value* amount,
                           const AAMDNodes& aliasing) {
  LoadInst* before = builder.CreateLoad(type_, cell);
  before->setAAMetadata(aliasing);
  builder.CreateStore(builder.sum(before, amount), cell)->setAAMetadata(aliasing);
}

}  // namespace revenant::transform
