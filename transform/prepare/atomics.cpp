#include "prepare/atomics.hpp"

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "lanes.hpp"
#include "prepare/library_marks.hpp"
#include "prepare/threads.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

bool holdsNumber(const Value* value) {
  const auto isCast = [](const Value* each) {
    const auto* cast = dyn_cast<BitCastInst>(each);
    return cast != nullptr &&
           (cast->getSrcTy()->isFloatingPointTy() || cast->getDestTy()->isFloatingPointTy());
  };
  // Simplifying loads a number as the integer that it is cast to.
  const auto* load = dyn_cast<LoadInst>(value);
  if (load != nullptr && is_contained({"double", "float"}, sourceTypeOf(*load).name)) return true;
  return value->getType()->isFloatingPointTy() || isCast(value) ||
         (isa<Instruction>(value) && any_of(value->users(), isCast));
}

// On a number's bits, that would only be a rounding.
bool onlyCounts(const Instruction& update) {
  const auto* sum = dyn_cast<AtomicRMWInst>(&update);
  return sum != nullptr &&
         is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub}, sum->getOperation()) &&
         PatternMatch::match(sum->getValOperand(), PatternMatch::m_One());
}

// What the integer is cannot be told here, and may yet be a number's bits.
void watch(Instruction& update, Value* given) {
  if (!given->getType()->isIntegerTy(32) && !given->getType()->isIntegerTy(64)) return;
  IRBuilder<> builder(&update);
  Value* bytes = builder.getInt64(bytesOf(given->getType(), update.getDataLayout()));
  if (!all_of(update.users(), IsaPred<ICmpInst>) || !onlyCounts(update))
    markConsumed(builder, kAtomicUpdate, update.getOperand(0), bytes);
  if (!isa<Constant>(given)) markConsumed(builder, kAtomicUpdate, storeBits(builder, given), bytes);
}

}  // namespace

// A number that depends on the inputs belongs to one thread, so it needs no atomicity.
void lowerAtomics(Function& copy) {
  for (AtomicRMWInst* update : all<AtomicRMWInst>(copy)) {
    if (holdsNumber(update) || holdsNumber(update->getValOperand())) {
      copy.addFnAttr(kSynchronisesAttribute);
      lowerAtomicRMWInst(update);
    } else if (ordersThreads(*update)) {
      watch(*update, update->getValOperand());
    }
  }
  for (AtomicCmpXchgInst* exchange : all<AtomicCmpXchgInst>(copy)) {
    if (holdsNumber(exchange->getNewValOperand()) || any_of(exchange->users(), holdsNumber)) {
      copy.addFnAttr(kSynchronisesAttribute);
      lowerAtomicCmpXchgInst(exchange);
    } else {
      watch(*exchange, exchange->getNewValOperand());
    }
  }
}

}  // namespace revenant::transform
