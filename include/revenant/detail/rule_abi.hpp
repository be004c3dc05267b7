// What the models of rules and marks, and the runtime, must agree on. Not for users.
#pragma once

#include <cstddef>

#include "revenant/detail/operation.hpp"
#include "revenant/rules.h"

namespace revenant::detail {

using OperandFlags = decltype(revenant_operand::flags);

inline constexpr OperandFlags kRead = 1;
inline constexpr OperandFlags kWritten = 2;
inline constexpr OperandFlags kActive = 4;
inline constexpr OperandFlags kSaved = 8;    // The adjoint needs its values.
inline constexpr OperandFlags kNarrow = 16;  // Floats, or integers of that size.
// The rule only adds to its adjoints, and skips them if it is passive, so it needs no work space.
inline constexpr OperandFlags kAccumulated = 32;

template <class Number>
revenant_operand operand(const Number* first, std::size_t count, OperandFlags flags) {
  return {first, count, 1, 0, flags | (sizeof(Number) == sizeof(float) ? kNarrow : 0)};
}

inline revenant_operand unsaved(revenant_operand array) {
  array.flags &= ~kSaved;
  return array;
}

// The arguments of revenant_rule_operation.
struct RuleCall {
  const revenant_array_rule* rule;
  const revenant_operand* operands;
  std::size_t count;
  const void* data;
  std::size_t dataBytes;
};

// Those of revenant_named_operation: an input if its numbers count as written, else an output.
struct NamedCall {
  const char* name;
  revenant_operand numbers;
};

// C += alpha op(A) op(B), by columns with no gaps, where op(A) is m by k and op(B) is k by n.
struct ProductShape {
  bool transposesA, transposesB;
  int m, n, k;
};
using AddProduct = void (*)(const ProductShape& shape, double alpha, const double* a,
                            const double* b, double* c);

// The data of a rule for BLAS or LAPACK.
struct LibraryCall {
  // Makes the user's own call, on the user's own arrays.
  void (*call)(const void* closure);
  const void* closure;
  ProductShape shape;
  // The library's, or null for loops that suit vectors.
  AddProduct addProduct;
  // Null unless the library is bound to reject the arguments.
  const char* rejected;
};

// The operands of each rule, in order.
struct ProductOperands {
  enum : unsigned char { Alpha, A, B, Beta, OldC, C };
};
struct NormOperands {
  enum : unsigned char { X, Norm };
};
struct SolveOperands {
  enum : unsigned char { A, B, Factors, X, Pivots, Info };
};
inline constexpr std::size_t kChoiceRulePairs = 3;

extern "C" {
#pragma GCC visibility push(default)
extern const Operation revenant_rule_operation;
extern const Operation revenant_named_operation;
extern const revenant_array_rule revenant_product_rule;
extern const revenant_array_rule revenant_norm_rule;
extern const revenant_array_rule revenant_solve_rule;
extern const revenant_array_rule revenant_choice_rule;
#pragma GCC visibility pop
}

}  // namespace revenant::detail
