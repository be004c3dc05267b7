// Functions of many statements, as a generator writes them. Their twins are cut into pieces.
#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <utility>
#include <vector>

#include "errors.hpp"

namespace {

constexpr std::size_t kSpecies = 7;

using Numbers = std::vector<double>;

template <std::size_t k>
[[gnu::always_inline]] inline void react(const double* amounts, double* changes) {
  const double a = amounts[k % kSpecies];
  const double b = amounts[k / 3 % kSpecies];
  double rate = 1e-3 * a * std::exp(-1e-3 * k / b) / (1 + changes[k / 2 % kSpecies]);
  if (k % 5 == 0 && a > b) rate *= std::sin(a);
  // A loop must stay whole in its piece.
  for (int pass = 0; k % 100 == 0 && pass < 4 * a; ++pass) rate += 1e-3 * std::cos(rate * b);
  changes[k % kSpecies] -= rate;
  changes[k / 5 % kSpecies] += rate;
}

#pragma clang diagnostic ignored "-Wvla-cxx-extension"

template <std::size_t... ks>
[[gnu::always_inline]] inline void reactAll(Numbers& amounts, double* changes,
                                            std::index_sequence<ks...> /*all*/) {
  std::fill_n(changes, amounts.size(), 0);
  // A fold may not be this long.
  [[maybe_unused]] const std::array<int, sizeof...(ks)> done{
      (react<ks>(amounts.data(), changes), 0)...};
  for (std::size_t k = 0; k < kSpecies; ++k) amounts[k] += changes[k];
}

[[gnu::noinline]] void advance(Numbers& amounts, int steps) {
  for (int step = 0; step < steps; ++step) {
    {
      // The stack is restored after it, in the middle of the function.
      double changes[amounts.size()];  // NOLINT(*-avoid-c-arrays)
      reactAll(amounts, changes, std::make_index_sequence<300>());
    }
    std::array<double, kSpecies> changes{};
    reactAll(amounts, changes.data(), std::make_index_sequence<250>());
    if (amounts[0] > 2) throw std::range_error("too much");
  }
}

double yieldOf(Numbers amounts) {
  try {
    advance(amounts, static_cast<int>(amounts.size()) - 4);
  } catch (const std::range_error&) {
    amounts[1] *= amounts[0];
  }
  return amounts[1] * amounts[4] + amounts[6];
}

TEST(LongFunctions, AgreeWithDifferencesWhetherOrNotTheyThrow) {
  for (const double first : {0.63, 2.63}) {
    const Numbers x{first, 1.13, 0.91, 1.37, 0.83, 1.61, 1.07};
    const auto [value, gradient] = revenant::gradient(yieldOf, x);
    EXPECT_NEAR(value, yieldOf(x), 1e-13);
    for (std::size_t k = 0; k < kSpecies; ++k) {
      Numbers above = x;
      Numbers below = x;
      Numbers direction(kSpecies);
      above[k] += 1e-6;
      below[k] -= 1e-6;
      direction[k] = 1;
      EXPECT_NEAR(gradient[k], (yieldOf(above) - yieldOf(below)) / 2e-6, 1e-8);
      EXPECT_NEAR(revenant::tangent(yieldOf, x, direction).slope, gradient[k], 1e-13);
    }
  }
}

}  // namespace
