// Differentiating a linear solve by solving the transposed system, whatever the solver does.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

#include "revenant/detail/rule_abi.hpp"
#include "revenant/detail/scaled_solve.h"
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

template <class Matrix, class Vector>
struct LinearSystem {
  using Solve = typename Solver<Matrix, Vector>::Type;

  const Matrix* a;
  Solve solve;
  Solve solveTransposed;
  double sizeOfB;

  static const LinearSystem& of(const void* data) {
    return *static_cast<const LinearSystem*>(data);
  }

  template <Solve LinearSystem::* kSolver>
  static void run(const void* data, const double* right, double* solution, std::size_t length) {
    Vector b(length);
    std::copy_n(right, length, b.data());
    const Vector x = (of(data).*kSolver)(*of(data).a, b);
    requireLength(x, length, "the solver");
    std::copy_n(x.data(), length, solution);
  }

  // x = inverse(A) b, as a constant.
  static constexpr revenant_array_rule kSolution{[](const revenant_array* v, const void* data) {
    run<&LinearSystem::solve>(data, v[0].values, v[1].values, v[0].count);
  }};

  // Leaves x as it is, and gives it the derivative of inverse(A) r, for a constant A.
  static constexpr revenant_array_rule kCorrection{
      [](const revenant_array* /*v*/, const void* /*data*/) {},
      [](const revenant_array* v, const void* data) {
        revenant_detail_solve_scaled(run<&LinearSystem::solveTransposed>, data, of(data).sizeOfB,
                                     v[1].derivatives, v[0].derivatives, v[0].count);
      },
      [](const revenant_array* v, const void* data) {
        revenant_detail_solve_scaled(run<&LinearSystem::solve>, data, of(data).sizeOfB,
                                     v[0].derivatives, v[1].derivatives, v[0].count);
      },
      [](const void* data) -> void* {
        auto matrix = std::make_unique<const Matrix>(*of(data).a);
        return new LinearSystem{matrix.release(), of(data).solve, of(data).solveTransposed,
                                of(data).sizeOfB};
      },
      [](void* copy) {
        delete of(copy).a;
        delete &of(copy);
      }};
};

}  // namespace detail

/// Returns `solve(a, b)`, the x for which `multiply(a, x)` is b, with the derivative of the exact
/// solution. Only `multiply` is differentiated; the solvers run as plain code and take no tape.
///
/// `a` is any object whose copy is independent of it: one is kept for the reverse sweep. `b` holds
/// doubles, like a std::vector or an Eigen::VectorXd. The solvers have no captures.
template <class Matrix, class Vector, class Multiply>
Vector linear_solve(const Matrix& a, const Vector& b, Multiply&& multiply,
                    typename detail::Solver<Matrix, Vector>::Type solve,
                    typename detail::Solver<Matrix, Vector>::Type solve_transposed) {
  static_assert(std::is_copy_constructible_v<Matrix> && !std::is_pointer_v<Matrix>,
                "revenant::linear_solve: pass the matrix itself, of a type that can be copied");
  using System = detail::LinearSystem<Matrix, Vector>;
  const auto length = static_cast<std::size_t>(b.size());
  const System system{&a, solve, solve_transposed, revenant_detail_size(b.data(), length)};
  Vector x(length);
  const std::array solved{detail::operand(b.data(), length, detail::kRead),
                          detail::unsaved(revenant_writes(x.data(), length))};
  revenant_apply(&System::kSolution, solved.data(), solved.size(), &system, sizeof system);

  // From A x = b follows A dx = db - dA x, which is the derivative of the residual at a fixed x.
  Vector residual = multiply(a, x);
  detail::requireLength(residual, length, "multiply");
  for (std::size_t k = 0; k < length; ++k) residual.data()[k] = b.data()[k] - residual.data()[k];
  const std::array corrected{detail::unsaved(revenant_reads(residual.data(), length)),
                             detail::unsaved(revenant_writes(x.data(), length))};
  revenant_apply(&System::kCorrection, corrected.data(), corrected.size(), &system, sizeof system);
  return x;
}

}  // namespace revenant
