// Libraries' special cases, met exactly. Each gives the slope of the function, or is refused.
#include <Eigen/Dense>
#include <Eigen/Sparse>
#include <cmath>
#include <complex>
#include <numbers>
#include <random>
#include <unsupported/Eigen/IterativeSolvers>
#include <vector>

#include "errors.hpp"

namespace {

using Eigen::Matrix3d;
using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;
using Numbers = std::vector<double>;
using Sparse = Eigen::SparseMatrix<double>;

constexpr const char* kCause = "special case";

template <class F>
void expectDifferences(F f, const Numbers& x,
                       std::source_location test = std::source_location::current()) {
  const auto check = revenant::check_gradient(f, x);
  EXPECT_TRUE(check.passed && check.dot_product_error < 1e-9) << test.line() << ": " << check;
}

double weigh(const VectorXd& v) { return v.dot(VectorXd::LinSpaced(v.size(), 1, 2)); }

// Its outer corners are constant zeros.
Matrix3d banded(double diagonal, double beside) {
  return Matrix3d{{diagonal, beside, 0}, {beside, 2 * diagonal, beside}, {0, beside, 7}};
}

Matrix3d withCorners(double corner) {
  Matrix3d a = banded(2, 0.5);
  a(0, 2) = a(2, 0) = corner;
  return a;
}

double solveByQr(const Matrix3d& a) { return weigh(a.householderQr().solve(Vector3d(1, 2, 3))); }

double iterate(const VectorXd& b) {
  const Sparse a = banded(2, 0.5).sparseView();
  return weigh(Eigen::ConjugateGradient<Sparse>(a).solve(b));
}

TEST(Shortcuts, TriangularSolvesKeepTheSlopesOfZerosInTheRightSide) {
  const auto f = [](const Numbers& x) {
    const VectorXd b = VectorXd::Map(x.data(), 3);
    const MatrixXd a = withCorners(0.3);
    const VectorXd dense = a.triangularView<Eigen::Lower>().solve(b);
    const VectorXd byRows = a.transpose().triangularView<Eigen::Upper>().solve(b);
    return weigh(dense) + weigh(byRows) +
           weigh(Eigen::SimplicialLLT<Sparse>(a.sparseView()).solve(b));
  };
  expectDifferences(f, {0, 0, 0});
  expectDifferences(f, {0, 1, 0});
}

TEST(Shortcuts, SoDoesASparseQrSolve) {
  const auto f = [](const Numbers& x) {
    const Sparse a = withCorners(0.3).sparseView();
    const VectorXd b = VectorXd::Map(x.data(), 3);
    return weigh(Eigen::SparseQR<Sparse, Eigen::NaturalOrdering<int>>(a).solve(b));
  };
  expectDifferences(f, {0, 0, 0});
  const auto belowDiagonal = [](double x) {
    Sparse a = Matrix3d::Identity().sparseView();
    a.insert(2, 0) = x;
    a.makeCompressed();
    return weigh(
        Eigen::SparseQR<Sparse, Eigen::NaturalOrdering<int>>(a).solve(VectorXd::Ones(3).eval()));
  };
  expectRefusal(belowDiagonal, kCause, 0);
}

double solveSingular(double b) {
  const MatrixXd a = MatrixXd::Zero(1, 1);
  const VectorXd x = a.triangularView<Eigen::Lower>().solve(VectorXd::Constant(1, b));
  return x[0];
}

TEST(Shortcuts, ASingularTriangleStillGivesZeroForZero) {
  expectSlope([](double x) { return x + solveSingular(0 * x); }, 1);
  expectRefusal(solveSingular, kCause, 0);
}

TEST(Shortcuts, TheStandardLibraryHasSlopesAtItsSpecialValues) {
  for (const Numbers& x : {Numbers{1, 3, 1}, {1, 3, 0}, {2, 2, 0.3}, {2, 2, 1.3}, {-1, 3, 1}})
    expectDifferences([](const Numbers& p) { return std::lerp(p[0], p[1], p[2]); }, x);
  expectSlope([](double x) { return std::lerp(static_cast<float>(x), 2.0F, 0.25F); }, 0.75, 2);
  EXPECT_DOUBLE_EQ(revenant::gradient([](double x) { return std::legendre(3, x); }, 1.0).gradient,
                   6);
  EXPECT_DOUBLE_EQ(revenant::gradient([](double x) { return std::laguerre(3, x); }, 0.0).gradient,
                   -3);
  expectDifferences([](const Numbers& p) { return std::pow(std::complex(p[0], p[1]), 1.5).imag(); },
                    {2, 0});
}

TEST(Shortcuts, SpecialFunctionsWithNoGeneralPathAreRefused) {
  expectRefusal([](double x) { return std::cyl_bessel_j(1, x); }, kCause, 0);
  expectRefusal([](double x) { return std::sph_bessel(1, x); }, kCause, 0);
  expectRefusal([](double x) { return std::sph_legendre(2, 1, x); }, kCause, 0);
  expectRefusal([](double x) { return std::riemann_zeta(x); }, kCause, 0);
  expectRefusal([](double x) { return std::riemann_zeta(x); }, kCause, -2);
  expectSlope([](double x) { return x * std::cyl_bessel_j(0, 0 * x); }, 1);
}

TEST(Shortcuts, ADecompositionThatSkipsAZeroWithASlopeIsRefused) {
  expectRefusal([](double x) { return solveByQr(banded(2, x)); }, kCause, 0);
  expectRefusal([](double x) { return MatrixXd{{x, 1}, {0, 2}}.determinant(); }, kCause, 0);
  expectRefusal([](double x) { return Sparse(withCorners(x).sparseView()).sum(); }, kCause, 0);
  const auto pruned = [](double x) {
    Sparse a(1, 1);
    a.insert(0, 0) = x;
    a.prune(0.0);
    return a.sum();
  };
  expectRefusal(pruned, kCause, 0);
  const auto turned = [](double x) {
    const Eigen::AngleAxisd turn(Eigen::Quaterniond(1, x, 0, 0));
    return turn.angle() * turn.axis().x();
  };
  expectRefusal(turned, kCause, 0);
  // The slopes sum to zero.
  expectRefusal([](double x) { return iterate(Vector3d(x, -x, 0)); }, kCause, 0);
}

TEST(Shortcuts, ZerosThatStayZeroAreHarmless) {
  expectDifferences([](const Numbers& p) { return solveByQr(banded(p[0], p[1])); }, {2, 0.5});
  expectDifferences([](const Numbers& p) { return solveByQr(banded(p[0], 0 * p[1])); }, {2, 0.5});
  expectSlope([](double x) { return x + iterate(Vector3d::Zero() * x); }, 1);
  const auto both = [](const Numbers& p) {
    return Numbers{4 * p[0] + iterate(Vector3d::Zero() * p[0]), solveByQr(banded(p[0], 0 * p[0]))};
  };
  const auto rows = revenant::jacobian(both, Numbers{2}, revenant::Parallel{}).rows;
  EXPECT_NEAR(rows[0][0], 4, 1e-12);
  EXPECT_NEAR(rows[1][0], -2.5 / 4, 1e-12);
}

template <class Solver>
double solveChain(double stiffness, double load) {
  constexpr int kSize = 40;
  Sparse a(kSize, kSize);
  VectorXd b(kSize);
  for (int i = 0; i < kSize; ++i) {
    a.insert(i, i) = stiffness;
    if (i > 0) a.insert(i, i - 1) = -1;
    if (i > 0) a.insert(i - 1, i) = -1;
    // An eigenvector.
    b[i] = std::sin(std::numbers::pi * (i + 1) / (kSize + 1));
  }
  b[3] += load;
  Solver solver(a);
  solver.setTolerance(1e-12);
  return weigh(solver.solve(b));
}

template <class Solver>
void expectEarlyEndsToBeJudged() {
  expectRefusal([](double x) { return solveChain<Solver>(3, x); },
                "before its slopes have converged", 0);
  const auto f = [](const Numbers& p) { return solveChain<Solver>(p[0], p[1] * p[2]); };
  expectDifferences(f, {3, 0, 0});
  expectDifferences(f, {3, 1, 0.5});
}

TEST(Shortcuts, AKrylovSolverThatEndsAtOnceIsRefusedUnlessItsSlopesAreSolvedToo) {
  expectEarlyEndsToBeJudged<Eigen::ConjugateGradient<Sparse>>();
  expectEarlyEndsToBeJudged<Eigen::BiCGSTAB<Sparse>>();
  expectEarlyEndsToBeJudged<Eigen::MINRES<Sparse>>();
  expectEarlyEndsToBeJudged<Eigen::GMRES<Sparse>>();
}

TEST(Shortcuts, AQzIterationHasTheRightSlopeOrIsRefused) {
  const auto f = [](const Numbers& x) {
    const MatrixXd b = MatrixXd::Map(x.data(), 3, 3) + 7 * MatrixXd::Identity(3, 3);
    const Eigen::RealQZ<MatrixXd> qz(MatrixXd::Map(x.data(), 3, 3).transpose(), b);
    return weigh((qz.matrixQ() * qz.matrixS() * qz.matrixZ()).transpose().reshaped());
  };
  // One in ten thousand has a gradient that is mostly rounding.
  constexpr int kCount = 30'000;
  std::mt19937 random(5);
  int refused = 0;
  for (int k = 0; k < kCount; ++k) {
    Numbers x(9);
    for (double& each : x) each = std::uniform_int_distribution(-2, 2)(random);
    try {
      const Numbers gradient = revenant::gradient(f, x).gradient;
      for (int i = 0; i < 9; ++i) ASSERT_NEAR(gradient[i], 1 + 0.125 * i, 1e-3) << k;
    } catch (const revenant::Error&) {
      ++refused;
    }
  }
  EXPECT_LT(refused, kCount * 3 / 10);
}

TEST(Shortcuts, RotationsFollowAZero) {
  const auto turned = [](const Numbers& p) {
    Eigen::JacobiRotation<double> rotation;
    rotation.makeGivens(p[0], p[1]);
    Vector3d v(1, 2, 3);
    v.applyOnTheLeft(0, 1, rotation);
    return weigh(v);
  };
  expectDifferences(turned, {2, 0});
  expectDifferences(turned, {0, -2});
  const auto diagonalising = [](const Numbers& p) {
    Eigen::JacobiRotation<double> rotation;
    rotation.makeJacobi(p[0], p[1], 3);
    return rotation.s();
  };
  expectDifferences(diagonalising, {1, 0});
}

TEST(Shortcuts, AreFoundInCheckpointedStepsAndParallelLoops) {
  double slope = 0;
  const auto f = [&](double x) {
    const auto term = [&](std::size_t) { return x * std::cyl_bessel_j(0, slope * (x - 1.5)); };
    double sum = revenant::parallel_reduce(0, 4, 0.0, term);
    revenant::checkpointed_for(5, revenant::Snapshots{2}, [&](std::size_t k) { sum += term(k); });
    return sum;
  };
  expectSlope(f, 9);
  slope = 1;
  expectRefusal(f, kCause);
}

TEST(Shortcuts, AnIterationAtRestMayEndByAnyOfEigensNorms) {
  const auto check = [](auto isDone) {
    const auto f = [&](double load) {
      Eigen::VectorXd x = Eigen::VectorXd::Zero(40);
      for (Eigen::VectorXd last;;) {
        last = x;
        x = (load + 0.01 * last.sum() + 0.1 * last.array()).matrix();
        if (isDone(x, last)) return x[3];
      }
    };
    expectRefusal(f, "before its slopes have converged", 0);
    expectSlopeNear(f, 2, 1, 1e-9);
  };
  using Given = const Eigen::VectorXd&;
  check([](Given x, Given last) { return (x - last).lpNorm<Eigen::Infinity>() < 1e-11; });
  check([](Given x, Given last) { return (x - last).cwiseAbs().sum() < 1e-11; });
  check([](Given x, Given last) { return x.isApprox(last, 1e-11); });
}

}  // namespace
