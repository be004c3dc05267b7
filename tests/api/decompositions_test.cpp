// Eigen's eigensolvers and singular value decompositions. Matrices of small integers are the hard
// ones: iterations end early on them, and their entries tie or vanish.
#include <Eigen/Dense>
#include <complex>
#include <numeric>
#include <random>
#include <vector>

#include "errors.hpp"

namespace {

using Eigen::Matrix3d;
using Eigen::MatrixXcd;
using Eigen::MatrixXd;
using Numbers = std::vector<double>;

constexpr const char* kRepeated = "repeated eigenvalue";

// Those of the matrix that is being tried. A few functions serve all sizes, to keep the build
// short.
Eigen::Index rows = 3, columns = 3;
unsigned options = 0;

MatrixXd realOf(const Numbers& x) { return MatrixXd::Map(x.data(), rows, columns); }

MatrixXcd complexOf(const Numbers& x) {
  return MatrixXcd::Map(reinterpret_cast<const std::complex<double>*>(x.data()), rows, columns);
}

template <class Matrix>
double weigh(const Matrix& a) {
  double sum = 0;
  for (int j = 0; j < a.cols(); ++j) {
    for (int i = 0; i < a.rows(); ++i)
      sum += std::real(a(i, j)) * std::sin(1 + i + 3 * j) + std::imag(a(i, j)) * std::cos(i - j);
  }
  return sum;
}

template <class Solver>
double weighEigenpairs(const Solver& solver) {
  return weigh(solver.eigenvalues()) + weigh(solver.eigenvectors());
}

template <class Solver>
double weighSingularTriples(const Solver& solver) {
  return weigh(solver.singularValues()) + (solver.computeU() ? weigh(solver.matrixU()) : 0) +
         (solver.computeV() ? weigh(solver.matrixV()) : 0);
}

using Function = double (*)(const Numbers&);

Numbers randomNumbers(std::mt19937& random, bool areDigits) {
  Numbers x(2 * rows * columns);
  for (double& each : x) {
    each = areDigits ? std::uniform_int_distribution(-2, 2)(random)
                     : std::uniform_real_distribution(-1.0, 1.0)(random);
  }
  return x;
}

// One pair of calls for all functions, which are then reached through a pointer.
std::pair<double, double> slopesOf(Function f, const Numbers& x, const Numbers& direction) {
  const Numbers gradient = revenant::gradient(f, x).gradient;
  return {std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0),
          revenant::tangent(f, x, direction).slope};
}

void expectDifferences(Function f, double step = 1e-6, double tolerance = 1e-6) {
  std::mt19937 random(1);
  int smooth = 0;
  for (int k = 0; k < 8; ++k) {
    const Numbers x = randomNumbers(random, false);
    const Numbers direction = randomNumbers(random, false);
    const auto along = [&](double distance) {
      Numbers y = x;
      for (std::size_t i = 0; i < y.size(); ++i) y[i] += distance * direction[i];
      return f(y);
    };
    // The sign of a vector may come from rounding.
    if (std::abs(along(step) + along(-step) - 2 * along(0)) > step) continue;
    ++smooth;
    const double expected = (along(step) - along(-step)) / (2 * step);
    const auto [adjoint, tangent] = slopesOf(f, x, direction);
    const double bound = tolerance * (1 + std::abs(expected));
    EXPECT_NEAR(adjoint, expected, bound) << rows << " by " << columns << ", options " << options;
    EXPECT_NEAR(tangent, expected, bound) << rows << " by " << columns << ", options " << options;
  }
  EXPECT_GE(smooth, 4);
}

// `f` multiplies a decomposition out again and takes the matrix away, so it has no slope.
void expectZero(Function f) {
  constexpr int kTries = 1500;
  std::mt19937 random(2);
  int refused = 0;
  for (int k = 0; k < kTries; ++k) {
    rows = columns = 2 + k % 4;
    const Numbers x = randomNumbers(random, true);
    try {
      const auto [adjoint, tangent] = slopesOf(f, x, randomNumbers(random, false));
      ASSERT_NEAR(adjoint, 0, 1e-6) << k;
      ASSERT_NEAR(tangent, 0, 1e-6) << k;
    } catch (const revenant::Error& error) {
      ASSERT_PRED2(mentions, error.what(), kRepeated);
      ++refused;
    }
  }
  EXPECT_LT(refused, kTries / 10);
}

