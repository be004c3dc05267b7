// The global integers whose every store is known, such as a grid's size. Other globals share the
// facts of the caller's memory, and then any of them may seem to hold a number's bits.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

class IntegerGlobals {
 public:
  IntegerGlobals(const Module& program, bool hasOtherModules);

  // Whether it reads one that no varied value is stored in so far.
  [[nodiscard]] bool isPassive(const LoadInst& load) const;
  // True if that is news.
  bool noteVaried(const StoreInst& store);

 private:
  void add(const GlobalVariable& variable);

  DenseSet<const Value*> passive_;
  DenseMap<const StoreInst*, SmallVector<const Value*, 1>> written_;
};

}  // namespace revenant::transform
