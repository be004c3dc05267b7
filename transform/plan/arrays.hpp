// The arrays that a loop nest touches: its accesses, grouped by base pointer.
#pragma once

#include <optional>

#include "plan/twin.hpp"

namespace revenant::transform {

struct Array {
  Value* base = nullptr;
  SmallVector<Instruction*> accesses;
  bool isWritten = false;
  bool isActive = false;
  // The reverse sweep may well need what is read here, and could read it again from a saved range.
  bool isWorthRereading = false;
  // It is only read, and its adjoints could go through a window.
  bool isStencil = false;
};

// Nothing unless the nest is quiet, and every store and active load has a base that it does not
// change.
std::optional<SmallVector<Array>> arraysOf(const Loop& nest, const Twin& twin,
                                           LoopAnalyses& analyses);

// Where an array's accesses lie, as byte offsets from its base that are known before the nest.
struct Span {
  const SCEV* first;
  const SCEV* end;
  // Both ends are really accessed, so all between is there to be read.
  bool isExact;
};
std::optional<Span> spanOf(const Array& array, const Loop& nest, LoopAnalyses& analyses);

// About how often the nest runs `access`.
const SCEV* estimateRuns(const Instruction& access, const Loop& nest, LoopAnalyses& analyses);

}  // namespace revenant::transform
