#include <gtest/gtest.h>
#include <revenant/revenant.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace {

// The system is x[k] diagonal[k] - x[k - 1] coupling = b[k].
struct Matrix {
  std::array<double, 4> diagonal;
  double coupling;
  int sweeps;
};

int copiesAlive = 0;

const Matrix& matrixOf(const void* a) { return *static_cast<const Matrix*>(a); }

void multiply(const void* a, const double* x, double* y, std::size_t n) {
  for (std::size_t k = 0; k < n; ++k) {
    y[k] = matrixOf(a).diagonal[k] * x[k] - (k > 0 ? matrixOf(a).coupling * x[k - 1] : 0);
  }
}

void solve(const void* a, const double* b, double* x, std::size_t n) {
  for (int sweep = 0; sweep < matrixOf(a).sweeps; ++sweep) {
    for (std::size_t k = 0; k < n; ++k) {
      x[k] = (b[k] + (k > 0 ? matrixOf(a).coupling * x[k - 1] : 0)) / matrixOf(a).diagonal[k];
    }
  }
}

void solveTransposed(const void* a, const double* b, double* x, std::size_t n) {
  for (std::size_t k = n; k-- > 0;) {
    x[k] = (b[k] + (k + 1 < n ? matrixOf(a).coupling * x[k + 1] : 0)) / matrixOf(a).diagonal[k];
  }
}

void* copy(const void* a) {
  ++copiesAlive;
  return new Matrix(matrixOf(a));
}

void release(void* a) {
  --copiesAlive;
  delete static_cast<Matrix*>(a);
}

struct Settings {
  revenant_linear_system system{multiply, solve, solveTransposed, copy, release};
  int sweeps = 1;
};

// Two solves in place, between which the matrix is overwritten.
double cost(const double* p, std::size_t /*n*/, void* context) {
  const auto& settings = *static_cast<const Settings*>(context);
  Matrix a{{p[0], p[1], p[2], p[3]}, p[4], settings.sweeps};
  std::array<double, 4> u{p[1], 1, p[4], 2};
  revenant_linear_solve(&settings.system, &a, u.data(), u.data(), 4);
  a.coupling *= u[2];
  revenant_linear_solve(&settings.system, &a, u.data(), u.data(), 4);
  return u[0] + u[1] * u[2] + u[3];
}

constexpr std::array<double, 5> kPoint{2, 3, 1.5, 2.5, 0.7};

TEST(CLinearSolve, AgreesWithDifferencesAndTheTangent) {
  Settings settings;
  EXPECT_EQ(revenant_check_gradient(cost, &settings, kPoint.data(), 5, 1e-8, nullptr), REVENANT_OK)
      << revenant_error_message();
  EXPECT_EQ(copiesAlive, 0);
}

TEST(CLinearSolve, TheTapeDoesNotGrowWithTheIterations) {
  const auto tapeWith = [](int sweeps) {
    Settings settings{.sweeps = sweeps};
    std::array<double, 5> gradient{};
    EXPECT_EQ(revenant_gradient(cost, &settings, kPoint.data(), 5, nullptr, gradient.data()),
              REVENANT_OK);
    return revenant_statistics().peak_tape_bytes;
  };
  EXPECT_EQ(tapeWith(1), tapeWith(1000));
}

TEST(CLinearSolve, SmallDerivativesSurviveAnAbsoluteTolerance) {
  Settings settings;
  std::array<double, 5> expected{};
  ASSERT_EQ(revenant_gradient(cost, &settings, kPoint.data(), 5, nullptr, expected.data()),
            REVENANT_OK);
  settings.system.solve_transposed = [](const void* a, const double* b, double* x, std::size_t n) {
    if (std::any_of(b, b + n, [](double each) { return std::abs(each) > 1e-10; }))
      solveTransposed(a, b, x, n);
  };
  const auto smallCost = [](const double* p, std::size_t n, void* context) {
    return 0x1p-60 * cost(p, n, context);
  };
  std::array<double, 5> gradient{};
  ASSERT_EQ(revenant_gradient(smallCost, &settings, kPoint.data(), 5, nullptr, gradient.data()),
            REVENANT_OK);
  for (std::size_t k = 0; k < 5; ++k) EXPECT_EQ(0x1p60 * gradient[k], expected[k]);
}

TEST(CLinearSolve, Failures) {
  Settings settings;
  settings.system.copy = [](const void*) -> void* { return nullptr; };
  std::array<double, 5> gradient{};
  EXPECT_EQ(revenant_gradient(cost, &settings, kPoint.data(), 5, nullptr, gradient.data()),
            REVENANT_OUT_OF_MEMORY);
  settings.system.solve = nullptr;
  EXPECT_EQ(revenant_linear_solve(&settings.system, nullptr, kPoint.data(), gradient.data(), 4),
            REVENANT_MISUSE);
}

}  // namespace
