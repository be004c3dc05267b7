// Follows integers to the tests that find them as keys (keys.hpp).
#pragma once

#include "prepare/integer_uses.hpp"
#include "prepare/places.hpp"

namespace revenant::transform {

// The functions must keep their blocks while it is in use.
class KeyUses {
 public:
  explicit KeyUses(ArrayRef<Function*> copies) : copies_(copies) {}

  // `passes` says which arithmetic to follow.
  SetVector<ICmpInst*> findTests(Integers integers, function_ref<bool(Instruction&)> passes);
  // Leaves out those that go on to compare numbers.
  SetVector<ICmpInst*> findTestsOfHashes(Integers hashes);

  // False for one that only chooses between numbers' bits, and goes on with either.
  bool reachesNumber(ICmpInst& test);

 private:
  const DominatorTree& dominatorsOf(Instruction& step);
  bool findsKey(ICmpInst& test);
  bool goesOnToCompareNumbers(ICmpInst& test);
  void addLoads(StoreInst& store, Integers& loads);

  ArrayRef<Function*> copies_;
  DenseMap<Function*, DominatorTree> dominators_;
  std::optional<DenseMap<PlaceName, SmallVector<LoadInst*>>> namedLoads_;
};

}  // namespace revenant::transform
