// Each routine works on parts of one array of inputs, whose every element then affects the result.
// The oracles are finite differences of the library itself, and the tangent against the adjoint.
#include <cblas.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <revenant/revenant.hpp>
#include <vector>

#include "../api/errors.hpp"

// In each of the styles in which C programs declare them.
extern "C" {
double ddot_(const int*, const double*, const int*, const double*, const int*);
int daxpy_(const int*, const double*, const double*, const int*, double*, const int*);
void dscal_(const int*, const double*, double*, const int*);
double dnrm2_(const int*, const double*, const int*);
void dgemv_(const char*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double*,
            const int*, std::size_t, std::size_t);
void dgesv_(const int*, const int*, double*, const int*, int*, double*, const int*, int*);
}

namespace {

using Vector = std::vector<double>;

constexpr std::size_t kRoom = 40;
constexpr int kTrials = 100;

struct Arguments {
  double alpha, beta;
  double *a, *b, *c;
};

class Blas : public testing::Test {
 protected:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  bool coin() { return between(0, 1) == 1; }
  int step() { return between(1, 3) * (coin() ? 1 : -1); }
  CBLAS_TRANSPOSE transpose() { return coin() ? CblasTrans : CblasNoTrans; }
  static const char* letter(CBLAS_TRANSPOSE op) { return op == CblasTrans ? "t" : "N"; }

