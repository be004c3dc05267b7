// Iterations on arrays whose values converge before their slopes, and those that only look
// like them.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

constexpr const char* kCause = "before its slopes have converged";

// The plain program cannot know these.
volatile int size = 12;
volatile int mostPasses = 10'000;
volatile double tolerance = 1e-12;

// They solve for the tridiagonal matrix (-1, diagonal, -1).
struct System {
  double diagonal;
  Numbers b;

  [[nodiscard]] double neighbours(const Numbers& x, std::size_t i) const {
    return (i > 0 ? x[i - 1] : 0) + (i + 1 < b.size() ? x[i + 1] : 0);
  }
  [[nodiscard]] Numbers times(const Numbers& x) const {
    Numbers y(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = diagonal * x[i] - neighbours(x, i);
    return y;
  }
  [[nodiscard, gnu::noinline]] double residualNorm(const Numbers& x) const {
    double sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i)
      sum += std::pow(b[i] - diagonal * x[i] + neighbours(x, i), 2);
    return std::sqrt(sum / static_cast<double>(x.size()));
  }
  [[gnu::noinline]] double sweep(Numbers& x) const {
    double change = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double next = (b[i] + neighbours(x, i)) / diagonal;
      change = std::max(change, std::abs(next - x[i]));
      x[i] = next;
    }
    return change;
  }
};

[[gnu::noinline]] double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void eliminate(const System& system, Numbers& x) {
  Numbers pivots(x.size(), system.diagonal);
  x = system.b;
  for (std::size_t i = 1; i < x.size(); ++i) {
    pivots[i] -= 1 / pivots[i - 1];
    x[i] += x[i - 1] / pivots[i - 1];
  }
  for (std::size_t i = x.size(); i-- > 0;)
    x[i] = (x[i] + (i + 1 < x.size() ? x[i + 1] : 0)) / pivots[i];
}

void byLargestChange(const System& system, Numbers& x) {
  while (system.sweep(x) > tolerance) {
  }
}

void byResidualNorm(const System& system, Numbers& x) {
  for (int k = 0; k < mostPasses && system.residualNorm(x) > 1e-10; ++k) system.sweep(x);
}

void byFlag(const System& system, Numbers& x) {
  bool isDone = false;
  for (int k = 0; k < mostPasses && !isDone; ++k) {
    Numbers next(x.size());
    double change = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      next[i] = (system.b[i] + system.neighbours(x, i)) / system.diagonal;
      change += std::abs(next[i] - x[i]);
    }
    x.swap(next);
    isDone = change < 1e-10;
  }
}

void byOccasionalTest(const System& system, Numbers& x) {
  for (int k = 0; k < mostPasses; ++k) {
    system.sweep(x);
    if (k % 2 == 1 && system.residualNorm(x) < tolerance) return;
  }
}

template <auto dot>
void byConjugateGradients(const System& system, Numbers& x) {
  Numbers r = system.times(x);
  for (std::size_t i = 0; i < x.size(); ++i) r[i] = system.b[i] - r[i];
  Numbers p = r;
  const double bound = tolerance * tolerance * dot(system.b, system.b);
  for (double squared = dot(r, r); squared > bound;) {
    const Numbers q = system.times(p);
    const double step = squared / dot(p, q);
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] += step * p[i];
      r[i] -= step * q[i];
    }
    const double last = std::exchange(squared, dot(r, r));
    for (std::size_t i = 0; i < x.size(); ++i) p[i] = r[i] + squared / last * p[i];
  }
}

void byPreconditionedProduct(const System& system, Numbers& x) {
  Numbers r = system.times(x);
  Numbers z(x.size());
  const auto precondition = [&] {
    for (std::size_t i = 0; i < x.size(); ++i) z[i] = r[i] / (2 + 0.1 * static_cast<double>(i));
    return dot(r, z);
  };
  for (std::size_t i = 0; i < x.size(); ++i) r[i] = system.b[i] - r[i];
  double product = precondition();
  for (Numbers p = z; product > 1e-22;) {
    const Numbers q = system.times(p);
    const double step = product / dot(p, q);
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] += step * p[i];
      r[i] -= step * q[i];
    }
    const double last = std::exchange(product, precondition());
    for (std::size_t i = 0; i < x.size(); ++i) p[i] = z[i] + product / last * p[i];
  }
}

