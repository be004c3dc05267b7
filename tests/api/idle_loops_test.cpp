// Iterations whose tests have no slope at rest to be judged by.
#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unsupported/Eigen/NonLinearOptimization>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

using Eigen::VectorXd;

constexpr const char* kCause = "before its slopes have converged";

// The plain program cannot know this.
volatile int size = 8;

// The solution is twice the load.
[[gnu::noinline]] VectorXd residualOf(const VectorXd& x, double load) {
  return (load - 0.5 * x.array()).matrix();
}

[[gnu::noinline]] void relax(VectorXd& x, double load) { x += residualOf(x, load); }

[[gnu::noinline]] double energyOf(const VectorXd& x, double load) {
  return 0.25 * x.dot(x) - load * x.sum();
}

void byEnergy(VectorXd& x, double load) {
  for (double last = 1e30;;) {
    relax(x, load);
    const double energy = energyOf(x, load);
    if (std::abs(energy - std::exchange(last, energy)) < 1e-14) return;
  }
}

void byRelativeEnergy(VectorXd& x, double load) {
  double energy = energyOf(x, load);
  double last = 0;
  do {
    last = energy;
    relax(x, load);
    energy = energyOf(x, load);
  } while (std::abs(energy - last) > 1e-15 * std::abs(energy));
}

void byCubes(VectorXd& x, double load) {
  for (;; relax(x, load)) {
    double sum = 0;
    for (const double each : residualOf(x, load)) sum += std::pow(std::abs(each), 3);
    if (std::cbrt(sum) < 1e-12) return;
  }
}

void byStableNorm(VectorXd& x, double load) {
  while (residualOf(x, load).stableNorm() > 1e-12) relax(x, load);
}

void byStoredSizes(VectorXd& x, double load) {
  for (;; relax(x, load)) {
    const VectorXd sizes = residualOf(x, load).cwiseAbs();
    if (sizes.maxCoeff() < 1e-12) return;
  }
}

void byHistory(VectorXd& x, double load) {
  std::vector<double> history;
  do {
    relax(x, load);
    history.push_back(residualOf(x, load).norm());
  } while (history.back() > 1e-12);
}

struct Monitor {
  std::vector<double> history;
  [[gnu::noinline]] void add(double norm) { history.push_back(norm); }
  [[nodiscard, gnu::noinline]] bool isContent() const { return history.back() < 1e-12; }
};

void byMonitor(VectorXd& x, double load) {
  Monitor monitor;
  do {
    relax(x, load);
    monitor.add(residualOf(x, load).norm());
  } while (!monitor.isContent());
}

void byCalmPasses(VectorXd& x, double load) {
  for (int calm = 0; calm < 3;) {
    relax(x, load);
    calm = residualOf(x, load).norm() < 1e-12 ? calm + 1 : 0;
  }
}

int calmPasses = 0;

void byTally(VectorXd& x, double load) {
  for (calmPasses = 0;;) {
    relax(x, load);
    if (residualOf(x, load).norm() < 1e-12 && ++calmPasses >= size / 4) return;
  }
}

void byParallelLoop(VectorXd& x, double load) {
  for (std::vector<double> squares(size);; relax(x, load)) {
    const VectorXd r = residualOf(x, load);
    revenant::parallel_for(0, squares.size(),
                           [&](std::size_t k) { squares[k] = r.data()[k] * r.data()[k]; });
    if (std::accumulate(squares.begin(), squares.end(), 0.0) < 1e-24) return;
  }
}

[[gnu::noinline]] VectorXd refined(const VectorXd& x, double load) {
  const VectorXd r = residualOf(x, load);
  if (r.norm() < 1e-12) return x;
  return refined(x + r, load);
}

void byRecursion(VectorXd& x, double load) { x = refined(x, load); }

using Solver = void (*)(VectorXd&, double);

class IdleLoops : public testing::TestWithParam<Solver> {
 protected:
  static auto startingFrom(double guess) {
    return [guess, solve = GetParam()](double load) {
      VectorXd x = VectorXd::Constant(size, guess);
      solve(x, load);
      return x[3];
    };
  }
};

