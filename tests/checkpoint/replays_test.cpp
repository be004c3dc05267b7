// Replays are silent, get the first pass's input, and are checked.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "compare.hpp"
#include "errors.hpp"
#include "native_library.hpp"

namespace {

std::string ownFile() {
  return std::string(testing::UnitTest::GetInstance()->current_test_info()->name()) +
         std::to_string(getpid());
}

std::string takeFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  std::filesystem::remove(path);
  return text.str();
}

template <class Step>
double slopeOfSteps(Step step) {
  return revenant::gradient(
             [&](double u) {
               revenant::checkpointed_for(6, revenant::Snapshots{2},
                                          [&](std::size_t k) { u = step(u, k); });
               return u;
             },
             1.0)
      .gradient;
}

TEST(Replays, PrintNothing) {
  testing::internal::CaptureStdout();
  const double slope = slopeOfSteps([](double u, std::size_t k) {
    std::printf("%zu:", k);
    std::cout << std::setw(3) << u << std::string(" |") << std::endl;  // NOLINT(*-avoid-endl)
    return 2 * u;
  });
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "0:  1 |\n1:  2 |\n2:  4 |\n3:  8 |\n4: 16 |\n5: 32 |\n");
  EXPECT_EQ(slope, 64);
}

TEST(Replays, WriteNoFile) {
  const std::string path = ownFile();
  std::ofstream shared(path + ".shared");
  std::ostringstream notes;
  const double slope = slopeOfSteps([&](double u, std::size_t k) {
    std::ostringstream line;
    line << "step " << k << " of a run with a long name;";
    std::ofstream(path, std::ios::app) << k;
    shared << line.str().substr(5, 2);
    notes << k << " is a step to note down. ";
    std::FILE* file = std::fopen(path.c_str(), "a");
    if (file == nullptr) return 0.0;
    std::fputs(",", file);
    std::fclose(file);
    return u * static_cast<double>(line.str().size());
  });
  shared.close();
  EXPECT_EQ(takeFile(path), "0,1,2,3,4,5,");
  EXPECT_EQ(takeFile(path + ".shared"), "0 1 2 3 4 5 ");
  EXPECT_EQ(notes.str().size(), 6 * 26U);
  EXPECT_EQ(slope, std::pow(33, 6));
}

TEST(Replays, GetTheSameInput) {
  const std::string path = ownFile();
  std::ofstream(path) << "2 a\n3 bb\n5 a line of some twenty\n7 d\n11 e\n13 f\n";
  std::ifstream stream(path);
  EXPECT_EQ(slopeOfSteps([&](double u, std::size_t /*k*/) {
              double factor = 0;
              std::string rest;
              if (!(stream >> factor) || !std::getline(stream, rest)) return 0.0;
              return u * factor * static_cast<double>(rest.size());
            }),
            30030.0 * 2 * 3 * 22 * 2 * 2 * 2);
  std::FILE* file = std::fopen(path.c_str(), "r");
  ASSERT_NE(file, nullptr);
  EXPECT_EQ(slopeOfSteps([&](double u, std::size_t /*k*/) {
              int factor = 0;
              std::array<char, 40> rest{};
              // NOLINTNEXTLINE(cert-err34-c): it is the call under test.
              if (std::fscanf(file, "%d", &factor) != 1 || !std::fgets(rest.data(), 40, file)) {
                return 0.0;
              }
              return u * factor * static_cast<double>(std::strlen(rest.data()) - 1);
            }),
            30030.0 * 2 * 3 * 22 * 2 * 2 * 2);
  std::fclose(file);
  takeFile(path);
}

TEST(Replays, GetTheSameRandomNumbersAndTimes) {
  double product = 1;
  std::srand(5);
  const double slope = slopeOfSteps([&](double u, std::size_t /*k*/) {
    const auto ticks = std::chrono::steady_clock::now().time_since_epoch().count();
    const double factor = 1 + std::rand() % 5 + drand48() + static_cast<double>(ticks % 7);
    product *= factor;
    return u * factor;
  });
  EXPECT_NEAR(slope / product, 1, 1e-15);
  const int next = std::rand();
  std::srand(5);
  for (int k = 0; k < 6; ++k) std::rand();
  EXPECT_EQ(next, std::rand());
}

TEST(Replays, LeaveAStaticInitialisedOnce) {
  static int initialisations = 0;
  const double slope = slopeOfSteps([](double u, std::size_t k) {
    if (k < 2) return u;
    static const Numbers table(3, 2.0 + initialisations++);
    return u * table[k % 3];
  });
  EXPECT_EQ(slope, 16);
  EXPECT_EQ(initialisations, 1);
}

int draws = 0;
[[gnu::noinline]] int draw(double* into) {
  *into = ++draws;
  return 2;
}
REVENANT_PASSIVE(draw);

TEST(Replays, DoNotCallAPassiveFunctionAgain) {
  EXPECT_EQ(slopeOfSteps([](double u, std::size_t /*k*/) {
              double factor = 0;
              const int more = draw(&factor);
              return u * factor * more;
            }),
            720 * 64);
  EXPECT_EQ(draws, 6);
}

// Where malloc would put its next block, as it may put the FILE that fopen returns.
const void* nextBlockAfter(const char* block) {
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(block) + 1040);
}
REVENANT_PASSIVE(nextBlockAfter);

TEST(Replays, GetAPointerThatLiesJustPastABlockOfTheSteps) {
  EXPECT_EQ(slopeOfSteps([](double u, std::size_t /*k*/) {
              const std::vector<char> block(1025);
              return nextBlockAfter(block.data()) != nullptr ? 2 * u : u;
            }),
            64);
}

TEST(Replays, AnyOtherLibraryCallIsRefusedWithItsLine) {
  const std::string message = errorOf(
      [] { slopeOfSteps([](double u, std::size_t /*k*/) { return u * (getppid() % 2 + 1); }); });
  EXPECT_PRED2(mentions, message, "replays_test.cpp:" + std::to_string(__LINE__ - 1));
  EXPECT_PRED2(mentions, message, "'getppid' in a checkpointed step");
}

TEST(Replays, OneThatDependsOnAnAddressIsAnError) {
  const std::string message = errorOf([] {
    std::vector<std::unique_ptr<int>> kept;
    slopeOfSteps([&](double u, std::size_t /*k*/) {
      kept.push_back(std::make_unique<int>());
      return u * static_cast<double>(reinterpret_cast<std::uintptr_t>(kept.back().get()) % 1000003);
    });
  });
  EXPECT_PRED2(mentions, message, "departed from its first pass");
}

}  // namespace
