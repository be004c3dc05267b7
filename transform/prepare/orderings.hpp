// How an ordering takes a tie, with the margin that it may have: `x > edge - 1e-12`.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Whether it decides more than a kink's side.
bool isDecisiveOrdering(const FCmpInst& comparison);
// 1 if it takes a tie as it does a larger first operand, and otherwise -1.
int sideOfTie(const FCmpInst& ordering);

// How far a bound lies from its centre. A tolerance that is not a constant is taken to be positive.
struct Offset {
  int sign = 0;
  Value* tolerance = nullptr;
};

// Nothing unless it is a tolerance.
std::optional<Offset> constantOffset(Type* type, double offset);
inline double valueOf(const Value* constant) {
  return cast<ConstantFP>(constant)->getValue().convertToDouble();
}

// An ordering, read as one of `a` with `b` plus an offset.
struct Edge {
  FCmpInst* comparison;
  Value *a, *b;
  Offset offset;

  [[nodiscard]] bool holdsBelow() const {
    return (comparison->getPredicate() & FCmpInst::FCMP_OLT) != 0;
  }
  // That of a tie of `a` with `b`.
  [[nodiscard]] int side() const {
    return offset.sign != 0 ? -offset.sign : sideOfTie(*comparison);
  }
  // With no offset, the band lies towards the other edge, or is the tie itself.
  [[nodiscard]] bool holdsInside(int signOfOther) const {
    if (offset.sign != 0) return holdsBelow() == (offset.sign > 0);
    return holdsBelow() == ((signOfOther != 0 ? signOfOther : sideOfTie(*comparison)) < 0);
  }
};

// The ways to read it. The first has no offset.
SmallVector<Edge> edgesOf(FCmpInst& comparison);
// With a constant tolerance for its offset, or else none.
Edge edgeWithoutMargin(FCmpInst& comparison);

}  // namespace revenant::transform