TEST(Decompositions, SymmetricOnesAgreeWithDifferences) {
  for (const int n : {1, 2, 5}) {
    rows = columns = n;
    expectDifferences([](const Numbers& x) {
      Eigen::SelfAdjointEigenSolver<MatrixXd> solver(realOf(x));
      const double dense = weighEigenpairs(solver);
      solver.computeFromTridiagonal(realOf(x).diagonal(), realOf(x).col(0).head(rows - 1));
      return dense + weighEigenpairs(solver) +
             weighEigenpairs(Eigen::SelfAdjointEigenSolver<MatrixXcd>(complexOf(x)));
    });
  }
}

TEST(Decompositions, SoDoFloatsThatAreStoredByRows) {
  rows = columns = 3;
  using Small = Eigen::Matrix<float, 3, 3, Eigen::RowMajor>;
  const auto f = [](const Numbers& x) {
    const Small a = Matrix3d::Map(x.data()).cast<float>();
    return weigh(Eigen::SelfAdjointEigenSolver<Small>().computeDirect(a).eigenvalues()) +
           weighSingularTriples(Eigen::JacobiSVD<Small>(a, Eigen::ComputeFullV));
  };
  expectDifferences(f, 2e-3, 1e-2);
}

TEST(Decompositions, SoDoSingularVectorsOfEveryShape) {
  for (const unsigned u : {0, +Eigen::ComputeThinU, +Eigen::ComputeFullU}) {
    for (const unsigned v : {0, +Eigen::ComputeThinV, +Eigen::ComputeFullV}) {
      options = u | v;
      for (const auto& shape : {std::pair{3, 3}, {5, 3}, {2, 5}}) {
        std::tie(rows, columns) = shape;
        expectDifferences([](const Numbers& x) {
          return weighSingularTriples(Eigen::JacobiSVD<MatrixXd>(realOf(x), options));
        });
      }
    }
  }
}

TEST(Decompositions, EigensOwnChoiceOfPhaseIsFollowed) {
  rows = columns = 2;
  expectDifferences([](const Numbers& x) {
    const MatrixXd turning = realOf(x) + MatrixXd{{0, 3}, {-3, 0}};
    return weighEigenpairs(Eigen::EigenSolver<MatrixXd>(turning)) +
           weighEigenpairs(Eigen::ComplexEigenSolver<MatrixXcd>(complexOf(x)));
  });
}

TEST(Decompositions, SymmetricMatricesOfDigitsAreRebuilt) {
  expectZero([](const Numbers& x) {
    const MatrixXd a = realOf(x) + realOf(x).transpose();
    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(a);
    const MatrixXd& v = solver.eigenvectors();
    return weigh(MatrixXd(v * solver.eigenvalues().asDiagonal() * v.transpose() - a));
  });
}

TEST(Decompositions, SoAreGeneralOnes) {
  expectZero([](const Numbers& x) {
    const Eigen::RealSchur<MatrixXd> schur(realOf(x));
    const MatrixXd& u = schur.matrixU();
    return weigh(MatrixXd(u * schur.matrixT() * u.transpose() - realOf(x)));
  });
  expectZero([](const Numbers& x) {
    const MatrixXd a = realOf(x);
    const Eigen::EigenSolver<MatrixXd> solver(a, false);
    return solver.eigenvalues().array().square().sum().real() - (a * a).trace();
  });
  expectZero([](const Numbers& x) {
    const Eigen::ComplexEigenSolver<MatrixXcd> solver(complexOf(x));
    const MatrixXcd& v = solver.eigenvectors();
    return weigh(MatrixXcd(complexOf(x).lazyProduct(v) - v * solver.eigenvalues().asDiagonal()));
  });
}

template <class Matrix>
double svdResidual(const Matrix& a) {
  const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> svd(
      a, Eigen::ComputeFullU | Eigen::ComputeFullV);
  return weigh(
      Matrix(a.lazyProduct(svd.matrixV()) - svd.matrixU() * svd.singularValues().asDiagonal()));
}

TEST(Decompositions, SoAreSingularTriples) {
  expectZero([](const Numbers& x) { return svdResidual(realOf(x)); });
  expectZero([](const Numbers& x) { return svdResidual(complexOf(x)); });
}

