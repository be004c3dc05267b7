#include "prepare/measure_writers.hpp"

#include "prepare/measures.hpp"
#include "prepare/recursions.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

MeasureWriters::Index& MeasureWriters::indexOf(Function& function) {
  const auto [entry, isNew] = indices_.try_emplace(&function);
  Index& index = entry->second;
  if (!isNew) return index;
  for (StoreInst* store : all<StoreInst>(function)) {
    for (const Place& place : placesOf(*store)) index.stores[place].push_back(store);
  }
  for (CallBase* call : all<CallBase>(function)) {
    if (calleeName(call) == "MPI_Allreduce" && !isa<ConstantExpr>(call->getArgOperand(0)))
      index.reductions[placeOf(call->getArgOperand(1), *call)].push_back(call);
    if (effectOf(*call).kind != Effect::Body || isUnrolled(*call)) continue;
    index.calls.push_back(call);
    for (auto [argument, parameter] : zip(call->args(), call->getCalledFunction()->args())) {
      if (!argument->getType()->isPointerTy()) continue;
      const Place given = placeOf(argument, *call);
      index.byBase[given.base].push_back({call, {&parameter, given.offset}});
      for (const Place& array : arraysOf(argument, *call))
        index.byArray[array].push_back({call, {&parameter, 0, Place::Kind::Array}});
    }
  }
  return index;
}

SmallVector<StoreInst*> MeasureWriters::storesTo(Function& function, Place place, Type* type) {
  return to_vector(make_filter_range(indexOf(function).stores[place], [&](StoreInst* each) {
    return getLoadStoreType(each) == type;
  }));
}

ArrayRef<CallBase*> MeasureWriters::reductionsInto(Function& function, Place place) {
  return indexOf(function).reductions[place];
}

bool MeasureWriters::storesMeasure(Function& function, Place place, Type* type, unsigned depth) {
  const auto [known, isNew] = stores_.try_emplace({&function, place, type, depth});
  if (!isNew) return known->second;
  const auto comesFrom = [&](const Value* pointer, const Instruction& at) {
    return depth > 0 && pointer != nullptr &&
           storesMeasure(function, placeOf(pointer, at), type, depth - 1);
  };
  const auto isMeasure = [&](StoreInst* store) {
    Value& number = *store->getValueOperand();
    return Measure::mayBe(number) ||
           any_of(Measure::unknownsOf(number, nullptr), [&](Instruction* each) {
             return comesFrom(getLoadStorePointerOperand(each), *each);
           });
  };
  return known->second = any_of(storesTo(function, place, type), isMeasure) ||
                         any_of(reductionsInto(function, place), [&](CallBase* call) {
                           return comesFrom(call->getArgOperand(0), *call);
                         });
}

CallBase* MeasureWriters::writerIn(Function& function, Place place, Type* type, unsigned depth) {
  if (depth == 0) return nullptr;
  const auto [known, isNew] = writers_.try_emplace({&function, place, type, depth});
  if (!isNew) return known->second;
  Index& index = indexOf(function);
  SmallVector<Given> candidates;
  if (isa<GlobalValue>(place.base)) {
    for (CallBase* call : index.calls) candidates.push_back({call, place});
  }
  for (const auto& [call, given] : index.byBase[place.base]) {
    const std::int64_t offset = place.kind == Place::Kind::Array ? 0 : place.offset - given.offset;
    candidates.push_back({call, {given.base, offset, place.kind}});
  }
  append_range(candidates, index.byArray[place]);
  for (const auto& [call, inCallee] : candidates) {
    Function& callee = *call->getCalledFunction();
    if (storesMeasure(callee, inCallee, type) ||
        writerIn(callee, inCallee, type, depth - 1) != nullptr)
      return known->second = call;
  }
  return nullptr;
}

CallBase* MeasureWriters::writerOf(LoadInst& load) {
  for (const Place& place : placesOf(load)) {
    if (CallBase* found = writerIn(*load.getFunction(), place, load.getType(), kDeepest))
      return found;
  }
  return nullptr;
}

}  // namespace revenant::transform