struct Relaxation {
  const System& system;
  Numbers& x;
  double change = 0;

  [[gnu::noinline]] void sweep() {
    change = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double last =
          std::exchange(x[i], (system.b[i] + system.neighbours(x, i)) / system.diagonal);
      if (std::abs(x[i] - last) > change) change = std::abs(x[i] - last);
    }
  }
  [[nodiscard, gnu::noinline]] bool isSolved() const { return system.residualNorm(x) < tolerance; }
};

void byMember(const System& system, Numbers& x) {
  Relaxation relaxation{system, x};
  do {
    relaxation.sweep();
  } while (relaxation.change > tolerance);
}

void byMethod(const System& system, Numbers& x) {
  for (Relaxation relaxation{system, x}; !relaxation.isSolved();) relaxation.sweep();
}

void byEachElement(const System& system, Numbers& x) {
  for (bool goesOn = true; goesOn;) {
    goesOn = false;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double next = (system.b[i] + system.neighbours(x, i)) / system.diagonal;
      if (std::abs(next - x[i]) > 1e-12) goesOn = true;
      x[i] = next;
    }
  }
}

void bySearch(const System& system, Numbers& x) {
  const auto isNear = [](double a, double b) { return std::abs(a - b) <= 1e-12; };
  for (;;) {
    const Numbers last = x;
    system.sweep(x);
    if (std::ranges::equal(x, last, isNear)) break;
  }
}

// Its ways out all pass a destructor.
void byCount(const System& system, Numbers& x) {
  for (int k = 0; k < 1000; ++k) {
    const Numbers last = x;
    system.sweep(x);
    int moving = 0;
    for (std::size_t i = 0; i < x.size(); ++i) moving += std::abs(x[i] - last[i]) > 1e-12 ? 1 : 0;
    if (moving == 0 && mostPasses > 0) break;
    if (size == 0) return;
  }
  x.shrink_to_fit();
}

[[gnu::noinline]] void relax(const System& system, Numbers& x, Numbers& changes) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double next = (system.b[i] + system.neighbours(x, i)) / system.diagonal;
    changes[i] = std::abs(next - std::exchange(x[i], next));
  }
}

void byLargestOfStoredChanges(const System& system, Numbers& x) {
  Numbers changes(x.size());
  do {
    relax(system, x, changes);
  } while (*std::ranges::max_element(changes) > tolerance);
}

[[gnu::noinline]] double sumOf(const Numbers& x) {
  return std::accumulate(x.begin(), x.end(), 0.0);
}

void bySumOfStoredSquares(const System& system, Numbers& x) {
  for (int k = 0; k < mostPasses; ++k) {
    Numbers squares;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double residual = system.b[i] - system.diagonal * x[i] + system.neighbours(x, i);
      squares.push_back(residual * residual);  // NOLINT(performance-inefficient-vector-operation)
    }
    if (std::sqrt(sumOf(squares)) < 1e-10) break;
    system.sweep(x);
  }
}

void byParallelChange(const System& system, Numbers& x) {
  Numbers next(x.size());
  const auto update = [&](std::size_t i) {
    next[i] = (system.b[i] + system.neighbours(x, i)) / system.diagonal;
    return std::abs(next[i] - x[i]);
  };
  const auto larger = [](double a, double b) { return std::max(a, b); };
  for (double change = 1; change > tolerance; x.swap(next))
    change = revenant::parallel_reduce(0, x.size(), 0.0, update, larger, revenant::Blocks{3});
}

[[gnu::noinline]] double parallelDot(const Numbers& a, const Numbers& b) {
  return revenant::parallel_reduce(0, a.size(), 0.0, [&](std::size_t i) { return a[i] * b[i]; });
}

void byOrdersOfMagnitude(const System& system, Numbers& x) {
  while (std::log10(system.sweep(x) + 1e-300) > -12) {
  }
}

