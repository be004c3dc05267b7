#include "analyse/memory_activity.hpp"

namespace revenant::transform {

namespace {

PlaneSet capacityOf(const Instruction* site) {
  const auto* slot = dyn_cast_or_null<AllocaInst>(site);
  const std::optional<TypeSize> bytes =
      slot != nullptr ? slot->getAllocationSize(slot->getDataLayout()) : std::nullopt;
  return bytes ? cellsIn(std::min<std::uint64_t>(*bytes, kMostLaneBytes)).planes() : kAllPlanes;
}

}  // namespace

MemoryActivity::MemoryActivity(const PointsTo& pointsTo, bool hasPieces)
    : pointsTo_(pointsTo), states_(pointsTo.objectCount()) {
  for (Object object = 0; object < pointsTo.objectCount(); ++object) {
    // Only an escaped slot is confused with others; its own facts are exact, pieces included.
    const bool isLimited = !hasPieces && pointsTo.escaped(object);
    capacity_.push_back(isLimited ? capacityOf(pointsTo.site(object)) : kAllPlanes);
  }
  capacity_[kConstants] = 0;
}

MemoryActivity::State MemoryActivity::of(Object object) const {
  const State& state = states_[pointsTo_.representative(object)];
  const PlaneSet fits = capacity_[object];
  return {state.varied & fits, state.variedAsBits & fits, state.variedAsWords & fits,
          state.useful & fits};
}

MemoryActivity::State MemoryActivity::at(const Value* pointer) const {
  State all;
  for (const Object object : pointsTo_.of(pointer)) all = all | of(object);
  return all;
}

PlaneSet MemoryActivity::variedFor(const Value* pointer, const AccessKind& kind) const {
  const State state = at(pointer);
  return (state.varied & ~kind.wordPlanes) | (state.variedAsBits & ~kind.narrowPlanes) |
         state.variedAsWords;
}

bool MemoryActivity::addTo(Object object, State more) {
  State& state = states_[pointsTo_.representative(object)];
  const State before = std::exchange(state, state | more);
  return state != before;
}

bool MemoryActivity::add(const Value* pointer, State more) {
  if (more == State{}) return false;
  bool changed = false;
  for (const Object object : pointsTo_.of(pointer)) changed |= addTo(object, more);
  return changed;
}

}  // namespace revenant::transform
