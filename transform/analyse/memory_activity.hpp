// Which planes of each object are varied, and which are useful.
#pragma once

#include <vector>

#include "analyse/access_kinds.hpp"
#include "analyse/points_to.hpp"

namespace revenant::transform {

class MemoryActivity {
 public:
  struct State {
    PlaneSet varied = 0;
    // Of those, the planes that were stored as bits of no known type, or by a word.
    PlaneSet variedAsBits = 0;
    PlaneSet variedAsWords = 0;
    PlaneSet useful = 0;

    bool operator==(const State&) const = default;
    State operator|(const State& other) const {
      return {varied | other.varied, variedAsBits | other.variedAsBits,
              variedAsWords | other.variedAsWords, useful | other.useful};
    }
  };

  // With `hasPieces`, the program may take numbers apart.
  MemoryActivity(const PointsTo& pointsTo, bool hasPieces);

  // The union over all that the pointer may point into.
  [[nodiscard]] State at(const Value* pointer) const;
  [[nodiscard]] PlaneSet variedFor(const Value* pointer, const AccessKind& kind) const;
  [[nodiscard]] const State& outside() const { return states_[kOutside]; }
  [[nodiscard]] State of(Object object) const;

  // Each is true if it added anything.
  bool add(const Value* pointer, State more);
  bool addToOutside(State more) { return addTo(kOutside, more); }

 private:
  bool addTo(Object object, State more);

  const PointsTo& pointsTo_;
  std::vector<State> states_;
  // A four-byte slot holds no whole double, whatever it may be confused with.
  std::vector<PlaneSet> capacity_;
};

}  // namespace revenant::transform
