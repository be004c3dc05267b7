// Quotients near 0 / 0, and rotations by an angle that is made of rounding.
#include <array>
#include <cmath>
#include <compare>
#include <revenant/parallel.hpp>
#include <vector>

#include "errors.hpp"

namespace {

using Numbers = std::vector<double>;

constexpr const char* kCause = "a quotient that is nearly 0 / 0";

double growth(double x) { return (std::exp(x) - 1) / x; }

// Each is `1 + gap / 2`, to first order.
template <class F>
void expectRefusalWithin(F f, double gap,
                         std::source_location test = std::source_location::current()) {
  expectRefusal([&](double x) { return f(x - 1 + gap); }, kCause, 1, test);
  expectSlopeNear([&](double x) { return f(x - 1 + 1e-5); }, 0.5, 1, 1e-4, test);
}

TEST(Cancellation, SwampsTheSlopeLongBeforeTheValue) {
  expectRefusalWithin(growth, 2e-8);
  expectRefusalWithin([](double x) { return x / std::log(1 + x); }, 2e-8);
  expectRefusalWithin([](double x) { return (std::pow(1 + x, 0.2) - 1) * 5 / x + 0.9 * x; }, 2e-8);
  expectRefusalWithin([](double x) { return std::fabs(x) < 1e-10 ? 1 + x / 2 : growth(x); }, 2e-8);
}

TEST(Cancellation, ComesLaterToAnAccurateFormula) {
  const auto accurate = [](double x) { return std::expm1(x) / x; };
  expectRefusalWithin(accurate, 1e-15);
  expectSlopeNear(accurate, 0.5, 2e-8, 1e-7);
  // No relative change of this input would show it.
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(accurate, 1e-17); }), kCause);
}

[[gnu::noinline]] double dividedDifference(double a, double b) {
  return (std::exp(a) - std::exp(b)) / (a - b);
}

[[gnu::noinline]] double logarithmicMean(double a, double b) { return (a - b) / std::log(a / b); }

TEST(Cancellation, OfTwoNearNumbersIsRefused) {
  expectRefusalWithin([](double x) { return dividedDifference(1 + x, 1 + 0 * x) / std::exp(1); },
                      1e-9);
  expectRefusalWithin([](double x) { return logarithmicMean(1 + x, 1 + 0 * x); }, 1e-9);
}

TEST(Cancellation, DoesNotMatterIfItsSquareMultipliesIt) {
  const auto rodrigues = [](double angle) {
    return angle + (1 - std::cos(angle)) / (angle * angle) * angle * angle;
  };
  EXPECT_NEAR(revenant::gradient(rodrigues, 1e-7).gradient, 1, 1e-6);
}

TEST(Cancellation, DoesNotMatterBesideAFactorOfZero) {
  const auto f = [](double x) {
    const double length = std::sqrt(x * x + 1e-30);
    return std::sin(length) * x / length;
  };
  expectSlopeNear(f, 1, 0, 1e-15);
}

TEST(Cancellation, DoesNotMatterIfTheGapHasNoSlope) {
  const auto f = [](double x) { return dividedDifference(x + 1e-7, x); };
  expectSlopeNear(f, std::exp(1), 1, 1e-6);
}

TEST(Cancellation, IsJudgedInEachRowAndInParallel) {
  const auto rows = [](const Numbers& x) { return Numbers{x[0], growth(x[0] - 1 + 2e-8)}; };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::jacobian(rows, Numbers{1.0}); }), kCause);
  const auto inParallel = [](double x) {
    Numbers terms(8);
    revenant::parallel_for(std::size_t{0}, terms.size(), [&](std::size_t k) {
      terms[k] = growth(x - 1 + (k == 5 ? 2e-8 : 0.5));
    });
    return terms[0] + terms[5];
  };
  expectRefusal(inParallel, kCause, 1);
}

// w' exp(A) w, by one rotation. It is smooth even where the eigenvalues meet.
[[gnu::noinline]] double form(double a, double b, double coupling) {
  const double cotangent = (b - a) / (2 * coupling);
  const double tangent =
      std::copysign(1.0, cotangent) / (std::fabs(cotangent) + std::sqrt(1 + cotangent * cotangent));
  const double cosine = 1 / std::sqrt(1 + tangent * tangent);
  const double first = cosine * (1 - 2 * tangent);
  const double second = cosine * (tangent + 2);
  return std::exp(a - tangent * coupling) * first * first +
         std::exp(b + tangent * coupling) * second * second;
}

TEST(Rotation, BetweenValuesThatRoundingSplitsIsRefused) {
  const auto f = [](double x) { return form(0.1 + 0.2 + x, 0.3 - x, 1e-17 + 2 * x); };
  expectRefusal(f, "a repeated eigenvalue", 0);
  expectSlopeNear(f, (f(0.25 + 1e-6) - f(0.25 - 1e-6)) / 2e-6, 0.25, 1e-7);
  expectSlopeNear([](double x) { return form(0.1 + 0.2 + x, 0.3 + x, 1e-17); }, 5 * std::exp(0.3),
                  0, 1e-12);
}

template <auto areEqual>
void expectPatch() {
  SCOPED_TRACE(std::source_location::current().function_name());
  const auto f = [](double x) { return areEqual(2 * x, x + 1) ? 1 : std::expm1(x - 1) / (x - 1); };
  expectRefusal(f, "cannot differentiate a", 1);
  expectSlopeNear(f, 1, 2, 1e-14);
}

TEST(Equality, IsKnownInOtherWords) {
  expectPatch<[](double a, double b) { return std::fdim(a, b) + std::fdim(b, a) == 0; }>();
  expectPatch<[](double a, double b) { return std::is_eq(std::weak_order(a, b)); }>();
  expectPatch<[](double a, double b) { return std::is_eq(std::strong_order(a, b)); }>();
}

}  // namespace
