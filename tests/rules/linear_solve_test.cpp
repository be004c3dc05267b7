#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <numeric>
#include <random>
#include <revenant/revenant.hpp>
#include <vector>

#include "../api/errors.hpp"

namespace {

using Vector = std::vector<double>;

struct Tridiagonal {
  // lower[k] and upper[k] join k and k + 1.
  Vector lower, diagonal, upper;
  double tolerance;
};

Vector multiply(const Tridiagonal& a, const Vector& x) {
  Vector y(x.size());
  for (std::size_t k = 0; k < x.size(); ++k) {
    y[k] = a.diagonal[k] * x[k];
    if (k > 0) y[k] += a.lower[k - 1] * x[k - 1];
    if (k + 1 < x.size()) y[k] += a.upper[k] * x[k + 1];
  }
  return y;
}

double dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

int iterations = 0;

Vector conjugateGradients(const Tridiagonal& a, const Vector& b) {
  Vector x(b.size());
  Vector r = b;
  Vector p = b;
  double squares = dot(r, r);
  for (iterations = 0; squares > a.tolerance * a.tolerance * dot(b, b); ++iterations) {
    const Vector q = multiply(a, p);
    const double step = squares / dot(p, q);
    for (std::size_t k = 0; k < x.size(); ++k) {
      x[k] += step * p[k];
      r[k] -= step * q[k];
    }
    const double before = std::exchange(squares, dot(r, r));
    for (std::size_t k = 0; k < x.size(); ++k) p[k] = r[k] + squares / before * p[k];
  }
  return x;
}

Vector eliminate(const Tridiagonal& a, const Vector& b) {
  Vector pivots = a.diagonal;
  Vector x = b;
  for (std::size_t k = 1; k < x.size(); ++k) {
    pivots[k] -= a.lower[k - 1] / pivots[k - 1] * a.upper[k - 1];
    x[k] -= a.lower[k - 1] / pivots[k - 1] * x[k - 1];
  }
  x.back() /= pivots.back();
  for (std::size_t k = x.size() - 1; k-- > 0;) x[k] = (x[k] - a.upper[k] * x[k + 1]) / pivots[k];
  return x;
}

Vector eliminateTransposed(const Tridiagonal& a, const Vector& b) {
  return eliminate({a.upper, a.diagonal, a.lower, 0}, b);
}

// Two implicit steps. The matrix and the right side depend on p, and die before the reverse sweep.
template <class Solve>
double cost(const Vector& p, double skew, double tolerance, Solve solve) {
  Vector u = p;
  for (int step = 0; step < 2; ++step) {
    Tridiagonal a{{}, {}, {}, tolerance};
    for (std::size_t k = 0; k < p.size(); ++k) {
      a.lower.push_back(-std::sin(p[k]));
      a.upper.push_back(-std::sin(p[k]) * skew);
      a.diagonal.push_back(2.2 + u[k] * u[k] / 10);
    }
    u = solve(a, u);
  }
  return dot(u, u);
}

Vector parameters() {
  std::mt19937 random(1);
  Vector p(400);
  for (double& each : p) each = std::uniform_real_distribution(0.5, 1.5)(random);
  return p;
}

double worstError(const Vector& actual, const Vector& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t k = 0; k < actual.size(); ++k) {
    error = std::isnan(actual[k]) ? INFINITY : std::max(error, std::abs(actual[k] - expected[k]));
    size = std::max(size, std::abs(expected[k]));
  }
  return error / size;
}

Vector byElimination(double skew) {
  return revenant::gradient([&](const Vector& p) { return cost(p, skew, 0, eliminate); },
                            parameters())
      .gradient;
}

TEST(LinearSolve, ConjugateGradientsGiveEightDigitsOnATapeThatIgnoresTheIterations) {
  double tolerance = 1e-2;
  const auto f = [&](const Vector& p) {
    return cost(p, 1, tolerance, [](const Tridiagonal& a, const Vector& b) {
      return revenant::linear_solve(a, b, multiply, conjugateGradients, conjugateGradients);
    });
  };
  revenant::gradient(f, parameters());
  const int fewIterations = iterations;
  const std::size_t shortTape = revenant::statistics().peak_tape_bytes;

  tolerance = 1e-10;
  const auto [value, gradient] = revenant::gradient(f, parameters());
  EXPECT_GT(iterations, 4 * fewIterations);
  EXPECT_EQ(revenant::statistics().peak_tape_bytes, shortTape);
  EXPECT_EQ(value, f(parameters()));
  const Vector expected = byElimination(1);
  EXPECT_LT(worstError(gradient, expected), 1e-8);
  const double slope = dot(expected, parameters());
  EXPECT_NEAR(revenant::tangent(f, parameters(), parameters()).slope / slope, 1, 1e-8);
  RecordProperty("error", testing::PrintToString(worstError(gradient, expected)));
  RecordProperty("iterations", testing::PrintToString(std::pair(fewIterations, iterations)));
  RecordProperty("tape", testing::PrintToString(shortTape));
}

