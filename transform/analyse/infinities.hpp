// A *steep* step has an infinite slope somewhere, as a root has at zero. A zero adjoint counts for
// nothing there. That is wrong if a later step is *flat* at just that point, as the square of the
// root is: their product is then not known.
//
// This finds the pairs that may meet. A sweep tells whether they have
// (runtime/task/infinities.cpp).
#pragma once

#include "analyse/number_graph.hpp"

namespace revenant::transform {

// The operands by which steps are so.
struct Infinities {
  DenseSet<const Use*> steep, flat;
  // A root that is multiplied by a smooth number. Where that is zero, so is the slope by the root.
  DenseSet<const Use*> damped;
  // What is cubed on the way to a cube root. Where that is zero, the cube's tangent is zero too,
  // and the root would take it for a constant.
  DenseSet<const Use*> cubed;
};

Infinities findInfinities(const NumberGraph& graph, bool hasOtherModules);

}  // namespace revenant::transform