void byWeightedChange(const System& system, Numbers& x) {
  for (int k = 0; k < mostPasses; ++k) {
    double sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double last =
          std::exchange(x[i], (system.b[i] + system.neighbours(x, i)) / system.diagonal);
      sum += std::pow((x[i] - last) / (1e-12 + 1e-12 * std::abs(last)), 2);
    }
    if (std::sqrt(sum / size) <= 1) break;
  }
}

enum class Status : std::uint8_t { Running, Converged, Exhausted };

[[gnu::noinline]] Status statusAt(int pass, double change) {
  if (change < 1e-12) return Status::Converged;
  return pass > mostPasses ? Status::Exhausted : Status::Running;
}

[[gnu::noinline]] std::pair<double, int> sweepAndCount(const System& system, Numbers& x, int pass) {
  return {system.sweep(x), pass + 1};
}

void byStatus(const System& system, Numbers& x) {
  for (std::pair<double, int> state{1, 0};;) {
    state = sweepAndCount(system, x, state.second);
    if (statusAt(state.second, state.first) != Status::Running) break;
  }
}

using Solver = void (*)(const System&, Numbers&);

double weighted(const Numbers& x) {
  double sum = 0;
  for (const double each : x) sum = 0.9 * sum + each;
  return sum;
}

// The load's slope sums to zero, as a divergence does.
System loaded(double a, double level = 1) {
  System system{3, Numbers(size)};
  for (std::size_t i = 0; i < system.b.size(); ++i)
    system.b[i] = level * std::sin(static_cast<double>(i * i));
  system.b[3] += a;
  system.b[4] -= 2 * a;
  system.b[5] += a;
  return system;
}

Numbers solved(Solver solver, const System& system, Numbers x = Numbers(size)) {
  solver(system, x);
  return x;
}

const double kSlope = weighted(solved(eliminate, loaded(1, 0)));

class ArrayIterations : public testing::TestWithParam<Solver> {};

TEST_P(ArrayIterations, AreRefusedFromTheSolutionOfAnEarlierCall) {
  const Solver solver = GetParam();
  const Numbers earlier = solved(solver, loaded(0.5));
  const auto f = [&](double a) { return weighted(solved(solver, loaded(a), earlier)); };
  expectRefusal(f, kCause, 0.5);
  expectRefusal(f, kCause, 0.5 + 1e-11);
  expectSlopeNear(f, kSlope, 0.6, 1e-7);
}

TEST_P(ArrayIterations, AreRefusedForARightSideOfZeroThatHasASlope) {
  const Solver solver = GetParam();
  expectRefusal([&](double a) { return weighted(solved(solver, loaded(a, 0))); }, kCause, 0);
  expectSlope([&](double a) { return a + weighted(solved(solver, loaded(0 * a, 0))); }, 1);
}

TEST_P(ArrayIterations, MayStartFromASolutionThatHasItsSlopes) {
  const Solver solver = GetParam();
  for (const Solver first : {solver, &eliminate}) {
    const auto f = [&](double a) {
      return weighted(solved(solver, loaded(a), solved(first, loaded(a))));
    };
    expectSlopeNear(f, kSlope, 0.5, 1e-7);
    // An input's units do not matter.
    expectSlopeNear([&](double a) { return f(1e12 * a) / 1e12; }, kSlope, 0.5e-12, 1e-7);
  }
}

TEST_P(ArrayIterations, MayStepInTimeToASteadyState) {
  const Solver solver = GetParam();
  const auto march = [](Solver each, double a) {
    Numbers u(size);
    for (int step = 0; step < 10 * size; ++step) {
      System system = loaded(a);
      system.diagonal += a;
      for (std::size_t i = 0; i < u.size(); ++i) system.b[i] += a * u[i];
      each(system, u);
    }
    return weighted(u);
  };
  expectSlopeNear([&](double a) { return march(solver, a); }, kSlope, 1.5, 1e-7);
}

