// How models read an Eigen::Matrix, and give its numbers new slopes.
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>

#include "bitcode/eigen_layout.hpp"
#include "bitcode/operands.hpp"
#include "bitcode/slope_matrices.hpp"
#include "revenant/detail/replay_abi.hpp"

namespace revenant::detail::slopes {

// Plain code is about to write there, which checkpoints and derivatives must both know.
INLINED void lend(void* first, Index bytes) {
  revenant_call_touches(first, bytes, true);
  revenant_mark_overwritten(first, bytes);
}

class EigenMatrix {
 public:
  // With the sizes that the object holds.
  INLINED EigenMatrix(const EigenLayout& layout, void* object) : EigenMatrix(layout, object, 0, 0) {
    const Index held = isInline() ? layout.mostRows * layout.mostColumns * entryBytes() : 8;
    const Index* size = static_cast<const Index*>(object) + (held + 7) / 8;
    rows_ = layout.rows == EigenLayout::kDynamic ? *size++ : layout.rows;
    columns_ = layout.columns == EigenLayout::kDynamic ? *size : layout.columns;
  }

  INLINED EigenMatrix(const EigenLayout& layout, void* object, Index rows, Index columns)
      : layout_(layout),
        first_(isInline() ? object : *static_cast<void**>(object)),
        rows_(rows),
        columns_(columns) {}

  [[nodiscard]] INLINED Index rows() const { return rows_; }
  [[nodiscard]] INLINED Index columns() const { return columns_; }

  [[nodiscard]] INLINED double rounding() const {
    return layout_.realBytes == sizeof(float) ? FLT_EPSILON : DBL_EPSILON;
  }

  template <class Number>
  [[nodiscard]] INLINED Number at(Index i, Index j) const {
    if constexpr (kIsComplex<Number>) {
      return {part(i, j, 0), layout_.parts == 2 ? part(i, j, 1) : 0};
    } else {
      return part(i, j, 0);
    }
  }

  template <class Number>
  [[nodiscard]] INLINED Dense<Number> carriers() const {
    return tabulate(rows_, columns_,
                    [&](Index i, Index j) INLINED_LAMBDA { return at<Number>(i, j); });
  }

  // Of its first columns.
  template <class Number>
  [[nodiscard]] INLINED Dense<Number> constants(Index columns) const {
    return tabulate(rows_, columns,
                    [&](Index i, Index j) INLINED_LAMBDA { return constant(at<Number>(i, j)); });
  }

  INLINED void clearSlopes() const { revenant_mark_overwritten(first_, bytes()); }
  INLINED void lendToPlainCode() const { lend(first_, bytes()); }

  INLINED void addSlope(Index i, Index j, double carrier, Index k = 0) const {
    // Only minus zero leaves every value as it is.
    const double zero = revenant_mark_linear(-0.0, 1, carrier, 0, 0);
    const Index index = indexOf(i, j) + k;
    if (layout_.realBytes == sizeof(float)) {
      static_cast<float*>(first_)[index] += static_cast<float>(zero);
    } else if (layout_.realBytes == sizeof(double)) {
      static_cast<double*>(first_)[index] += zero;
    } else {
      static_cast<long double*>(first_)[index] += zero;
    }
  }
  INLINED void addSlope(Index i, Index j, Complex carrier) const {
    addSlope(i, j, carrier.real);
    addSlope(i, j, carrier.imaginary, 1);
  }

  template <class Number>
  INLINED void setSlopes(const Dense<Number>& carriers) const {
    clearSlopes();
    for (Index j = 0; j < carriers.columns(); ++j) {
      for (Index i = 0; i < rows_; ++i) addSlope(i, j, carriers(i, j));
    }
  }

 private:
  [[nodiscard]] INLINED bool isInline() const {
    return layout_.mostRows != EigenLayout::kDynamic &&
           layout_.mostColumns != EigenLayout::kDynamic;
  }
  [[nodiscard]] INLINED Index entryBytes() const { return layout_.realBytes * layout_.parts; }
  [[nodiscard]] INLINED Index bytes() const { return rows_ * columns_ * entryBytes(); }
  [[nodiscard]] INLINED Index indexOf(Index i, Index j) const {
    return layout_.parts * (layout_.byRows != 0 ? i * columns_ + j : i + j * rows_);
  }

  [[nodiscard]] INLINED double part(Index i, Index j, Index k) const {
    const Index index = indexOf(i, j) + k;
    if (layout_.realBytes == sizeof(float)) return static_cast<const float*>(first_)[index];
    if (layout_.realBytes == sizeof(double)) return static_cast<const double*>(first_)[index];
    return static_cast<double>(static_cast<const long double*>(first_)[index]);
  }

  EigenLayout layout_;
  void* first_;
  Index rows_, columns_;
};

INLINED void markRepeated(double carrier, bool isDropped) {
  revenant_mark_repeated(carrier, isDropped);
}
INLINED void markRepeated(Complex carrier, bool isDropped) {
  markRepeated(carrier.real, isDropped);
  markRepeated(carrier.imaginary, isDropped);
}

// Vectors turn by a slope over the gap between two values. A gap is *closed* if that would keep
// under a third of the digits, and then the slope must be zero. It is not enough that the vectors
// have no adjoints: in V log(D) V* at the identity they have none, and yet they count.
struct Gaps {
  double least;
  bool isRefusing = true;

  INLINED static Gaps among(double largest, double rounding) {
    return {largest * __builtin_pow(rounding, 2.0 / 3)};
  }

  template <class Number, class Gap>
  [[nodiscard]] INLINED Number divide(Number carrier, Gap gap) const {
    const bool isClosed = sizeOf(gap) <= least;
    markRepeated(carrier, isClosed && isRefusing);
    return carrier * (isClosed ? Gap{} : inverseOf(gap));
  }
};

// Keeps the slopes of an iteration's choices from spoiling the others
// (runtime/rules/choice_rule.cpp).
template <class Number>
INLINED void steadyChoices(const Dense<Number>& choices, const Dense<Number>& some,
                           const Dense<Number>& others, double rounding) {
  std::array<revenant_operand, 2 * kChoiceRulePairs> operands;
  const auto inPlace = [&](std::size_t pair, const Dense<Number>& a) INLINED_LAMBDA {
    const Index count = a.rows() * a.columns() * (kIsComplex<Number> ? 2 : 1);
    operands[2 * pair] = read(reinterpret_cast<const double*>(&a(0, 0)), count, 0);
    operands[2 * pair + 1] = operands[2 * pair];
    operands[2 * pair + 1].flags ^= kRead | kWritten;
  };
  inPlace(0, choices);
  inPlace(1, some);
  inPlace(2, others);
  RuleCall call{&revenant_choice_rule, operands.data(), operands.size(), &rounding,
                sizeof rounding};
  revenant_operate(&revenant_rule_operation, &call);
}

}  // namespace revenant::detail::slopes
