// Which stores and calls put a measure in a place (stored_measures.hpp). Each function is read
// once, so the answers hold only until some function is changed.
#pragma once

#include <map>
#include <optional>

#include "prepare/places.hpp"

namespace revenant::transform {

class MeasureWriters {
 public:
  // A call that stores a measure where the load reads.
  CallBase* writerOf(LoadInst& load);
  // It may come from another place, as a thread's share does.
  bool storesMeasure(Function& function, Place place, Type* type, unsigned depth = kDeepest);

  SmallVector<StoreInst*> storesTo(Function& function, Place place, Type* type);
  // Those of MPI's that reduce into the place, from another.
  ArrayRef<CallBase*> reductionsInto(Function& function, Place place);

 private:
  static constexpr unsigned kDeepest = 2;

  struct Given {
    CallBase* call;
    Place inCallee;
  };
  struct Index {
    std::map<Place, SmallVector<StoreInst*, 1>> stores;
    std::map<Place, SmallVector<CallBase*, 1>> reductions;
    SmallVector<CallBase*> calls;
    // With the offset of the argument from its base, and by the arrays that it may point into.
    DenseMap<const Value*, SmallVector<Given, 1>> byBase;
    std::map<Place, SmallVector<Given, 1>> byArray;
  };
  using Question = std::tuple<Function*, Place, Type*, unsigned>;

  Index& indexOf(Function& function);
  CallBase* writerIn(Function& function, Place place, Type* type, unsigned depth);

  std::map<Function*, Index> indices_;
  std::map<Question, bool> stores_;
  std::map<Question, CallBase*> writers_;
};

}  // namespace revenant::transform