INSTANTIATE_TEST_SUITE_P(Solvers, ArrayIterations,
                         testing::Values(byLargestChange, byResidualNorm, byFlag, byOccasionalTest,
                                         byConjugateGradients<dot>, byPreconditionedProduct,
                                         byMember, byMethod, byEachElement, bySearch, byCount,
                                         byLargestOfStoredChanges, bySumOfStoredSquares,
                                         byParallelChange, byConjugateGradients<parallelDot>,
                                         byOrdersOfMagnitude, byWeightedChange, byStatus),
                         [](const auto& each) { return std::to_string(each.index); });

TEST(KrylovIterations, AreRefusedForAnEigenvectorIfItsSlopeIsNone) {
  const auto f = [](double a, double b) {
    System system = loaded(b, 0);
    for (std::size_t i = 0; i < system.b.size(); ++i)
      system.b[i] += a * std::sin(std::numbers::pi * static_cast<double>(i + 1) / (size + 1));
    return weighted(solved(byConjugateGradients<dot>, system));
  };
  expectRefusal([&](double b) { return f(1, b); }, kCause, 0);
  expectSlopeNear([&](double a) { return f(a, 0); }, f(1, 0), 1.5, 1e-12);
}

TEST(Iterations, OneFieldMayBeAtRestWhileAnotherKeepsTheLoopGoing) {
  const auto f = [](double a) {
    Numbers resting(size);
    Numbers moving(size);
    for (bool isDone = false; !isDone;) {
      const System first = loaded(a, 0);
      const System second = loaded(1);
      const bool isResting = first.sweep(resting) < 1e-12;
      isDone = second.sweep(moving) < 1e-12 && isResting;
    }
    return weighted(resting);
  };
  expectSlopeNear(f, kSlope, 0, 1e-9);
}

TEST(Iterations, ARecordedRunRefusesOnlyTheInputsThatAreAffected) {
  Numbers inputs{0.5, 3};
  Numbers state = solved(byLargestChange, loaded(0.5));
  auto run = revenant::record([&] {
    return inputs[1] * inputs[1] + weighted(solved(byLargestChange, loaded(inputs[0]), state));
  });
  run.backward();
  EXPECT_EQ(run.adjoint(&inputs[1]), 6);
  EXPECT_PRED2(mentions, errorOf([&] { return run.adjoint(inputs.data()); }), kCause);
}

TEST(Iterations, AreJudgedInsideCheckpointedAndParallelLoops) {
  for (const double level : {0.0, 1.0}) {
    const auto replayed = [&](double a) {
      Numbers x(size);
      revenant::checkpointed_for(8, revenant::Snapshots{2},
                                 [&](std::size_t) { byResidualNorm(loaded(a, level), x); });
      return weighted(x);
    };
    const auto shared = [&](double a) {
      Numbers results(4);
      revenant::parallel_for(0, results.size(), [&](std::size_t k) {
        const System system = loaded(a, level);
        results[k] = weighted(solved(byResidualNorm, system, solved(byResidualNorm, system)));
      });
      return results[2];
    };
    if (level == 0) {
      expectRefusal(replayed, kCause, 0);
      expectRefusal(shared, kCause, 0);
    } else {
      expectSlopeNear(replayed, kSlope, 0, 1e-7);
      expectSlopeNear(shared, kSlope, 0, 1e-7);
    }
  }
}

TEST(Iterations, ALeastDistanceOrANegativeProductIsNoMeasure) {
  const auto collided = [](double a) {
    Numbers x(size);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = a * static_cast<double>(i * i * i) / 1e5;
    Numbers gaps(x.size() - 1);
    for (int k = 0; k < mostPasses; ++k) {
      for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = std::abs(x[i + 1] - x[i]);
      if (*std::ranges::min_element(gaps) < 1e-4) break;
      for (double& each : x) each *= 0.9;
    }
    return 1e5 * x[2];
  };
  expectSlopeNear(collided, 8, 1.5, 1e-12);
  const auto turned = [](double a) {
    Numbers velocity(size, -a);
    const Numbers axis(size, 1);
    while (parallelDot(velocity, axis) > 1e-9) {
      for (double& each : velocity) each -= 0.1;
    }
    return velocity[0];
  };
  expectSlope(turned, -1, 1e-8);
}

}  // namespace
