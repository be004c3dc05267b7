// Each rank calls its rules as it sees fit, so one that communicates is refused.
#include <gmock/gmock.h>

#include "../api/errors.hpp"
#include "oracle.hpp"

extern "C" double native_sum(double term, int is_shared);

namespace {

using testing::HasSubstr;

double summed(double term) { return total(term); }
double summedRule(double term, double* partials) {
  partials[0] = 1;
  return total(term);
}
REVENANT_RULE(summed, summedRule);

double sumByRule(double term, int isShared) {
  static constexpr revenant_array_rule kSum{
      [](const revenant_array* v, const void* data) {
        v[1].values[0] = native_sum(v[0].values[0], *static_cast<const int*>(data));
      },
      [](const revenant_array* v, const void* data) {
        v[0].derivatives[0] = native_sum(v[1].derivatives[0], *static_cast<const int*>(data));
      },
      [](const revenant_array* v, const void* data) {
        v[1].derivatives[0] = native_sum(v[0].derivatives[0], *static_cast<const int*>(data));
      }};
  double sum = 0;
  const std::array operands{revenant_reads(&term, 1), revenant_writes(&sum, 1)};
  revenant_apply(&kSum, operands.data(), operands.size(), &isShared, sizeof isShared);
  return sum;
}

// Each rank holds one row of a + (a matrix of ones).
Vector multiplyAcross(const double& a, const Vector& x) { return {a * x[0] + total(x[0])}; }
Vector solveAcross(const double& a, const Vector& b) {
  return {(b[0] - total(b[0]) / (a + sizeOf())) / a};
}
Vector multiplyAlone(const double& a, const Vector& x) { return {a * x[0]}; }
Vector solveAlone(const double& a, const Vector& b) { return {b[0] / a}; }

template <class F>
void expectRefusedEverywhere(F f, const char* cause) {
  for (const std::string& message : errorsOfBothModes(f)) EXPECT_THAT(message, HasSubstr(cause));
}

TEST(Rules, PartialsCannotAccountForOtherRanks) {
  expectRefusedEverywhere([](double x) { return total(summed(x) * x); }, "it calls MPI");
}

TEST(Rules, ALibraryThatCommunicatesInARuleIsRefused) {
  // Only one rank would call the adjoint.
  const auto f = [](double x) { return sumByRule(x, 1) * (rankIn() == 0 ? 1 : 0); };
  expectRefusedEverywhere(f, "communicates with other ranks");
}

TEST(Rules, ASystemThatSpansRanksIsRefused) {
  for (auto* solve : {solveAcross, solveAlone}) {
    const auto f = [&](double x) {
      const Vector b{rankIn() == 0 ? x : 0};
      return revenant::linear_solve(5.0, b, multiplyAcross, solve, solve)[0];
    };
    expectRefusedEverywhere(f, "communicates with other ranks");
  }
}

TEST(Rules, ThoseThatKeepToTheirRankWork) {
  expectExactDerivatives([](const Vector& x) {
    const Vector b{sumByRule(x[1] * x[2], 0), total(x[3])};
    const auto solved = [&](double each) {
      return revenant::linear_solve(x[0], Vector{each}, multiplyAlone, solveAlone, solveAlone)[0];
    };
    return solved(b[0]) * solved(b[1]);
  });
}

}  // namespace