  template <class Call>
  void check(Call call) {
    Vector x(3 * kRoom + 2);
    for (double& each : x) each = std::uniform_real_distribution(-1.0, 1.0)(random_);
    const auto f = [&](Vector w) {
      call(Arguments{w[0], w[1], &w[2], &w[2 + kRoom], &w[2 + 2 * kRoom]});
      double result = 0;
      for (std::size_t k = 0; k < w.size(); ++k) result += std::atan(w[k] + std::sin(k));
      return result;
    };
    const auto report = revenant::check_gradient(f, x);
    ASSERT_TRUE(report) << report;
    ASSERT_LT(report.dot_product_error, 1e-11) << report;
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(Blas, VectorRoutines) {
  for (int trial = 0; trial < kTrials && !HasFailure(); ++trial) {
    const int n = between(-1, 9);
    const int i = between(-3, 3);
    const int j = step();
    const int forwards = between(1, 3);
    check([&](Arguments v) {
      v.c[30] = cblas_ddot(n, v.a, i, v.b, j) + cblas_ddot(n, v.a, j, v.a, 1);
      cblas_daxpy(n, v.alpha, v.a, i, v.b, j);
      cblas_dscal(n, v.beta, v.b, j);
      v.c[31] = cblas_dnrm2(n, v.b, forwards);
    });
    check([&](Arguments v) {
      v.c[30] = ddot_(&n, v.a, &i, v.b, &j);
      daxpy_(&n, &v.alpha, v.a, &i, v.b, &j);
      dscal_(&n, &v.beta, v.b, &j);
      v.c[31] = dnrm2_(&n, v.b, &forwards);
    });
  }
}

TEST_F(Blas, Gemv) {
  for (int trial = 0; trial < kTrials && !HasFailure(); ++trial) {
    const int m = between(0, 5);
    const int n = between(0, 5);
    const int leading = std::max({m, n, 1}) + between(0, 2);
    const int i = step();
    const int j = step();
    const auto op = transpose();
    const auto layout = coin() ? CblasRowMajor : CblasColMajor;
    check([&](Arguments v) {
      cblas_dgemv(layout, op, m, n, v.alpha, v.a, leading, v.b, i, v.beta, v.c, j);
    });
    check([&](Arguments v) {
      dgemv_(letter(op), &m, &n, &v.alpha, v.a, &leading, v.b, &i, &v.beta, v.c, &j);
    });
  }
}

TEST_F(Blas, Gemm) {
  for (int trial = 0; trial < kTrials && !HasFailure(); ++trial) {
    const int m = between(0, 5);
    const int n = between(1, 5);
    const int k = between(0, 5);
    const int leading = std::max({m, n, k}) + between(0, 2);
    const auto aOp = transpose();
    const auto bOp = transpose();
    const auto layout = coin() ? CblasRowMajor : CblasColMajor;
    const bool squares = coin();
    check([&](Arguments v) {
      cblas_dgemm(layout, aOp, bOp, m, n, k, v.alpha, v.a, leading, squares ? v.a : v.b, leading,
                  v.beta, v.c, leading);
    });
    check([&](Arguments v) {
      dgemm_(letter(aOp), letter(bOp), &m, &n, &k, &v.alpha, v.a, &leading, v.b, &leading, &v.beta,
             v.c, &leading, 1, 1);
    });
  }
}

TEST_F(Blas, GesvWithItsFactors) {
  for (int trial = 0; trial < kTrials && !HasFailure(); ++trial) {
    const int n = between(1, 5);
    const int columns = between(1, 3);
    const int leading = n + between(0, 2);
    const int shift = between(0, 4);
    check([&](Arguments v) {
      // Well conditioned, and its pivots are off the diagonal.
      for (int k = 0; k < n; ++k) v.a[(k + shift) % n + k * leading] += 6;
      std::vector<int> pivots(n);
      int info = 0;
      dgesv_(&n, &columns, v.a, &leading, pivots.data(), v.b, &leading, &info);
    });
  }
}

TEST_F(Blas, AConstantMatrixIsSavedOnceAndAnUnsetResultIsNotRead) {
  constexpr int kSize = 100;
  const Vector a(kSize * kSize, 1.0 / kSize);
  const auto f = [&](Vector x) {
    for (int k = 0; k < 20; ++k) {
      Vector y(kSize, NAN);
      cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kSize, 1, kSize, 1, a.data(), kSize,
                  x.data(), kSize, 0, y.data(), kSize);
      x = y;
    }
    return x[0];
  };
  EXPECT_NEAR(revenant::gradient(f, Vector(kSize, 1)).gradient[7], 1.0 / kSize, 1e-14);
  EXPECT_LT(revenant::statistics().peak_tape_bytes, 2 * sizeof(double) * a.size());
  EXPECT_NEAR(revenant::tangent(f, Vector(kSize, 1), Vector(kSize, 2)).slope, 2, 1e-12);
}

TEST_F(Blas, ARootOfZeroThatARoutineRaisesIsRefused) {
  const auto check = [](auto raise, double slope) {
    const auto f = [&](double x) { return raise(Vector{std::sqrt(x), 0}); };
    expectRefusal(f, "an infinite slope", 0);
    expectSlopeNear(f, slope, 0.5, 1e-14);
    expectSlope([&](double x) { return x + raise(Vector{std::sqrt(0 * x), 0}); }, 1);
  };
  check([](const Vector& r) { return cblas_ddot(2, r.data(), 1, r.data(), 1); }, 1);
  check([](const Vector& r) { return std::pow(cblas_dnrm2(2, r.data(), 1), 2); }, 1);
  check([](Vector r) { return cblas_dscal(2, -r[0], r.data(), 1), r[0]; }, -1);
}

TEST_F(Blas, TheNormHasSlopeZeroAtTheOriginAndInvalidArgumentsAreRefused) {
  const auto norm = [](const Vector& x) { return cblas_dnrm2(2, x.data(), 1); };
  EXPECT_EQ(revenant::gradient(norm, Vector(2)).gradient, Vector(2));
  const auto narrow = [](Vector x) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, 2, 2, 1, x.data(), 1, &x[4], 1, 0, &x[6], 1);
    return x[6];
  };
  EXPECT_TRUE(mentions(errorOf([&] { revenant::gradient(narrow, Vector(8)); }), "'dgemv'"));
}

}  // namespace
