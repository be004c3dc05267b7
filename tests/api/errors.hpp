#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <revenant/revenant.hpp>
#include <source_location>
#include <string>

// The message of the revenant::Error that `action` throws.
template <class Action>
std::string errorOf(Action action) {
  try {
    action();
  } catch (const revenant::Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline volatile std::uint64_t unknownOne = 1;

// The same number, by arithmetic on its bits. That is refused, if the result depends on it.
inline double unfollowed(double x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof x);
  bits *= unknownOne;
  std::memcpy(&x, &bits, sizeof x);
  return x;
}

inline bool mentions(const std::string& message, const std::string& part) {
  return message.find(part) != std::string::npos;
}

template <class F>
std::array<std::string, 2> errorsOfBothModes(F f, double x = 1.5) {
  return {errorOf([&] { revenant::gradient(f, x); }),
          errorOf([&] { revenant::tangent(f, x, 1.0); })};
}

inline std::string fileOf(std::source_location test) {
  return std::filesystem::path(test.file_name()).filename().string() + ":";
}

// Both modes must refuse, with the test's file and `line` first, and the next gradient must work.
template <class F>
void expectRefusal(F f, int line, const std::string& cause,
                   std::source_location test = std::source_location::current()) {
  for (const std::string& message : errorsOfBothModes(f)) {
    const std::string first = message.substr(0, message.find('\n'));
    EXPECT_PRED2(mentions, first, fileOf(test) + std::to_string(line) + ":");
    EXPECT_PRED2(mentions, first, cause);
  }
  EXPECT_EQ(revenant::gradient([](double x) { return x * x; }, 3.0).gradient, 6.0);
}

// Both modes must name the cause, and the file of the test.
template <class F>
void expectRefusal(F f, const std::string& cause, double x = 1.5,
                   std::source_location test = std::source_location::current()) {
  const testing::ScopedTrace trace(test.file_name(), static_cast<int>(test.line()), x);
  for (const std::string& message : errorsOfBothModes(f, x)) {
    EXPECT_PRED2(mentions, message, fileOf(test));
    EXPECT_PRED2(mentions, message, cause);
  }
}

// A tangent carries the refusal through `f` if it arises before, and a gradient if after.
template <class F>
void expectRefusalToPassThrough(F f, std::source_location test = std::source_location::current()) {
  const testing::ScopedTrace trace(test.file_name(), static_cast<int>(test.line()), "");
  for (const bool isBefore : {false, true}) {
    const auto both = [&](double x) { return isBefore ? f(unfollowed(x)) : unfollowed(f(x)); };
    for (const std::string& message : errorsOfBothModes(both))
      EXPECT_PRED2(mentions, message, "'unfollowed'");
  }
}

template <class F>
void expectSlope(F f, double slope, double x = 1.5,
                 std::source_location test = std::source_location::current()) {
  const testing::ScopedTrace trace(test.file_name(), static_cast<int>(test.line()), x);
  EXPECT_EQ(revenant::gradient(f, x).gradient, slope);
  EXPECT_EQ(revenant::tangent(f, x, 1.0).slope, slope);
}

// It has that slope everywhere.
template <class F>
void expectRefusalAtZeroOnly(F f, double slope,
                             std::source_location test = std::source_location::current()) {
  expectRefusal(f, "cannot differentiate a", 0, test);
  expectSlope(f, slope, 0.5, test);
  expectSlope([&](double x) { return x + f(0 * x); }, 1, 0.5, test);
}

template <class F>
void expectSlopeNear(F f, double slope, double x, double error,
                     std::source_location test = std::source_location::current()) {
  const testing::ScopedTrace trace(test.file_name(), static_cast<int>(test.line()), x);
  EXPECT_NEAR(revenant::gradient(f, x).gradient, slope, error);
  EXPECT_NEAR(revenant::tangent(f, x, 1.0).slope, slope, error);
}