TEST_P(IdleLoops, OneAtRestOrAtItsSolutionIsRefused) {
  expectRefusal(startingFrom(0), kCause, 0);
  expectRefusal(startingFrom(2), kCause, 1);
  expectSlopeNear(startingFrom(0), 2, 1, 1e-6);
}

TEST_P(IdleLoops, StepsInTimeMayStartFromRestAndComeToASteadyState) {
  const Solver solve = GetParam();
  const auto f = [&](double load) {
    VectorXd x = VectorXd::Zero(size);
    revenant::checkpointed_for(20, revenant::Snapshots{3}, [&](std::size_t step) {
      solve(x, load * static_cast<double>(std::min<std::size_t>(step, 3)));
    });
    return x[3];
  };
  expectSlopeNear(f, 6, 1, 1e-6);
}

TEST(IdleSolves, OneThatAnEnergyEndsIsJudgedThoughAnotherMoves) {
  for (const Solver solve : {byEnergy, byRelativeEnergy}) {
    const auto afterOneWith = [solve](double firstLoad, bool startsWarm) {
      return [=](double load) {
        VectorXd x = VectorXd::Zero(size);
        solve(x, firstLoad);
        if (!startsWarm) x.setZero();
        solve(x, load);
        return x[3];
      };
    };
    expectRefusal(afterOneWith(1, false), kCause, 0);
    expectRefusal(afterOneWith(1, true), kCause, 1);
    expectSlopeNear(afterOneWith(1, true), 2, 2, 1e-6);
  }
}

TEST(IdleLoopsOfBlocks, OneBlockThatMovesClearsTheRest) {
  const auto f = [](double load) {
    return revenant::parallel_reduce(0, 64, 0.0, [&](std::size_t k) {
      VectorXd x = VectorXd::Zero(size);
      byStableNorm(x, k == 40 ? load : 0 * load);
      return x[3];
    });
  };
  expectRefusal(f, kCause, 0);
  expectSlopeNear(f, 2, 1, 1e-9);
}

// The load acts on one element, and the extremes of the residual lie at others.
TEST(IdleLoopsOfRanges, AWarmStartIsRefusedThoughWhatItTestsHasNoSlope) {
  VectorXd kept;
  const auto solve = [&](double load) {
    VectorXd loads = VectorXd::LinSpaced(size, -8, 8);
    loads[3] = load;
    for (;;) {
      const VectorXd r = loads - 0.5 * kept;
      const auto [least, largest] = std::minmax_element(r.begin(), r.end());
      if (*largest - *least < 1e-12) return kept[3];
      kept += r;
    }
  };
  const auto fromRest = [&](double load) {
    kept.setZero(size);
    return solve(load);
  };
  expectSlopeNear(fromRest, 2, 1, 1e-6);
  expectRefusal(solve, kCause, 1);
}

TEST(IdleLoopsOfSteps, OneThatNeverNeedsToShortenItsStepIsNone) {
  const auto f = [](double u) {
    VectorXd x = VectorXd::Constant(size, u);
    for (int step = 0; step < size; ++step) {
      double length = 1.0 / 128;
      while ((length * length * length * x).stableNorm() > 1e-6) length /= 2;
      x += length * x;
    }
    return x[3];
  };
  expectSlopeNear(f, std::pow(1 + 1.0 / 128, 8), 0.1, 1e-12);
}

TEST(IdleLoopsOfEvents, AZeroThatDoesNotEndTheLoopIsNone) {
  const auto f = [](double load) {
    const double ground = -size;
    VectorXd x = VectorXd::Zero(size);
    for (int step = 0; step < size / 4; ++step) {
      relax(x, load);
      if (x[0] < ground) break;
    }
    return x[3];
  };
  expectSlope(f, 1.5, 0);
}

INSTANTIATE_TEST_SUITE_P(Tests, IdleLoops,
                         testing::Values(byEnergy, byRelativeEnergy, byCubes, byStableNorm,
                                         byStoredSizes, byHistory, byMonitor, byCalmPasses, byTally,
                                         byParallelLoop, byRecursion));