TEST(LinearSolve, UsesTheTransposedSolver) {
  const auto f = [](const Vector& p) {
    return cost(p, 0.3, 0, [](const Tridiagonal& a, const Vector& b) {
      return revenant::linear_solve(a, b, multiply, eliminate, eliminateTransposed);
    });
  };
  EXPECT_LT(worstError(revenant::gradient(f, parameters()).gradient, byElimination(0.3)), 1e-13);
  EXPECT_TRUE(revenant::check_gradient(f, parameters()));
}

// Its tolerance is absolute.
Vector relax(const Tridiagonal& a, const Vector& b) {
  Vector x(b.size());
  for (std::size_t k = 0; k < x.size(); ++k) {
    while (std::abs(b[k] - a.diagonal[k] * x[k]) > a.tolerance)
      x[k] += (b[k] / a.diagonal[k] - x[k]) / 2;
  }
  return x;
}

template <Vector solve(const Tridiagonal&, const Vector&)>
Vector divide(const Vector& b, double divisor, double tolerance = 1e-12) {
  const Tridiagonal a{Vector(b.size()), Vector(b.size(), divisor), Vector(b.size()), tolerance};
  return revenant::linear_solve(a, b, multiply, solve, solve);
}

TEST(LinearSolve, PassesOnARefusalThatWouldStopTheSolver) {
  expectRefusalToPassThrough([](double x) { return divide<conjugateGradients>({x, 1}, 2)[0]; });
  expectRefusalToPassThrough([](double x) { return divide<conjugateGradients>({3, 1}, x)[0]; });
}

TEST(LinearSolve, PassesOnDerivativesThatAreNotFinite) {
  const auto root = [](double x) { return -std::sqrt(divide<conjugateGradients>({x}, 2)[0]); };
  EXPECT_EQ(revenant::gradient(root, 0.0).gradient, -INFINITY);
  EXPECT_TRUE(std::isnan(revenant::gradient(root, -1.0).gradient));
  const auto ofRoot = [](double x) { return divide<conjugateGradients>({std::sqrt(x)}, 2)[0]; };
  EXPECT_EQ(revenant::tangent(ofRoot, 0.0, 1.0).slope, INFINITY);
}

TEST(LinearSolve, SmallDerivativesAreAsAccurateAsTheSolution) {
  for (const double b : {0.0, 1e-13, 1e-11, 1.0, 100.0}) {
    for (const double unit : {1.0, 1e-9, 1e-30}) {
      const auto f = [&](double x) { return unit * divide<relax>({x}, 2)[0]; };
      EXPECT_NEAR(revenant::gradient(f, b).gradient / unit, 0.5, 1e-11);
      EXPECT_NEAR(revenant::tangent(f, b, unit).slope / unit / unit, 0.5, 1e-11);
    }
  }
}

TEST(LinearSolve, RefusesASolverThatAnswersZero) {
  for (const std::string& message :
       errorsOfBothModes([](double x) { return divide<relax>({x}, 2, 10)[0]; }))
    EXPECT_PRED2(mentions, message, "returned zeros");
}

Vector holdFirstAtZero(const Tridiagonal& a, const Vector& b) { return {0, b[1] / a.diagonal[1]}; }

TEST(LinearSolve, BelievesAZeroThatNoToleranceCaused) {
  expectSlope([](double x) { return x + divide<holdFirstAtZero>({x, 1}, 2)[0]; }, 1);
}

template <Vector solve(const Tridiagonal&, const Vector&),
          Vector solveTransposed(const Tridiagonal&, const Vector&)>
