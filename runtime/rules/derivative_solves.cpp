#include "rules/derivative_solves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "revenant/error.hpp"

namespace revenant::detail {

namespace {

using System = revenant_detail_system;
using Span = std::span<const double>;
using Vector = std::vector<double>;

// A larger relative residual has its cause looked for, at the cost of two more solves.
constexpr double kPlausibleResidual = 1e-3;

double dot(Span x, Span y) { return std::inner_product(x.begin(), x.end(), y.begin(), 0.0); }

double sizeOf(Span x) { return revenant_detail_size(x.data(), x.size()); }

template <class Element>
Vector tabulate(std::size_t count, Element element) {
  Vector all(count);
  for (std::size_t k = 0; k < count; ++k) all[k] = element(k);
  return all;
}

// A power of two rounds nothing.
Vector shifted(Span x, int shift) {
  return tabulate(x.size(), [&](std::size_t k) { return std::ldexp(x[k], shift); });
}

double norm(Span x) {
  const double size = sizeOf(x);
  if (size == 0) return 0;
  double squares = 0;
  for (const double each : x) squares += each / size * (each / size);
  return size * std::sqrt(squares);
}

Vector call(revenant_detail_linear_function* function, const System& system, Span given) {
  Vector result(given.size());
  function(system.a, given.data(), result.data(), given.size());
  return result;
}

Vector randomVectorOf(const System& system) {
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in each run.
  std::uniform_real_distribution number(-1.0, 1.0);
  return tabulate(system.count, [&](std::size_t) {
    const double each = number(random);
    return each + std::copysign(0.5, each);
  });
}

// A solver's tolerance may be absolute, so a small right side is scaled up: to b's size, and at
// least to 1, since b may be a residual that is below the tolerance already.
Vector solveScaled(revenant_detail_linear_function* solve, const System& system, Span right) {
  const double size = sizeOf(right);
  if (size == 0) return Vector(right.size());
  const double sizeOfB = system.size_of_b;
  const int wanted = std::isfinite(sizeOfB) && sizeOfB > 1 ? std::ilogb(sizeOfB) : 0;
  const int shift = std::max(0, wanted - std::ilogb(size));
  const auto isZero = [](Span x) {
    return std::ranges::all_of(x, [](double each) { return each == 0; });
  };
  const Vector solution = call(solve, system, shifted(right, shift));
  // Zero is right if it stays so, as for a boundary that the solver holds fixed.
  constexpr int kFarLarger = 20;
  if (isZero(solution) && !isZero(call(solve, system, shifted(right, shift + kFarLarger)))) {
    throw Error(
        "linear_solve: the solver returned zeros for a derivative, which would be lost. Make its "
        "tolerance relative to the right side");
  }
  return shifted(solution, -shift);
}

// Without the rows that the solver holds at zero.
double relativeResidual(Span solution, Span product, Span right) {
  const auto residual = [&](std::size_t k) { return solution[k] != 0 ? product[k] - right[k] : 0; };
  return norm(tabulate(right.size(), residual)) / norm(right);
}

void requireLinear(revenant_detail_linear_function* solve, const System& system, Span right,
                   Span solution) {
  const auto negated = [&](std::size_t k) { return -right[k]; };
  const Vector opposite = solveScaled(solve, system, tabulate(right.size(), negated));
  const auto sum = [&](std::size_t k) { return solution[k] + opposite[k]; };
  if (sizeOf(tabulate(right.size(), sum)) > 1e-2 * sizeOf(solution)) {
    throw Error(
        "linear_solve: the solver's answer is not proportional to its right side, so it cannot "
        "solve for a derivative. Put boundary values in b, and start an iteration from zero");
  }
}

// What the solver makes of a right side that certainly has a solution.
struct Trial {
  Vector right, solution, product;
  double residual;
};

Trial trySolver(const System& system, Span fingerprint) {
  const double size = sizeOf(fingerprint);
  Trial trial{shifted(fingerprint, std::isnormal(size) ? -std::ilogb(size) : 0), {}, {}, 0};
  trial.solution = solveScaled(system.solve, system, trial.right);
  trial.product = call(system.multiply, system, trial.solution);
  trial.residual = relativeResidual(trial.solution, trial.product, trial.right);
  if (trial.residual > 0.25) {
    throw Error(
        "linear_solve: the solver does not undo multiply. Give the two the same matrix, and let "
        "the solver converge");
  }
  return trial;
}

void requireUnchanged(const System& system, Span fingerprint) {
  const Vector now = fingerprintOf(system);
  if (std::ranges::equal(now, fingerprint)) return;
  // Threads may sum in another order. The median is not swayed by penalties.
  Vector sizes = tabulate(now.size(), [&](std::size_t k) {
    return std::isnan(fingerprint[k]) ? 0 : std::abs(fingerprint[k]);
  });
  const auto median = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, median);
  for (std::size_t k = 0; k < now.size(); ++k) {
    if (std::isfinite(fingerprint[k]) &&
        !(std::abs(now[k] - fingerprint[k]) <= 1e-10 * (std::abs(fingerprint[k]) + *median))) {
      throw Error(
          "linear_solve: the matrix has changed since it was solved with. Its copy must own its "
          "numbers, and not share them through a pointer, a view or a global");
    }
  }
}

// If the transpose times `solution` is `right`, then solution . (A x) is right . x, for any x. This
// estimates the relative residual from that, less what rounding in single precision explains.
double transposedResidual(Span right, Span solution, Span x, Span product) {
  const Vector terms = tabulate(x.size(), [&](std::size_t k) { return solution[k] * product[k]; });
  const double miss = std::abs(dot(solution, product) - dot(right, x)) - 1e-6 * norm(terms);
  return miss <= 0 ? 0 : miss / (norm(right) * sizeOf(x));
}

}  // namespace

Vector fingerprintOf(const System& system) {
  return call(system.multiply, system, randomVectorOf(system));
}

void solveForAdjoint(const System& system, Span fingerprint, Span right, double* solution) {
  requireUnchanged(system, fingerprint);
  const Vector found = solveScaled(system.solve_transposed, system, right);
  std::ranges::copy(found, solution);
  if (!(transposedResidual(right, found, randomVectorOf(system), fingerprint) > kPlausibleResidual))
    return;
  requireLinear(system.solve_transposed, system, right, found);
  // It may be as loose as the other solver, keep to the same subspace, or be its exact transpose.
  const Trial trial = trySolver(system, fingerprint);
  const double residual = std::min(transposedResidual(right, found, trial.solution, trial.product),
                                   transposedResidual(right, found, trial.solution, trial.right));
  if (residual > kPlausibleResidual + 100 * trial.residual) {
    throw Error(
        "linear_solve: solve_transposed does not solve the transposed system, or does so far less "
        "accurately than the other solver. One function serves for both only if the matrix is "
        "symmetric, its boundary rows included");
  }
}

void solveForTangent(const System& system, Span right, double* solution) {
  const Vector found = solveScaled(system.solve, system, right);
  std::ranges::copy(found, solution);
  if (!(relativeResidual(found, call(system.multiply, system, found), right) > kPlausibleResidual))
    return;
  requireLinear(system.solve, system, right, found);
  trySolver(system, fingerprintOf(system));
}

}  // namespace revenant::detail
