// What the analyses hand to the plan: for each function, under each pattern of active arguments,
// what is active in it.
#pragma once

#include <llvm/ADT/SmallBitVector.h>

#include <deque>

#include "analyse/exits.hpp"
#include "ir.hpp"
#include "lanes.hpp"

namespace revenant::transform {

struct Instance;

struct Fact {
  // The value's lanes that are both varied and useful.
  Lanes active;
  // For a write: the lanes, or planes, whose old derivatives it ends. For a call into the unknown:
  // the planes that may be active in what it can reach.
  Lanes overwritten;
  PlaneSet planes = 0;
  // For a copy: those of `planes` that are varied at the source.
  PlaneSet copied = 0;
  // For an unknown call: the arguments that may hold the address of something active.
  SmallBitVector exposedArguments;
  // The source says that the access is of a number, not of bits.
  bool isNumber = false;
  // A stack slot that active accesses may reach, or whose bounds a replay's log needs.
  bool isChunk = false;
  // A passive function may write it in a step, and that must show as a change.
  bool startsWithZeros = false;
  // It depends on the inputs, whether or not it is useful.
  bool isVaried = false;
  // Some operand does.
  bool isGivenVaried = false;
  // It may be one end of a code (codes.hpp): the operand that goes in, or its result comes out.
  std::optional<unsigned> encodes;
  bool decodes = false;
  // A bit for each operand by which it may be so (infinities.hpp).
  std::uint8_t steep = 0, flat = 0, damped = 0, cubed = 0;
  const Instance* callee = nullptr;
};

using Facts = DenseMap<const Value*, Fact>;

struct Instance {
  Function* function = nullptr;
  Facts facts;
  Lanes activeResult;
  bool mayBeCaught = false;
  // Other modules call it, so its interface depends on its type alone.
  bool exported = false;
  // A replay may run it; a parallel loop's worker may.
  bool isStepCode = false;
  bool isBlockCode = false;
  // If not, the plain copy serves.
  bool needsTwin = false;
  // If not, its twin only reports births and deaths.
  bool hasDerivatives = false;
};

enum class TwinKind : std::uint8_t { Forward, Tangent, Advance };

struct Analysis {
  std::deque<Instance> instances;
  DenseMap<const Function*, const Instance*> roots;
  // Some active number may lie across cells, so bits must move through the runtime.
  bool mayMisalign = false;
  bool usesFloats = false;
  // Then accesses from one pointer cannot share a lookup.
  bool indexesLeaveBlocks = false;
};

// The derivatives that cross a call, in the order of their places in the buffer that carries them.
struct Interface {
  static constexpr int kResult = -1;
  struct Slot {
    int position;
    Lane lane;
  };

  SmallVector<Slot> slots;
};

Interface interfaceOf(const Instance& instance);

// Across modules: every lane that the type could carry, but for pointer arguments.
Lanes exportedLanes(FunctionType* type, int position, const DataLayout& layout);
Interface exportedInterface(FunctionType* type, const DataLayout& layout);

}  // namespace revenant::transform
