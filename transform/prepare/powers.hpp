// How fast a product vanishes with a vector, as far as its form shows.
#pragma once

#include "prepare/flags.hpp"
#include "prepare/guards.hpp"

namespace revenant::transform {

struct Power {
  // Factors of the vector's length, of its components, and of the reciprocal of its length.
  double lengths = 0, components = 0, divisions = 0;
  // If a factor is `max(length - threshold, 0)`, that difference.
  Value* opening = nullptr;

  [[nodiscard]] double order() const { return lengths + components - divisions; }
  [[nodiscard]] bool isConstant() const {
    return lengths == 0 && components == 0 && divisions == 0;
  }
  [[nodiscard]] Power operator*(const Power& other) const;
  [[nodiscard]] Power raisedTo(double exponent) const;
};

class Powers {
 public:
  Powers(const Guard& guard, const DominatorTree& dominators, const LoopInfo& loops);

  Power of(Value* number);
  // That of the first two operands.
  Power ofProduct(const Instruction& step) {
    return of(step.getOperand(0)) * of(step.getOperand(1));
  }
  [[nodiscard]] bool isOfVector() const;
  // A select or a phi that the guard's test decides.
  [[nodiscard]] bool isJoin(Instruction& step) const;
  // Of that test. None for a floor.
  [[nodiscard]] const Consequences& consequences() const { return consequences_; }

 private:
  Power find(Instruction& step);
  Power ofFunction(Instruction& call);
  [[nodiscard]] Power ofSum(ArrayRef<Power> terms) const;
  [[nodiscard]] bool isComponent(Value* number) const;
  [[nodiscard]] bool isOfSameVector(const Measure& measure) const;

  const Guard& guard_;
  SmallVector<Value*> components_;
  const DominatorTree& dominators_;
  const LoopInfo& loops_;
  Consequences consequences_;
  DenseMap<const Value*, Power> known_;
  unsigned depth_ = 0;
};

// It is zero at zero, and has a slope there.
bool isLinearAtZero(const Value& call);

}  // namespace revenant::transform
