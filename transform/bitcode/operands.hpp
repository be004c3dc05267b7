// How models tell the analyses about the arrays that they hand to a rule. All of this is inlined,
// so that one caller's active array does not make another's active.
#pragma once

#include "bitcode/marks.hpp"
#include "revenant/detail/abi.hpp"
#include "revenant/detail/rule_abi.hpp"

namespace revenant::detail {

template <class Number>
inline constexpr std::uint32_t kPlanesOf =
    setOf(sizeof(Number) == sizeof(float) ? Plane::Floats : Plane::Doubles);

template <class Number>
[[gnu::always_inline]] revenant_operand read(const Number* first, std::size_t count,
                                             OperandFlags more) {
  const bool isActive = revenant_mark_read(first, kPlanesOf<Number>);
  return operand(first, count, kRead | (isActive ? kActive : 0) | more);
}

template <class Number>
[[gnu::always_inline]] revenant_operand written(const Number* first, std::size_t count,
                                                OperandFlags more) {
  revenant_mark_active(first, kPlanesOf<Number>);
  return operand(first, count, kWritten | kActive | more);
}

}  // namespace revenant::detail
