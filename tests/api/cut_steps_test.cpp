// A run of steps whose last is cut to the end, where a full one lands there. Each function is
// `3 * end`.
#include <algorithm>
#include <cmath>

#include "cells.hpp"

namespace {

struct Clock {
  double end, step;
  double time = 0, distance = 0;

  [[nodiscard]] bool runs() const { return time < end - 1e-12; }
  [[nodiscard, gnu::noinline]] double nextStep() const { return std::min(step, end - time); }
  void advance(double length) {
    distance += 3 * length;
    time += length;
  }
  [[gnu::noinline]] void cutAndAdvance() {
    if (time + step > end) step = end - time;
    advance(step);
  }
};

TEST(CutSteps, AFullStepThatLandsOnTheEndHasItsSlope) {
  // The second lands but for rounding.
  for (const double longest : {0.25, 0.1}) {
    expectRight([=](double end) {
      Clock clock{end, longest};
      while (clock.runs()) clock.advance(clock.nextStep());
      return clock.distance;
    });
    expectRight([=](double end) {
      double distance = 0;
      for (double time = 0, step = longest; time < end - 1e-12; time += step) {
        if (time + step > end) step = end - time;
        distance += 3 * step;
      }
      return distance;
    });
    expectRight([=](double left) {
      double distance = 0;
      while (left > 1e-12) {
        const double step = std::min(longest, left);
        distance += 3 * step;
        left -= step;
      }
      return distance;
    });
    expectRight([=](double end) {
      double distance = 0;
      for (double time = 0; time < end - 1e-12;) {
        const double next = std::min(time + longest, end);
        distance += 3 * (next - time);
        time = next;
      }
      return distance;
    });
  }
}

TEST(CutSteps, SoHasJustOneStepOfAClockThatIsNotCut) {
  for (const double longest : {0.25, 0.1}) {
    const auto distanceWhile = [=](auto runs) {
      return [=](double end) {
        double distance = 0;
        for (double time = 0; runs(time, end); time += longest)
          distance += std::min(longest, end - time);
        return 3 * distance;
      };
    };
    expectRight(distanceWhile([](double time, double end) { return time < end; }));
    expectRight(distanceWhile([](double time, double end) { return time <= end; }));
    expectRight(distanceWhile([](double time, double end) { return time < end - 1e-12; }));
  }
}

[[gnu::noinline]] float flowInto(float limit, float top, float level) {
  return std::min(limit, top - level);
}

TEST(CutSteps, AShortStepFarFromZeroDoesNotLandEarly) {
  const auto f = [](double x) {
    const float top = 1e5F * static_cast<float>(unit);
    return double{flowInto(static_cast<float>(x), top, top - 0.75F)};
  };
  expectSlope(f, 1, 0.25);
}

// Which it is depends on whether the flags leave the step in memory.
TEST(CutSteps, OneThatABranchCutsHasItOrIsRefused) {
  const auto f = [](double end) {
    Clock clock{end, unit / 4};
    while (clock.runs()) clock.cutAndAdvance();
    return clock.distance;
  };
  const std::string message = errorOf([&] { expectSlope(f, 3, 2); });
  EXPECT_TRUE(mentions(message, "nothing was thrown") ||
              mentions(message, "a last step that is not cut"))
      << message;
  expectSlope(f, 3, 2.1);
}

// Each gives the step from a time.
const auto byLeast = [](double time, double full, double end) {
  return std::min(full, end - time);
};
const auto byClamp = [](double time, double full, double end) {
  return std::clamp(end - time, 0.0, full);
};
const auto byTest = [](double time, double full, double end) {
  return time + full > end ? end - time : full;
};
const auto byNextTime = [](double time, double full, double end) {
  return std::min(time + full, end) - time;
};

template <class Check>
void forEachCut(Check check) {
  // The sums of the last two land but for rounding, on either side.
  for (const double full : {0.25, 0.1, unit / 3}) {
    check(byLeast, full);
    check(byClamp, full);
    check(byTest, full);
    check(byNextTime, full);
  }
}

TEST(CutSteps, TheLoopMayTestTheRest) {
  forEachCut([](auto cut, double full) {
    expectRight([=](double end) {
      double distance = 0;
      for (double time = 0; end - time > 1e-12;) {
        const double step = cut(time, full, end);
        distance += 3 * step;
        time += step;
      }
      return distance;
    });
    expectRight([=](double end) {
      double distance = 0;
      for (double time = 0; end - time > 0; time += full) distance += 3 * cut(time, full, end);
      return distance;
    });
  });
}

TEST(CutSteps, ItMayCountThem) {
  forEachCut([](auto cut, double full) {
    expectRight([=](double end) {
      double distance = 0;
      for (int k = 0, count = static_cast<int>(std::ceil(end / full)); k < count; ++k)
        distance += 3 * cut(k * full, full, end);
      return distance;
    });
  });
}

TEST(CutSteps, ASliverAfterOneThatLandedHasNoSlope) {
  forEachCut([](auto cut, double full) {
    expectRight([=](double end) {
      double distance = 0;
      for (double time = 0; time <= end; time += full) distance += 3 * cut(time, full, end);
      return distance;
    });
  });
}

TEST(CutSteps, AFirstStepOfNoLengthKeepsItsSlope) {
  const auto f = [](double x) {
    double distance = 0;
    for (const double end : Numbers{2 * unit, x}) {
      double time = 0;
      do {
        distance += 3 * byLeast(time, 0.25, end);
        time += 0.25;
      } while (time < end);
    }
    return distance;
  };
  expectSlope(f, 3, 0);
}

}  // namespace
