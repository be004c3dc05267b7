// A table with a slope of 3, for functions that meet the edges of its cells.
#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include "errors.hpp"

using Numbers = std::vector<double>;

// The plain program cannot know these.
inline volatile int cells = 4;
inline volatile double unit = 1;

inline const Numbers kKnots{0, 1, 2, 3, 4};
inline const Numbers kTable{0, 3, 6, 9, 12};

template <class F>
void expectRight(F f, std::source_location test = std::source_location::current()) {
  for (const double x : {1.0, 2.0, 2.5, 3.0}) expectSlopeNear(f, 3, x, 1e-14, test);
}

template <class F>
void expectRefusedOnEdge(F f, std::source_location test = std::source_location::current()) {
  expectRefusal(f, "cannot differentiate a", 2, test);
  std::minstd_rand random(test.line());
  for (int k = 0; k < 8; ++k)
    expectSlopeNear(f, 3, std::uniform_real_distribution(0.5, 3.5)(random), 1e-14, test);
  expectSlope([&](double x) { return x + f(2 + 0 * x); }, 1, 0.5, test);
}

// For a form that the flags decide.
template <class F>
void expectRightOrRefused(F f, std::source_location test = std::source_location::current()) {
  const std::string message = errorOf([&] { expectSlopeNear(f, 3, 2, 1e-14, test); });
  EXPECT_TRUE(mentions(message, "nothing was thrown") ||
              mentions(message, "cannot differentiate a"))
      << message << " at line " << test.line();
  expectSlopeNear(f, 3, 2.1, 1e-14, test);
}

inline double fractionIn(std::ptrdiff_t cell, double x) {
  return (x - kKnots[cell]) / (kKnots[cell + 1] - kKnots[cell]);
}

// The sum of what each cell gives.
template <class Share>
auto overCells(Share share) {
  return [=](double x) {
    double sum = 0;
    for (int k = 0, count = cells; k < count; ++k) sum += share(x, k);
    return sum;
  };
}
