// A replay is checked by its values, which tell nothing where the input is zero. So all that a step
// learns from outside must reach its replays by some other way.
#include <x86intrin.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>

#include "compare.hpp"
#include "errors.hpp"

namespace {

// The gradient at 0 of a sum of `x * factor(step)`, and the sum of the first pass's factors.
template <class Factor>
std::pair<double, double> slopeAndSum(Factor factor,
                                      const Schedule& schedule = {Schedule::For, 2}) {
  double sum = 0;
  const auto f = [&](double x) {
    double u = 1;
    schedule.loop(12, [&](std::size_t step) {
      const double weight = factor(step);
      sum += weight;
      u += weight * x;
    });
    return u;
  };
  const double slope = revenant::gradient(f, 0.0).gradient;
  return {slope, sum};
}

template <class Factor>
void expectSlopeOfSteps(Factor factor, double slope) {
  for (const Schedule& schedule : kSchedules)
    EXPECT_EQ(slopeAndSum(factor, schedule), std::pair(slope, slope)) << int{schedule.kind};
}

double forcing = 0;
Numbers table;

[[gnu::noinline]] void loadForcing(std::size_t step) { forcing = static_cast<double>(step + 1); }
REVENANT_PASSIVE(loadForcing);

[[gnu::noinline]] void load(Numbers& into, std::size_t step) {
  std::ranges::fill(into, static_cast<double>(step + 1));
}
REVENANT_PASSIVE(load);

[[gnu::noinline]] void reloadTableAt(std::size_t step, std::size_t when) {
  if (step == when) std::ranges::fill(table, 2.0);
}
REVENANT_PASSIVE(reloadTableAt);

TEST(UnseenInput, APassiveFunctionWritesAGlobal) {
  expectSlopeOfSteps([](std::size_t step) { return loadForcing(step), forcing; }, 78);
}

TEST(UnseenInput, APassiveFunctionWritesThroughWhatItIsGiven) {
  Numbers older(3);
  expectSlopeOfSteps([&](std::size_t step) { return load(older, step), older[step % 3]; }, 78);
  const auto fromOwn = [](std::size_t step) {
    Numbers own(3);
    load(own, step);
    return own[step % 3];
  };
  expectSlopeOfSteps(fromOwn, 78);
}

[[gnu::noinline]] void append(Numbers& to, std::size_t step) {
  to.push_back(static_cast<double>(step + 1));
}
REVENANT_PASSIVE(append);

[[gnu::noinline]] void point(const double*& at, const Numbers& into) { at = &into.back(); }
REVENANT_PASSIVE(point);

TEST(UnseenInput, APassiveFunctionAllocates) {
  Numbers history;
  expectSlopeOfSteps([&](std::size_t step) { return append(history, step), history.back(); }, 78);
  EXPECT_EQ(history.size(), 12 * kSchedules.size());
  const auto fromOwn = [](std::size_t step) {
    Numbers own(1);
    append(own, step);
    return own[1];
  };
  expectSlopeOfSteps(fromOwn, 78);
  const auto throughPointer = [](std::size_t /*step*/) {
    const Numbers own(2, 1.0);
    const double* last = nullptr;
    point(last, own);
    return *last;
  };
  EXPECT_PRED2(mentions, errorOf([&] { slopeAndSum(throughPointer); }), "wrote a pointer");
}

struct Target {
  double* number;
};

[[gnu::noinline]] void loadInto(const Target& target, std::size_t step) {
  *target.number = static_cast<double>(step + 1);
}
REVENANT_PASSIVE(loadInto);

TEST(UnseenInput, APassiveFunctionWritesAStepsVariable) {
  const auto fromVariable = [](std::size_t step) {
    double factor = 0;
    loadInto({&factor}, step);
    return factor;
  };
  expectSlopeOfSteps(fromVariable, 78);
}

[[gnu::noinline]] const double& lastOf(const Numbers& numbers) { return numbers.back(); }
REVENANT_PASSIVE(lastOf);

TEST(UnseenInput, ACallReturnsAPointer) {
  const auto intoBlock = [](std::size_t step) {
    return +lastOf(Numbers(3, static_cast<double>(step + 1)));
  };
  expectSlopeOfSteps(intoBlock, 78);
  const auto intoVariable = [](std::size_t step) {
    const auto time = static_cast<std::time_t>(step + 1);
    std::tm parts{};
    return gmtime_r(&time, &parts)->tm_sec;
  };
  expectSlopeOfSteps(intoVariable, 78);
}

[[gnu::noinline]] int throughText(char* text, std::size_t step) {
  std::sprintf(text, "%c.", static_cast<char>(step + 1));
  return text[0];
}

TEST(UnseenInput, ACallWritesTextOfUnknownLength) {
  const auto inVariable = [](std::size_t step) {
    std::array<char, 8> text{};
    return throughText(text.data(), step);
  };
  expectSlopeOfSteps(inVariable, 78);
  static std::array<char, 8> shared{};
  expectSlopeOfSteps([](std::size_t step) { return throughText(shared.data(), step); }, 78);
}

struct Counted {
  const double* factor;
  int calls;
};

[[gnu::noinline]] void count(Counted& counted) { ++counted.calls; }
REVENANT_PASSIVE(count);

TEST(UnseenInput, APassiveFunctionWritesBesideAPointer) {
  const auto fromOwn = [](std::size_t step) {
    const auto factor = std::make_unique<double>(step + 1);
    Counted counted{factor.get(), 0};
    count(counted);
    return *counted.factor * counted.calls;
  };
  expectSlopeOfSteps(fromOwn, 78);
}

[[gnu::noinline]] void fillWithThrees(double* numbers) { std::fill_n(numbers, 8, 3.0); }
REVENANT_PASSIVE(fillWithThrees);

TEST(UnseenInput, ACallWritesWhatAnEarlierStepHasLeftThere) {
  const auto onStack = [](std::size_t /*step*/) {
    double factor;  // NOLINT(cppcoreguidelines-init-variables): it is the case under test.
    return std::sscanf("3", "%lf", &factor) == 1 ? factor : 0;  // NOLINT(cert-err34-c)
  };
  expectSlopeOfSteps(onStack, 36);
  const auto onHeap = [](std::size_t /*step*/) {
    const auto factors = std::make_unique_for_overwrite<std::array<double, 8>>();
    fillWithThrees(factors->data());
    return factors->back();
  };
  expectSlopeOfSteps(onHeap, 36);
}

TEST(UnseenInput, APassiveFunctionWritesOnlyOnce) {
  const auto fromTable = [](std::size_t step) {
    reloadTableAt(step, 5);
    return *std::ranges::max_element(table);
  };
  table.assign(10, 1.0);
  EXPECT_EQ(slopeAndSum(fromTable), std::pair(19.0, 19.0));
  EXPECT_EQ(table[0], 2);
  // This is too long to compare in each step.
  table.assign(100'000, 1.0);
  EXPECT_PRED2(mentions, errorOf([&] { slopeAndSum(fromTable); }), "has changed memory");
}

TEST(UnseenInput, AFileThatIsReadAgainMustNotHaveChanged) {
  const std::string path = "unseen_input" + std::to_string(getpid());
  const auto reads = [&](std::size_t /*step*/) {
    int factor = 0;
    std::ifstream(path) >> factor;
    return factor;
  };
  const auto rewrites = [&](std::size_t step) {
    return std::ofstream(path) << step % 10, reads(step);
  };
  EXPECT_PRED2(mentions, errorOf([&] { slopeAndSum(rewrites); }), path + "' has changed");
  std::ofstream(path) << 3;
  expectSlopeOfSteps(reads, 36);
  const auto readsBack = [&](std::size_t step) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::trunc);
    file << step + 1;
    int factor = 0;
    file.seekg(0) >> factor;
    return factor;
  };
  expectSlopeOfSteps(readsBack, 78);
  std::filesystem::remove(path);
}

TEST(UnseenInput, AFlagThatAnotherThreadSets) {
  std::atomic<int> stepsBegun = 0;
  std::atomic<bool> isSteered = false;
  std::thread steers([&] {
    while (stepsBegun < 5) std::this_thread::yield();
    isSteered = true;
  });
  const auto factor = [&](std::size_t /*step*/) {
    if (++stepsBegun == 5) {
      // Bounded, since no thread will set it again for a replay.
      for (int turn = 0; turn < 10'000 && !isSteered; ++turn) usleep(1000);
    }
    return isSteered ? 2 : 1;
  };
  EXPECT_PRED2(mentions, errorOf([&] { slopeAndSum(factor); }), "volatile or atomic");
  steers.join();
}

TEST(UnseenInput, DevicesAndTheProcessorsCounter) {
  const auto [fromDevice, bytes] =
      slopeAndSum([](std::size_t /*step*/) { return std::ifstream("/dev/urandom").get(); });
  EXPECT_EQ(fromDevice, bytes);
  const auto [fromCounter, ticks] =
      slopeAndSum([](std::size_t /*step*/) { return static_cast<double>(__rdtsc() % 1'000'003); });
  EXPECT_EQ(fromCounter, ticks);
}

}  // namespace
