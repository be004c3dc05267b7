#include "compare.hpp"
#include "errors.hpp"

namespace {

// Heron's iteration, and one that contracts slowly to the same root.
double root(double a, double damping, double guess) {
  return revenant::fixed_point([&](double x) { return x + damping * (a / x - x); }, guess);
}

TEST(FixedPoint, HasTheDerivativeOfItsLimitEvenFromAnExactGuess) {
  for (const double guess : {1.0, 3.0}) {
    for (const double damping : {0.5, 0.02}) {
      const auto f = [&](double a) { return root(a, damping, guess * a / 9); };
      EXPECT_NEAR(revenant::gradient(f, 9.0).gradient, 1.0 / 6, 1e-10);
      EXPECT_NEAR(revenant::tangent(f, 9.0, 1.0).slope, 1.0 / 6, 1e-10);
      EXPECT_EQ(revenant::gradient(f, 9.0).value, f(9));
    }
  }
}

Numbers relaxed(const Numbers& p, const Numbers& u, double damping) {
  Numbers next;
  for (std::size_t k = 0; k < u.size(); ++k) {
    const double target = p[k % 3] + 0.3 * std::sin(u[(k + 1) % u.size()] * p[0]);
    next.push_back(u[k] + damping * (target - u[k]));
  }
  return next;
}

TEST(FixedPoint, AgreesWithTheUnrolledIterationWithATapeThatDoesNotGrow) {
  const Numbers p{0.7, -0.4, 1.3};
  const auto unrolled = [](const Numbers& q) {
    Numbers u(20);
    for (int k = 0; k < 100; ++k) u = relaxed(q, u, 1);
    return u[3] * u[4];
  };
  std::vector<std::size_t> tapes;
  for (const double damping : {1.0, 0.05}) {
    const auto f = [&](const Numbers& q) {
      const Numbers u = revenant::fixed_point(
          [&](const Numbers& v) { return relaxed(q, v, damping); }, Numbers(20));
      return u[3] * u[4];
    };
    const Numbers found = revenant::gradient(f, p).gradient;
    tapes.push_back(revenant::statistics().peak_tape_bytes);
    expectClose(found, revenant::gradient(unrolled, p).gradient, 1e-9);
  }
  EXPECT_EQ(tapes[0], tapes[1]);
}

TEST(FixedPoint, WorksInsideCheckpointedSteps) {
  expectSameAsPlain([](const Schedule& schedule, const Numbers& x, int& /*state*/) {
    Numbers p = x;
    schedule.loop(5, [&](std::size_t /*step*/) {
      p = revenant::fixed_point([&](const Numbers& v) { return relaxed(p, v, 1); }, p);
    });
    return p[0] * p[1];
  });
}

TEST(FixedPoint, FollowsStateOfItsOwnThatStartsAtItsLimit) {
  // The filter's limit is a, and x's is twice the filter's.
  const auto f = [](double a) {
    double filter = 2;
    return revenant::fixed_point(
        [&](double /*x*/) {
          filter = 0.5 * filter + 0.5 * a;
          return 2 * filter;
        },
        4.0);
  };
  EXPECT_NEAR(revenant::gradient(f, 2.0).gradient, 2, 1e-9);
  EXPECT_NEAR(revenant::tangent(f, 2.0, 1.0).slope, 2, 1e-9);
}

TEST(FixedPoint, ConvergesBesideAnElementInFarSmallerUnits) {
  const auto f = [](const Numbers& p) {
    const auto g = [&](const Numbers& v) { return Numbers{1e-14 * p[0], 0.9 * v[1] + 0.1 * p[1]}; };
    const Numbers u = revenant::fixed_point(g, Numbers(2));
    return 1e14 * u[0] + u[1];
  };
  expectClose(revenant::gradient(f, Numbers{2, 3}).gradient, {1, 1}, 1e-10);
}

// Each element takes its neighbour's value, so the first hears of `a` last.
Numbers passedAlong(double a, double b) {
  const auto shift = [&](const Numbers& v) { return Numbers{v[1], v[2], v[3], a, (v[4] + b) / 2}; };
  const double limit = revenant::stop_gradient(a);
  return revenant::fixed_point(shift,
                               Numbers{limit, limit, limit, limit, revenant::stop_gradient(b)});
}

TEST(FixedPoint, PassesOnARefusalThatTakesSeveralIterationsToArrive) {
  expectRefusalToPassThrough([](double a) { return passedAlong(a, 1)[0]; });
}

TEST(FixedPoint, ConvergesBesideARefusalThatDoesNotCount) {
  const auto f = [](double b) {
    const Numbers u = passedAlong(3, b);
    return unfollowed(u[0]) * u[4];
  };
  EXPECT_NEAR(revenant::gradient(f, 2.0).gradient, 3, 1e-10);
  EXPECT_NEAR(revenant::tangent(f, 2.0, 1.0).slope, 3, 1e-10);
}

TEST(FixedPoint, ASlopeThatCreepsOrIsInSmallUnitsStillArrives) {
  for (const auto& [rate, unit] : {std::pair{1e-5, 1.0}, {0.1, 1e-14}, {1e-3, 1e-20}}) {
    const auto f = [&](double a) {
      const auto g = [&](const Numbers& v) { return Numbers{a, v[1] + rate * (unit * a - v[1])}; };
      return revenant::fixed_point(g, Numbers{1, unit}, {1e-4, 10'000'000})[1] / unit;
    };
    EXPECT_NEAR(revenant::gradient(f, 1.0).gradient, 1, 2e-4);
    EXPECT_NEAR(revenant::tangent(f, 1.0, 1.0).slope, 1, 2e-4);
  }
}

TEST(FixedPoint, ATangentWaitsForNeitherNoiseNorAFarTail) {
  int calls = 0;
  const auto f = [&](double a) {
    const auto g = [&](const Numbers& v) {
      ++calls;
      // The last is zero but for rounding.
      Numbers next{a};
      for (std::size_t k = 2; k < v.size(); ++k) next.push_back(1 + (v[k - 2] + v[k - 1]) / 4);
      next.push_back(std::sin(v[1]) * std::sin(v[1]) + std::cos(v[1]) * std::cos(v[1]) - 1);
      return next;
    };
    return revenant::fixed_point(g, Numbers(2000))[1];
  };
  f(3);
  const int plainCalls = std::exchange(calls, 0);
  EXPECT_NEAR(revenant::tangent(f, 3.0, 1.0).slope, 1.0 / 3, 1e-11);
  EXPECT_LT(calls, 4 * plainCalls);
}

// As after a plain call of the same function, the first iteration writes the value that is there.
TEST(FixedPoint, RefusesAKeptResultWhoseValueDidNotChange) {
  const auto recomputes = [](double a) {
    Numbers cached{9};
    bool isFresh = false;
    const auto g = [&](double x) {
      if (!std::exchange(isFresh, true)) cached[0] = a * a;
      return (x + cached[0]) / 2;
    };
    return revenant::fixed_point(g, 0.0);
  };
  const auto swaps = [](double a) {
    Numbers now{6};
    Numbers next{6};
    const auto g = [&](double /*x*/) {
      next[0] = now[0] / 2 + a;
      now.swap(next);
      return now[0];
    };
    return revenant::fixed_point(g, 6.0);
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(recomputes, 3.0); }), "keeps a result");
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(swaps, 3.0); }), "swaps its buffers");
  EXPECT_NEAR(revenant::tangent(recomputes, 3.0, 1.0).slope, 6, 1e-10);
  EXPECT_NEAR(revenant::tangent(swaps, 3.0, 1.0).slope, 2, 1e-10);
}

