// A *measure* is the size of some numbers, its *components*: an absolute value or a square, a sum
// or the largest of those, a root or a multiple. It has no slope where they are zero, so their
// slopes are judged by a *sample*, which is a sum of them with scattered weights.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

class Measure {
 public:
  // What the value is before `iteration` begins does not matter. With `takesDots`, any dot product
  // stands for the square of its first vector.
  static std::optional<Measure> of(Value& size, const Loop* iteration, bool takesDots = false);
  // Any other size stands for itself, though it may have no slope at zero (idle_loops.hpp).
  static Measure opaque(Value& size);
  // Whether it would be one, if the calls and loads in it turned out well.
  static bool mayBe(Value& size) { return likelyDegree(size) != 0; }
  static unsigned likelyDegree(Value& size);
  // Those calls and loads. A call is left out if its body shows that it gives none.
  static SmallVector<Instruction*> unknownsOf(Value& size, const Loop* iteration);

  // 2 if it grows as the square of its components.
  [[nodiscard]] unsigned degree() const { return parts_.lookup(size_).degree; }
  [[nodiscard]] bool isOpaque() const { return is_contained(components(), size_); }
  [[nodiscard]] SmallVector<Value*> components() const;
  [[nodiscard]] SmallVector<Instruction*> steps() const;

  // A size like this one, as a constant in the units of the components.
  Value* emitLinear(IRBuilderBase& builder, Value* size) const;
  // About as large as that. The last of it is computed at `place`.
  // `around` is the loop that it is taken anew in, if any.
  Value* emitSample(IRBuilderBase& place, const LoopInfo& loops, const Loop* around) const;

 private:
  struct Part {
    // 0 for a constant.
    unsigned degree = 0;
    SmallVector<Value*, 2> measures{}, components{};
    Value* factor = nullptr;
    bool multipliesMeasures = false;
  };
  class Reader;
  class Sampler;

  Value* size_ = nullptr;
  MapVector<Value*, Part> parts_;
};

// Or a join of one, as a loop leaves.
bool isSum(const Value* number);
// It is none of the program's own results.
bool isOfSample(const PHINode& join);
// How many the loop has finished.
Value* emitPassOf(const Loop& loop);
// For a sample's term, by its ordinal from 1, and by the passes of the loops within `around`.
Value* emitSampleWeight(IRBuilderBase& builder, const LoopInfo& loops, const Loop* around,
                        std::uint32_t ordinal);
// The same number, with no slope.
Value* emitConstant(IRBuilderBase& builder, Value* number);

}  // namespace revenant::transform
