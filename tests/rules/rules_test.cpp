#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>
#include <revenant/revenant.hpp>
#include <stdexcept>
#include <vector>

#include "../api/errors.hpp"
#include "native.h"

namespace {

using Vector = std::vector<double>;

// Differentiated as written, the bisection has slope 0.
double cubeRoot(double x) {
  if (x < 0) throw std::domain_error("negative");
  double low = 0;
  double high = 10;
  for (int k = 0; k < 60; ++k) {
    const double middle = (low + high) / 2;
    (middle * middle * middle < x ? low : high) = middle;
  }
  return low;
}
double cubeRootRule(double x, double* partials) {
  const double root = cubeRoot(x);
  partials[0] = 1 / (3 * root * root);
  return root;
}
REVENANT_RULE(cubeRoot, cubeRootRule);

double scaled(double x, const double& factor) { return x * factor; }
double scaledRule(double x, const double& factor, double* partials) {
  partials[0] = factor;
  return scaled(x, factor);
}
REVENANT_RULE(scaled, scaledRule);

float sum(float x, float y) { return x + y; }
float forgetfulRule(float x, float y, double* partials) {
  partials[0] = 1;
  return sum(x, y);
}
REVENANT_RULE(sum, forgetfulRule);

double quantise(double x) { return std::floor(x); }
double straightThrough(double x) { return x + revenant::stop_gradient(quantise(x) - x); }
REVENANT_REPLACE(quantise, straightThrough);

TEST(ScalarRule, GivesAFunctionWithoutABodyItsDerivatives) {
  const double weight = 2;
  const auto f = [&](const Vector& x) {
    return native_power(x[0], 3, &weight, static_cast<float>(x[1]));
  };
  const auto [value, gradient] = revenant::gradient(f, Vector{2, 5});
  EXPECT_EQ(value, 80);
  EXPECT_EQ(gradient, (Vector{120, 16}));
  EXPECT_EQ(revenant::tangent(f, Vector{2, 5}, {1, 10}).slope, 280);
}

TEST(ScalarRule, OverridesABodyHoweverItIsCalled) {
  EXPECT_NEAR(revenant::gradient(cubeRoot, 8.0).gradient, 1.0 / 12, 1e-15);
  double (*volatile pointer)(double) = cubeRoot;
  const auto f = [&](double x) { return pointer(x * x); };
  EXPECT_TRUE(revenant::check_gradient(f, 3.0));
}

TEST(ScalarRule, MayThrowToTheDifferentiatedCode) {
  const auto f = [](double x) {
    try {
      return cubeRoot(x);
    } catch (const std::domain_error&) {
      return -cubeRoot(-x);
    }
  };
  EXPECT_NEAR(revenant::gradient(f, -8.0).gradient, 1.0 / 12, 1e-15);
}

TEST(ScalarRule, LosesNoDerivativeInSilence) {
  EXPECT_EQ(revenant::gradient([](double x) { return scaled(x, 3); }, 2.0).gradient, 3);
  const auto byReference = [](double x) { return scaled(3, x); };
  EXPECT_TRUE(mentions(errorOf([&] { revenant::gradient(byReference, 2.0); }), "by reference"));
  EXPECT_TRUE(
      mentions(errorOf([&] { revenant::tangent(byReference, 2.0, 1.0); }), "rules_test.cpp"));
  EXPECT_EQ(revenant::gradient([](float x) { return sum(x, 1); }, 2.0F).gradient, 1);
  EXPECT_TRUE(std::isnan(revenant::gradient([](float x) { return sum(1, x); }, 2.0F).gradient));
}

// NOLINTBEGIN(bugprone-macro-parentheses): a name takes none.
#define LINEAR_RULE(function)                                   \
  double function##Rule(double x, Gas* gas, double* partials) { \
    partials[0] = function(1, gas);                             \
    return function(x, gas);                                    \
  }                                                             \
  REVENANT_RULE(function, function##Rule)
// NOLINTEND(bugprone-macro-parentheses)

struct Gas {
  double gamma = 3, state = 0;
  Vector table = {};
  int calls = 0;
};
Gas air;

double byField(double x, Gas* gas) { return gas != nullptr ? ++gas->calls, x * gas->gamma : x; }
double byTable(double x, Gas* gas) { return x * gas->table.back(); }
double byGlobal(double x, Gas* /*gas*/) { return x * air.gamma; }
double byStopped(double x, Gas* gas) { return x * revenant::stop_gradient(gas->gamma); }
double byCache(double x, Gas* /*gas*/) {
  static const double root = std::sqrt(air.gamma + 6);
  return x * root;
}
double keeping(double x, Gas* gas) { return gas->state = 3 * x; }
double trusted(double x, Gas* gas) { return gas->state = x * gas->table.back(); }
LINEAR_RULE(byField);
LINEAR_RULE(byTable);
LINEAR_RULE(byGlobal);
LINEAR_RULE(byStopped);
LINEAR_RULE(byCache);
LINEAR_RULE(keeping);
LINEAR_RULE(trusted);
REVENANT_PASSIVE(trusted);

// Calls it with 5, and a gas in which one number is the input.
template <double function(double, Gas*), double Gas::* field>
double withActive(double x) {
  Gas gas{.table = {3}};
  (field != nullptr ? gas.*field : gas.table[0]) = x;
  return x * function(5, &gas);
}

TEST(ScalarRule, IsRefusedOnlyIfItsBodyReadsMoreThatIsActive) {
  expectRefusal(withActive<byField, &Gas::gamma>, "by a pointer");
  expectRefusal(withActive<byTable, nullptr>, "by a pointer");
  expectRefusal(
      [](double x) {
        air.gamma = x;
        const double y = byGlobal(5, nullptr);
        air.gamma = 3;
        return y;
      },
      "in a global");
  expectSlope(withActive<byField, &Gas::state>, 15);
  expectSlope(withActive<byField, nullptr>, 15);
  expectSlope(withActive<byStopped, &Gas::gamma>, 10, 2.0);
  expectSlope([](double x) { return byField(air.state = x, nullptr); }, 1);
  expectSlope([](double x) { return byGlobal(air.state = x, nullptr); }, 3);
  expectSlope([](double x) { return byCache(x, nullptr); }, 3);
}

template <double function(double, Gas*)>
double secondResultOf(double x) {
  Gas gas;
  function(x, &gas);
  return gas.state;
}

TEST(ScalarRule, IsRefusedIfItLeavesASecondResultUnlessItIsTrusted) {
  expectRefusal(secondResultOf<keeping>, "leaves a number");
  expectSlope(withActive<trusted, &Gas::gamma>, 15);
}

// It is passed as one integer.
struct Weight {
  int power;
  float factor;
};
double weighted(double x, Weight weight) { return x * weight.factor; }
double weightedRule(double x, Weight weight, double* partials) {
  partials[0] = weight.factor;
  return weighted(x, weight);
}
REVENANT_RULE(weighted, weightedRule);

TEST(ScalarRule, IsRefusedIfAStructHoldsAnActiveNumber) {
  expectRefusal([](double x) { return weighted(3, {1, static_cast<float>(x)}); }, "a rule");
  expectSlope([](double x) { return weighted(x, {static_cast<int>(x), 3}); }, 3);
}

TEST(ScalarRule, WithoutABodyIsRefusedIfItCanReachMoreThatIsActive) {
  expectRefusal([](double x) { return native_power(2, 1, &x, 1); }, "by a pointer");
  expectRefusal(
      [](double x) {
        const double weight = 1;
        native_offset = x;
        const double y = native_power(2, 1, &weight, 1);
        native_offset = 0;
        return y;
      },
      "in a global");
}

double powersRule(double x, double* cube, double* partials) {
  partials[0] = 2 * x;
  return native_powers(x, cube);
}
REVENANT_RULE(native_powers, powersRule);

TEST(ScalarRule, WithoutABodyIsRefusedIfItsSecondResultIsRead) {
  expectRefusal(
      [](double x) {
        double cube;
        native_powers(x, &cube);
        return cube;
      },
      "leaves a number");
  expectRefusal(
      [](double x) {
        double cube = 0;
        native_powers(x, &cube);
        return cube;
      },
      "leaves a number");
  expectSlope(
      [](double x) {
        double cube = 0;
        return native_powers(x, &cube);
      },
      4, 2.0);
  expectSlope(
      [](double x) {
        double weight = std::floor(x);
        const double y = native_power(x, 1, &weight, 1);
        return y * weight;
      },
      4, 2.0);
}

TEST(Replacement, MayCallTheFunctionThatItReplaces) {
  const auto [value, slope] = revenant::gradient([](double x) { return x * quantise(x); }, 2.5);
  EXPECT_EQ(value, 5);
  EXPECT_EQ(slope, 4.5);
}

template <void scan(double*, int)>
double scanTwice(const Vector& x) {
  double result = 0;
  for (int pass = 1; pass <= 2; ++pass) {
    Vector work(x.begin() + pass - 1, x.end());
    scan(work.data(), static_cast<int>(work.size()));
    scan(work.data() + work.size() / 2, static_cast<int>(work.size() / 2));
    for (const double each : work) result = std::sin(result) + each;
  }
  return result;
}

void scanWithBody(double* x, int n) {
  double total = 0;
  for (int k = 0; k < n; ++k) x[k] = std::pow(total += x[k], 2);
}

TEST(ArrayRule, AgreesWithTheDifferentiatedBodyInPlaceAndInFreedMemory) {
  std::mt19937 random(1);
  for (std::size_t n = 1; n < 20; ++n) {
    Vector x(n);
    for (double& each : x) each = std::uniform_real_distribution(-0.5, 0.5)(random);
    const Vector expected = revenant::gradient(scanTwice<scanWithBody>, x).gradient;
    const Vector actual = revenant::gradient(scanTwice<native_scan>, x).gradient;
    for (std::size_t k = 0; k < n; ++k) EXPECT_NEAR(actual[k], expected[k], 1e-11);
    EXPECT_NEAR(revenant::tangent(scanTwice<native_scan>, x, x).slope,
                revenant::tangent(scanTwice<scanWithBody>, x, x).slope, 1e-11);
  }
}

// y = factor x, on floats.
constexpr revenant_array_rule kScale{
    [](const revenant_array* v, const void* factor) {
      v[1].valuesf[0] = *static_cast<const float*>(factor) * v[0].valuesf[0];
    },
    [](const revenant_array* v, const void* factor) {
      v[0].derivativesf[0] = *static_cast<const float*>(factor) * v[1].derivativesf[0];
    }};

float applyScale(const revenant_array_rule& rule, float x, float factor) {
  float y = 0;
  const std::array operands{revenant_readsf(&x, 1), revenant_writesf(&y, 1)};
  revenant_apply(&rule, operands.data(), 2, &factor, sizeof factor);
  return y;
}

TEST(ArrayRule, TakesFloatsAndIsAPlainCallOutsideARun) {
  EXPECT_EQ(applyScale(kScale, 2, 3), 6);
  const auto f = [](float x) { return x * applyScale(kScale, x, 3); };
  EXPECT_EQ(revenant::gradient(f, 2.0F).gradient, 12);
  const auto check = revenant::check_gradient(f, 2.0F);
  EXPECT_TRUE(check && mentions(check.report, "no tangent function")) << check;
}

// From v[from] to v[to]. The test for zero is false for a NaN too.
void doubleEach(const revenant_array* v, int from, int to) {
  for (std::size_t k = 0; k < v[from].count; ++k) {
    if (std::abs(v[from].derivatives[k]) > 0) v[to].derivatives[k] += 2 * v[from].derivatives[k];
  }
}

Vector doubled(const Vector& x) {
  static constexpr revenant_array_rule kRule{
      [](const revenant_array* v, const void* /*data*/) {
        for (std::size_t k = 0; k < v[0].count; ++k) v[1].values[k] = 2 * v[0].values[k];
      },
      [](const revenant_array* v, const void* /*data*/) { doubleEach(v, 1, 0); },
      [](const revenant_array* v, const void* /*data*/) { doubleEach(v, 0, 1); }};
  Vector y(x.size());
  const std::array operands{revenant_reads(x.data(), x.size()),
                            revenant_writes(y.data(), y.size())};
  revenant_apply(&kRule, operands.data(), 2, nullptr, 0);
  return y;
}

TEST(ArrayRule, PassesOnARefusalToJustTheNumbersThatItReaches) {
  expectRefusalToPassThrough([](double x) { return doubled({1, x})[1]; });
  expectSlope([](double x) { return doubled({unfollowed(x), x})[1]; }, 2);
  expectSlope(
      [](double x) {
        const Vector y = doubled({1, x});
        return unfollowed(y[0]) * y[1];
      },
      4);
}

double squared(double x) {
  static constexpr revenant_array_rule kRule{
      [](const revenant_array* v, const void*) { *v[1].values = *v[0].values * *v[0].values; },
      [](const revenant_array* v, const void*) {
        *v[0].derivatives += 2 * *v[0].values * *v[1].derivatives;
      },
      [](const revenant_array* v, const void*) {
        *v[1].derivatives += 2 * *v[0].values * *v[0].derivatives;
      }};
  double y = 0;
  const std::array operands{revenant_reads(&x, 1), revenant_writes(&y, 1)};
  revenant_apply(&kRule, operands.data(), 2, nullptr, 0);
  return y;
}

TEST(ArrayRule, DoesNotHideAnInfiniteSlope) {
  const auto f = [](double x) { return squared(std::sqrt(x)); };
  expectRefusal(f, "an infinite slope", 0);
  expectSlope(f, 1, 4);
}

TEST(ArrayRule, KeepsAnUnusedNaNToItself) {
  static constexpr revenant_array_rule kDoubling{[](const revenant_array* v, const void*) {
                                                   for (const int k : {0, 1})
                                                     v[1].values[k] = 2 * v[0].values[k];
                                                 },
                                                 [](const revenant_array* v, const void*) {
                                                   for (const int k : {0, 1})
                                                     v[0].derivatives[k] = 2 * v[1].derivatives[k];
                                                 },
                                                 [](const revenant_array* v, const void*) {
                                                   for (const int k : {0, 1})
                                                     v[1].derivatives[k] = 2 * v[0].derivatives[k];
                                                 }};
  const auto f = [](double x) {
    std::array numbers{x, std::sqrt(-x)};
    std::array<double, 2> doubled{};
    const std::array operands{revenant_reads(numbers.data(), 2),
                              revenant_writes(doubled.data(), 2)};
    revenant_apply(&kDoubling, operands.data(), 2, nullptr, 0);
    return doubled[0];
  };
  expectSlope(f, 2);
}

TEST(ArrayRule, ExplainsWhatIsWrongAndTheNextGradientWorks) {
  const auto errorIn = [](auto f) { return errorOf([&] { revenant::gradient(f, 2.0F); }); };
  EXPECT_TRUE(mentions(errorIn([](float x) { return applyScale(kScale, 3, x); }), "its data"));
  EXPECT_TRUE(
      mentions(errorIn([](float x) { return applyScale({kScale.value}, x, 3); }), "no adjoint"));
  EXPECT_TRUE(mentions(errorIn([](float x) { return applyScale({}, x, 3); }), "no value"));
  const auto tooLong = [](float x) {
    std::vector<float> y(4, x);
    const std::array operands{revenant_readsf(y.data(), 400), revenant_writesf(y.data(), 1)};
    const float factor = 1;
    revenant_apply(&kScale, operands.data(), 2, &factor, sizeof factor);
    return y[0];
  };
  EXPECT_TRUE(mentions(errorIn(tooLong), "past the end"));
  const revenant_array_rule throwing{
      [](const revenant_array*, const void*) { throw std::domain_error("no"); }};
  EXPECT_THROW(revenant::gradient([&](float x) { return applyScale(throwing, x, 3); }, 2.0F),
               std::domain_error);
  EXPECT_EQ(revenant::gradient([](float x) { return applyScale(kScale, x, 3); }, 2.0F).gradient, 3);
}

template <double function(double, Gas*)>
double onArrays(double x, Gas* gas) {
  static constexpr revenant_array_rule kRule{[](const revenant_array* v, const void* data) {
    v[1].values[0] = function(v[0].values[0], *static_cast<Gas* const*>(data));
  }};
  double y = 0;
  const std::array operands{revenant_reads(&x, 1), revenant_writes(&y, 1)};
  revenant_apply(&kRule, operands.data(), 2, static_cast<void*>(&gas), sizeof(void*));
  return y;
}

TEST(ArrayRule, IsRefusedIfItUsesMoreThanItsOperands) {
  expectRefusal(withActive<onArrays<byTable>, nullptr>, "by a pointer");
  expectRefusal(secondResultOf<onArrays<keeping>>, "leaves a number");
}

TEST(ArrayRule, AnAdjointThatIsNotTheTangentsTransposeFailsTheCheck) {
  revenant_array_rule lopsided = kScale;
  lopsided.tangent = [](const revenant_array* v, const void*) {
    v[1].derivativesf[0] = v[0].derivativesf[0];
  };
  const auto check =
      revenant::check_gradient([&](float x) { return applyScale(lopsided, x, 3); }, 2.0F);
  EXPECT_TRUE(!check && mentions(check.report, "transpose")) << check;
}

}  // namespace