[[gnu::noinline]] double midpoints(const VectorXd& line, int count) {
  double sum = 0;
  for (int k = 0; k < count; ++k) sum += (line[0] + line[1] * (k + 0.5) / count) / count;
  return sum;
}

struct Stages {
  VectorXd line;
  int count = 1;
  [[gnu::noinline]] double next() { return midpoints(line, count *= 2); }
};

TEST(Quadratures, OneThatIsExactAtOnceIsNoIdleLoop) {
  const auto area = [](double slope) {
    const VectorXd line = VectorXd::Constant(size, slope);
    double last = midpoints(line, 1);
    for (int count = 2;; count *= 2) {
      const double finer = midpoints(line, count);
      if (std::abs(finer - std::exchange(last, finer)) < 1e-10) return finer;
    }
  };
  expectSlope(area, 1.5);
  const auto staged = [](double slope) {
    Stages stages{VectorXd::Constant(size, slope)};
    for (double last = -1e30;;) {
      const double finer = stages.next();
      if (std::abs(finer - std::exchange(last, finer)) < 1e-10) return finer;
    }
  };
  expectSlope(staged, 1.5);
}

struct Cube {
  double volume;

  static int inputs() { return 2; }
  static int values() { return 2; }
  int operator()(const VectorXd& x, VectorXd& f) const {
    f << x[0] * x[0] * x[0] - volume, x[1] - x[0];
    return 0;
  }
  static int df(const VectorXd& x, Eigen::MatrixXd& slopes) {
    slopes << 3 * x[0] * x[0], 0, -1, 1;
    return 0;
  }
};

TEST(Minpack, ASolverThatStartsFromAnExactRootIsRefused) {
  const auto check = [](auto solve) {
    const auto f = [&](double volume) {
      Cube cube{volume};
      VectorXd x = VectorXd::Ones(2);
      solve(cube, x);
      return x[1];
    };
    expectRefusal(f, kCause, 1);
    expectSlopeNear(f, 1 / (3 * 1.21), 1.331, 1e-6);
  };
  check([](Cube& cube, VectorXd& x) { Eigen::HybridNonLinearSolver<Cube>(cube).hybrj1(x, 1e-12); });
  check([](Cube& cube, VectorXd& x) { Eigen::LevenbergMarquardt<Cube>(cube).lmder1(x, 1e-12); });
}

volatile unsigned ballast = 1;

// u = load, by a cycle that relaxes at each of its levels.
struct Cycles {
  explicit Cycles(double given) : load(given) {}

  void relax() {
    for (double& each : u) each += (load - each) / 2;
  }
  [[nodiscard]] double norm() const {
    double sum = 0;
    for (const double each : u) sum += (load - each) * (load - each);
    return std::sqrt(sum);
  }
  void recur(unsigned level) {
    relax();
    if (level > 0) recur(level - 1);
    relax();
    residual = norm();
  }
  // It is too large to be inlined.
  [[gnu::noinline]] void plod() {
    unsigned hash = ballast;
#pragma clang loop unroll(full)
    for (unsigned k = 0; k < 4200; ++k) hash = (hash ^ hash >> 7) * (2 * k + 1);
    ballast = hash;
    relax();
    residual = norm();
  }

  double load, residual = 1;
  std::vector<double> u = std::vector<double>(7);
};

template <bool kRecurs>
[[gnu::noinline]] double solveByCycles(double load) {
  Cycles cycles(load);
  while (cycles.residual > 1e-12) kRecurs ? cycles.recur(ballast % 2 + 1) : cycles.plod();
  return cycles.u[3];
}

TEST(HiddenMeasures, ShowOneIdleSolveAmongOthers) {
  for (auto* solve : {solveByCycles<true>, solveByCycles<false>}) {
    const auto f = [&](double x) { return solve(x + 1) + solve(x); };
    expectRefusal(f, "an iteration that ends before", 0);
    expectSlopeNear(f, 2, 1, 1e-9);
  }
}

}  // namespace
