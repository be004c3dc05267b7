// What a load or store may carry, judged from its type in the source.
//
// An access through a char, a union, a plain 64-bit integer or no known type may carry any number.
// One to a pointer or an integer field is a "word": it meets a number's bits only where another
// word or a retyping copy (prepare/retyping.hpp) put them or, if it is an integer that could hold
// the whole number, where any bits were put. That keeps a node's links and counters passive beside
// its active fields. In a program that never changes a number's type, a word meets none at all.
#pragma once

#include "ir.hpp"
#include "lanes.hpp"

namespace revenant::transform {

struct AccessKind {
  Lanes lanes;
  // The source says it is a number, so it has no other lanes than these.
  bool isNumber = false;
  PlaneSet wordPlanes = 0;
  bool mayBePointer = true;
  // Those of `wordPlanes` in which it meets only what other words stored.
  PlaneSet narrowPlanes = 0;
};

// Where the program computes with no float, an int is not suspected of holding one. Where
// bytes may cross planes, a number that is only copied may be a part of another kind.
AccessKind kindOf(const Instruction& loadOrStore, bool floatsUsed, bool mayCrossPlanes);

// The access may be one end of a copy of its bytes, since no arithmetic makes or uses them all.
bool mayOnlyCopy(const Instruction& loadOrStore);

}  // namespace revenant::transform