MatrixXd coupled(double by, double second) { return MatrixXd{{2, by}, {by, second}}; }

TEST(Decompositions, ADiagonalMatrixHasSlopesOffItsDiagonal) {
  expectSlope(
      [](double x) {
        return Eigen::SelfAdjointEigenSolver<MatrixXd>(coupled(x, 4)).eigenvectors()(0, 1);
      },
      0.5, 0);
  expectSlope(
      [](double x) {
        return Eigen::EigenSolver<MatrixXd>(coupled(x, 4)).eigenvectors()(0, 1).real();
      },
      0.5, 0);
  expectSlope(
      [](double x) {
        return Eigen::JacobiSVD<MatrixXd>(coupled(x, 4), Eigen::ComputeThinU).matrixU()(0, 0);
      },
      0.5, 0);
}

TEST(Decompositions, RepeatedValuesHaveSlopesAndTheirVectorsAreRefused) {
  const auto trace = [](double x) {
    const MatrixXd a = coupled(x, 2 + x);
    return Eigen::SelfAdjointEigenSolver<MatrixXd>(a, Eigen::EigenvaluesOnly).eigenvalues().sum() +
           Eigen::JacobiSVD<MatrixXd>(a).singularValues().sum() +
           Eigen::EigenSolver<MatrixXd>(a, false).eigenvalues().sum().real() +
           Eigen::EigenSolver<MatrixXd>(MatrixXd(a * x), false).eigenvalues().sum().real();
  };
  expectSlope(trace, 3 + 4, 0);
  expectRefusal(
      [](double x) {
        return Eigen::SelfAdjointEigenSolver<MatrixXd>(coupled(x, 2)).eigenvectors()(0, 1);
      },
      kRepeated, 0);
  expectRefusal(
      [](double x) {
        return Eigen::JacobiSVD<MatrixXd>(coupled(x, 2), Eigen::ComputeThinU).matrixU()(0, 1);
      },
      kRepeated, 0);
  expectRefusal(
      [](double x) {
        return Eigen::EigenSolver<MatrixXd>(MatrixXd{{2, 1}, {x, 2}}, false)
            .eigenvalues()[0]
            .real();
      },
      kRepeated, 0);
}

TEST(Decompositions, AnIterationFromAHessenbergMatrixRefusesAZeroWithASlope) {
  const auto f = [](double x) {
    Eigen::RealSchur<MatrixXd> schur(2);
    return schur.computeFromHessenberg(coupled(x, 4), MatrixXd(MatrixXd::Identity(2, 2)), true)
        .matrixU()(0, 1);
  };
  expectRefusal(f, "special case", 0);
}

// As a strain is. At the identity, the vectors are multiplied by zeros.
double logarithm(const MatrixXd& a) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(a);
  const MatrixXd& v = solver.eigenvectors();
  return v.row(0).cwiseProduct(v.row(1)).dot(solver.eigenvalues().array().log().matrix());
}

TEST(Decompositions, ARepeatedValueIsRefusedOnlyIfTheInputsSplitIt) {
  expectRefusal([](double x) { return logarithm(coupled(x, 2) / 2); }, kRepeated, 0);
  expectSlope([](double x) { return x + logarithm(coupled(0, 2) * x); }, 1);
}

TEST(Decompositions, SolversMayOutliveCheckpointedStepsOrRunInParallel) {
  rows = columns = 3;
  expectDifferences([](const Numbers& x) {
    MatrixXd a = realOf(x);
    Eigen::SelfAdjointEigenSolver<MatrixXd> symmetric(a);
    Eigen::JacobiSVD<MatrixXd> svd(a);
    revenant::checkpointed_for(6, revenant::Snapshots{2}, [&](std::size_t step) {
      a.diagonal() += 0.1 * symmetric.eigenvalues() + 0.2 * svd.singularValues();
      if (step % 2 == 0) symmetric.compute(a);
      if (step % 3 == 0) svd.compute(a);
    });
    return revenant::parallel_reduce(0, 8, 0.0, [&](std::size_t k) {
      return weigh(Eigen::JacobiSVD<MatrixXd>(a * static_cast<double>(k + 1)).singularValues());
    });
  });
}

}  // namespace
