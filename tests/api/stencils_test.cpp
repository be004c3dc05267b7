// Stencils on small whole numbers, whose gradients are exact in any order of summing.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <revenant/revenant.hpp>
#include <vector>

namespace {

constexpr int kMargin = 12;

template <int stride, int... offsets, class Real>
[[gnu::noinline]] void apply(Real* out, const Real* first, const Real* weights, int count) {
  for (int k = 0; k < count; ++k)
    out[k] = weights[k] * first[k * stride] * ((offsets * first[k * stride + offsets]) + ...);
}

template <class Real, int stride, int... offsets>
void expectTheManualAdjoint(std::mt19937& random) {
  const int count = 90 + static_cast<int>(random() % 60);
  const int start = kMargin + (stride < 0 ? -stride * count : 0);
  std::vector<Real> u(std::abs(stride) * count + 2 * kMargin);
  std::vector<Real> weights(count);
  for (auto* numbers : {&u, &weights}) {
    for (Real& each : *numbers) each = static_cast<Real>(random() % 7) - 3;
  }
  const auto f = [&](const std::vector<Real>& at) {
    std::vector<Real> out(count);
    apply<stride, offsets...>(out.data(), &at[start], weights.data(), count);
    Real sum = 0;
    for (const Real each : out) sum += each;
    return sum;
  };
  std::vector<Real> expected(u.size());
  for (int k = 0; k < count; ++k) {
    const int centre = start + k * stride;
    for (const int offset : {offsets...}) {
      expected[centre] += weights[k] * static_cast<Real>(offset) * u[centre + offset];
      expected[centre + offset] += weights[k] * static_cast<Real>(offset) * u[centre];
    }
  }
  EXPECT_EQ(revenant::gradient(f, u).gradient, expected) << count << " steps of " << stride;
}

TEST(Stencils, HaveTheManualAdjoint) {
  std::mt19937 random(3);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the test must repeat.
  for (int trial = 0; trial < 20; ++trial) {
    expectTheManualAdjoint<double, 1, -1, 1>(random);
    expectTheManualAdjoint<float, 1, -2, -1, 1, 2>(random);
    expectTheManualAdjoint<double, -1, -3, 1>(random);
    expectTheManualAdjoint<float, -2, -2, -1, 1, 4>(random);
    expectTheManualAdjoint<double, 3, -3, 1, 4, 6>(random);
    expectTheManualAdjoint<double, 1, -9, -5, 4, 9>(random);
  }
}

TEST(Stencils, AnInfinityThatNothingUsesIsHarmless) {
  constexpr int kCount = 200;
  std::vector<double> u(kCount + 1, 2);
  u[kCount / 2] = std::numeric_limits<double>::infinity();
  const std::vector<double> weights(kCount, 1);
  const auto f = [&](const std::vector<double>& at) {
    std::vector<double> out(kCount);
    apply<1, 1>(out.data(), at.data(), weights.data(), kCount);
    return out[kCount / 2 + 1];
  };
  std::vector<double> expected(u.size());
  expected[kCount / 2 + 1] = expected[kCount / 2 + 2] = 2;
  EXPECT_EQ(revenant::gradient(f, u).gradient, expected);
}

}  // namespace