Vector gradientWith(double skew, double tolerance = 0) {
  const auto solveBoth = [](const Tridiagonal& a, const Vector& b) {
    return revenant::linear_solve(a, b, multiply, solve, solveTransposed);
  };
  return revenant::gradient([&](const Vector& p) { return cost(p, skew, tolerance, solveBoth); },
                            parameters())
      .gradient;
}

TEST(LinearSolve, RefusesOneSolverForAMatrixThatIsNotSymmetric) {
  for (const double skew : {0.0, 0.3, 0.95}) {
    EXPECT_PRED2(mentions, errorOf([&] { gradientWith<eliminate, eliminate>(skew); }),
                 "does not solve the transposed system");
  }
  EXPECT_LT(worstError(gradientWith<eliminate, eliminate>(1), byElimination(1)), 1e-13);
}

TEST(LinearSolve, AcceptsSolversOfAnyTolerance) {
  for (const double tolerance : {3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4}) {
    const Vector found = gradientWith<conjugateGradients, conjugateGradients>(1, tolerance);
    EXPECT_LT(worstError(found, byElimination(1)), 50 * tolerance);
  }
}

// Insulated at both ends, so the mean of b is dropped, and that of x is zero.
Vector solveInsulated(const Tridiagonal& a, const Vector& b) {
  const auto centred = [](Vector v) {
    const double mean = std::reduce(v.begin(), v.end()) / static_cast<double>(v.size());
    for (double& each : v) each -= mean;
    return v;
  };
  Tridiagonal pinned = a;
  pinned.diagonal[0] *= 2;
  return centred(eliminate(pinned, centred(b)));
}

TEST(LinearSolve, AcceptsASingularMatrixWhoseSolverProjects) {
  const auto f = [](const Vector& p) {
    Tridiagonal a{Vector(p.size(), -p[0]), Vector(p.size(), 2 * p[0]), Vector(p.size(), -p[0]), 0};
    a.diagonal.front() = a.diagonal.back() = p[0];
    return revenant::linear_solve(a, p, multiply, solveInsulated, solveInsulated)[3];
  };
  EXPECT_TRUE(revenant::check_gradient(f, Vector{1, 3, -2, 5, 4, 0.5}));
}

TEST(LinearSolve, RefusesAMatrixWhoseCopySharesNumbersThatChange) {
  using Shared = std::shared_ptr<Vector>;
  double growth = 1;
  const auto f = [&](double x) {
    const auto times = [](const Shared& a, const Vector& v) { return Vector{a->at(0) * v[0]}; };
    const auto over = [](const Shared& a, const Vector& v) { return Vector{v[0] / a->at(0)}; };
    const Shared a = std::make_shared<Vector>(1, 2);
    const double solution = revenant::linear_solve(a, Vector{x}, times, over, over)[0];
    a->at(0) *= growth;
    return solution;
  };
  expectSlope(f, 0.5);
  growth = 1 + 1e-8;
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, 1.0); }), "matrix has changed");
}

Vector holdFirstAtOne(const Tridiagonal& a, const Vector& b) { return {1, b[1] / a.diagonal[1]}; }
Vector solveNegated(const Tridiagonal& a, const Vector& b) { return {-b[0] / a.diagonal[0]}; }

TEST(LinearSolve, RefusesASolverThatIsNotTheInverse) {
  for (const std::string& message :
       errorsOfBothModes([](double x) { return x * divide<holdFirstAtOne>({x, x}, 2)[0]; }))
    EXPECT_PRED2(mentions, message, "not proportional");
  for (const std::string& message :
       errorsOfBothModes([](double x) { return divide<solveNegated>({1}, x)[0]; }))
    EXPECT_PRED2(mentions, message, "does not undo multiply");
}

TEST(LinearSolve, PassesOnASolutionThatIsNaN) {
  const auto f = [](double x) { return divide<eliminate>({x}, NAN)[0]; };
  EXPECT_TRUE(std::isnan(revenant::gradient(f, 1.0).gradient));
}

TEST(LinearSolve, RefusesASolutionOfTheWrongLength) {
  const auto f = [](const Vector& b) {
    const auto solve = [](const Tridiagonal&, const Vector&) { return Vector(1); };
    return revenant::linear_solve(Tridiagonal{b, b, b, 0}, b, multiply, solve, solve)[0];
  };
  EXPECT_TRUE(mentions(errorOf([&] { revenant::gradient(f, Vector(3)); }), "solver returned 1"));
}

}  // namespace
