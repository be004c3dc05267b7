// Differentiating a linear solve by solving the transposed system, whatever the solver does.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

#include "revenant/detail/linear_system.h"
#include "revenant/detail/rule_abi.hpp"
#include "revenant/error.hpp"
#include "revenant/rules.h"

namespace revenant {

namespace detail {

// A function or a lambda with no captures. The reverse sweep calls it when any that it had are
// gone.
template <class Matrix, class Vector>
struct Solver {
  using Type = Vector (*)(const Matrix& a, const Vector& b);
};

template <class Vector>
void requireLength(const Vector& v, std::size_t length, const char* source) {
  if (static_cast<std::size_t>(v.size()) == length) return;
  throw Error("revenant::linear_solve: b has " + std::to_string(length) + " elements, but " +
              source + " returned " + std::to_string(v.size()));
}

// The user's matrix and functions, as the rules see those of C.
template <class Matrix, class Vector, class Multiply>
struct LinearSystem {
  using Solve = typename Solver<Matrix, Vector>::Type;

  const Matrix* a;
  Multiply multiply;
  Solve solve;
  Solve solveTransposed;

  static const LinearSystem& of(const void* data) {
    return *static_cast<const LinearSystem*>(data);
  }

  template <auto kFunction>
  static void run(const void* data, const double* given, double* result, std::size_t length) {
    Vector in(length);
    std::copy_n(given, length, in.data());
    const Vector out = (of(data).*kFunction)(*of(data).a, in);
    requireLength(out, length, "the solver");
    std::copy_n(out.data(), length, result);
  }

  static void* copy(const void* data) {
    auto matrix = std::make_unique<const Matrix>(*of(data).a);
    return new LinearSystem{matrix.release(), of(data).multiply, of(data).solve,
                            of(data).solveTransposed};
  }

  static void release(void* copy) {
    delete of(copy).a;
    delete &of(copy);
  }

  revenant_detail_system forRules(const Vector& b) const {
    const auto length = static_cast<std::size_t>(b.size());
    return {run<&LinearSystem::multiply>,
            run<&LinearSystem::solve>,
            run<&LinearSystem::solveTransposed>,
            copy,
            release,
            this,
            length,
            revenant_detail_size(b.data(), length)};
  }
};

}  // namespace detail

/// Returns `solve(a, b)`, the x for which `multiply(a, x)` is b, with the derivative of the exact
/// solution. Only `multiply` is differentiated; the solvers run as plain code and take no tape.
///
/// `a` is any object whose copy is independent of it: one is kept for the reverse sweep. `b` holds
/// doubles, like a std::vector or an Eigen::VectorXd. The three functions have no captures.
template <class Matrix, class Vector, class Multiply>
Vector linear_solve(const Matrix& a, const Vector& b, Multiply&& multiply,
                    typename detail::Solver<Matrix, Vector>::Type solve,
                    typename detail::Solver<Matrix, Vector>::Type solve_transposed) {
  static_assert(std::is_copy_constructible_v<Matrix> && !std::is_pointer_v<Matrix>,
                "revenant::linear_solve: pass the matrix itself, of a type that can be copied");
  using Function = std::decay_t<Multiply>;
  static_assert(std::is_pointer_v<Function> || std::is_empty_v<Function>,
                "revenant::linear_solve: multiply may have no captures: put them in the matrix");
  const detail::LinearSystem<Matrix, Vector, Function> parts{&a, multiply, solve, solve_transposed};
  const revenant_detail_system system = parts.forRules(b);
  const auto length = static_cast<std::size_t>(b.size());
  Vector x(length);
  const std::array solved{detail::operand(b.data(), length, detail::kRead),
                          detail::unsaved(revenant_writes(x.data(), length))};
  revenant_apply(&revenant_detail_solution_rule, solved.data(), solved.size(), &system,
                 sizeof system);

  // From A x = b follows A dx = db - dA x, which is the derivative of the residual at a fixed x.
  Vector residual = multiply(a, x);
  detail::requireLength(residual, length, "multiply");
  for (std::size_t k = 0; k < length; ++k) residual.data()[k] = b.data()[k] - residual.data()[k];
  const std::array corrected{detail::unsaved(revenant_reads(residual.data(), length)),
                             detail::unsaved(revenant_writes(x.data(), length))};
  revenant_apply(&revenant_detail_correction_rule, corrected.data(), corrected.size(), &system,
                 sizeof system);
  return x;
}

}  // namespace revenant