template <class Use>
double keepAndUse(double a, Use use) {
  Numbers kept{1};
  bool isFresh = false;
  const auto g = [&](double x) {
    if (!std::exchange(isFresh, true)) kept[0] = a - 3;
    return x / 2 + 1 + use(kept[0]);
  };
  return revenant::fixed_point(g, 0.0);
}

TEST(FixedPoint, RefusesAKeptResultThatGetsPoison) {
  const auto hides = [](double a) { return keepAndUse(a, [](double c) { return unfollowed(c); }); };
  const auto skips = [](double a) {
    return keepAndUse(a, [](double c) { return c != 0 ? 2 * c : 0; });
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(hides, 4.0); }), "keeps a result");
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(skips, 3.0); }), "keeps a result");
}

TEST(FixedPoint, RefusesAKeptResultInFarLargerUnits) {
  const auto f = [](double a) {
    double cached = 0;
    const auto g = [&](double x) {
      if (cached == 0) cached = 1e20 * a;
      return (x + cached / 1e20) / 2;
    };
    return revenant::fixed_point(g, 0.0);
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, 3.0); }), "keeps a result");
}

TEST(FixedPoint, ReadsParametersThatLieBetweenTheNumbersThatItWrites) {
  const auto f = [](const Numbers& p) {
    std::vector<std::pair<double, double>> cells;
    for (const double each : p) cells.emplace_back(each, 0);
    const auto g = [&](double x) {
      double sum = x / 2;
      for (auto& [parameter, flux] : cells) flux = parameter * parameter;
      for (const auto& [parameter, flux] : cells) sum += flux;
      return sum;
    };
    return revenant::fixed_point(g, 0.0);
  };
  expectClose(revenant::gradient(f, Numbers(100, 3)).gradient, Numbers(100, 12), 1e-10);
}

TEST(FixedPoint, WhatDoesNotConvergeIsAnError) {
  const auto diverges = [](double a) {
    return revenant::fixed_point([&](double x) { return a - x; }, 0.0);
  };
  EXPECT_PRED2(mentions, errorOf([&] { diverges(1); }), "iteration did not converge");
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(diverges, 1.0); }), "did not converge");

  const auto keepsAResult = [](double a) {
    double cached = 0;
    return revenant::fixed_point(
        [&](double x) {
          if (cached == 0) cached = a * a;
          return (x + cached) / 2;
        },
        0.0);
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(keepsAResult, 3.0); }), "keeps a result");
}

}  // namespace
