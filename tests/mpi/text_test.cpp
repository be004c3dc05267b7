// A number that one rank prints and another parses is refused; text that only passes by is not.
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "oracle.hpp"

namespace {

using Line = std::array<char, 64>;

Line lineOf(double number) {
  Line line{};
  std::snprintf(line.data(), line.size(), "%.17g", number);
  return line;
}

Line passOn(Line line) {
  MPI_Sendrecv_replace(line.data(), line.size(), MPI_CHAR, nextRank(), 0, previousRank(), 0,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return line;
}

template <class F>
void expectRefusal(F f) {
  const auto isRefused = testing::ThrowsMessage<revenant::Error>(
      testing::AllOf(testing::HasSubstr("text_test.cpp:"), testing::HasSubstr("no derivative")));
  EXPECT_THAT([&] { revenant::gradient(f, point()); }, isRefused);
  EXPECT_THAT([&] { revenant::tangent(f, point(), point(2)); }, isRefused);
}

class Text : public testing::Test {
 protected:
  void SetUp() override {
    int process = getpid();
    MPI_Bcast(&process, 1, MPI_INT, 0, MPI_COMM_WORLD);
    shared = testing::TempDir() + "revenant shared " + std::to_string(process);
    own = shared + " " + std::to_string(rankIn());
    if (rankIn() == 0) std::ofstream(shared) << "0.75\n";
    MPI_Barrier(MPI_COMM_WORLD);
  }
  void TearDown() override {
    MPI_Barrier(MPI_COMM_WORLD);
    std::remove(shared.c_str());
    std::remove(own.c_str());
  }

  std::string shared, own;
};

TEST_F(Text, InACodeWhoseEndsAreOnTwoRanks) {
  const auto sendsInHex = [](const Vector& x) {
    Line line{};
    const auto bits = std::bit_cast<std::uint64_t>(x[0]);
    for (unsigned k = 0; rankIn() == 0 && k < 16; ++k)
      line[k] = "0123456789abcdef"[bits >> (60 - 4 * k) & 15U];
    line = passOn(line);
    return rankIn() == 1 ? std::bit_cast<double>(std::strtoul(line.data(), nullptr, 16)) : 0;
  };
  const auto refusalsOf = [](auto differentiate) {
    try {
      differentiate();
    } catch (const revenant::Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("may have been encoded"));
      return total(1);
    }
    return total(0);
  };
  EXPECT_GT(refusalsOf([&] { revenant::gradient(sendsInHex, point()); }), 0);
  EXPECT_GT(refusalsOf([&] { revenant::tangent(sendsInHex, point(), point(2)); }), 0);
}

TEST_F(Text, InAMessage) {
  expectRefusal([](const Vector& x) { return std::atof(passOn(lineOf(x[0])).data()); });
  expectRefusal([](const Vector& x) { return std::atof(passOn(passOn(lineOf(-x[0]))).data()); });
  expectRefusal([](const Vector& x) {
    Line line = lineOf(x[0]);
    MPI_Bcast(line.data(), line.size(), MPI_BYTE, 0, MPI_COMM_WORLD);
    return rankIn() == 1 ? std::atof(line.data()) : x[1];
  });
}

TEST_F(Text, ANumbersBytesThatAreReadAsALine) {
  const auto f = [this](const Vector& x) {
    double number = x[0] / 7;
    auto* bytes = reinterpret_cast<char*>(&number);
    if (rankIn() == 0) std::ofstream(shared).write(bytes, sizeof number);
    MPI_Barrier(MPI_COMM_WORLD);
    std::string line;
    std::getline(std::ifstream(shared), line);
    MPI_Barrier(MPI_COMM_WORLD);
    line.copy(bytes, sizeof number);
    return rankIn() == 1 ? number : 0;
  };
  const auto isRefused =
      testing::ThrowsMessage<revenant::Error>(testing::HasSubstr("copies the bytes"));
  EXPECT_THAT([&] { revenant::gradient(f, point()); }, isRefused);
  EXPECT_THAT([&] { revenant::tangent(f, point(), point(2)); }, isRefused);
}

TEST_F(Text, BetweenCheckpointedSteps) {
  expectRefusal([](const Vector& x) {
    double sum = 0;
    Line line{"1"};
    revenant::checkpointed_for(5, revenant::Snapshots{2}, [&](std::size_t step) {
      sum += std::atof(line.data());
      line = passOn(lineOf(x[0] + static_cast<double>(step)));
    });
    return sum;
  });
}

TEST_F(Text, InAFile) {
  for (const bool opensFirst : {false, true}) {
    expectRefusal([&](const Vector& x) {
      std::ifstream file;
      if (opensFirst) file.open(shared);
      if (rankIn() == 0) std::ofstream(shared) << x[0] << '\n';
      MPI_Barrier(MPI_COMM_WORLD);
      if (!opensFirst) file.open(shared);
      double back = x[1];
      if (rankIn() == sizeOf() - 1) file >> back;
      return back;
    });
  }
}

TEST_F(Text, InAFileByWayOfMemory) {
  for (const bool formatsFirst : {false, true}) {
    expectRefusal([&](const Vector& x) {
      if (rankIn() == 0) {
        Line line{};
        if (formatsFirst) line = lineOf(x[0]);
        std::ofstream file(shared);
        file << (formatsFirst ? line : lineOf(x[0])).data();
      }
      MPI_Barrier(MPI_COMM_WORLD);
      double back = x[1];
      if (rankIn() == 1) std::ifstream(shared) >> back;
      return back;
    });
  }
}

TEST_F(Text, NoneWhereNoDerivativeIsLost) {
  // Passed on but only compared; and a constant that is passed on after an input was printed.
  expectExactDerivatives([](const Vector& x) {
    return std::atof(passOn(lineOf(x[0])).data()) > 0 ? total(mix(x)) : 0.0;
  });
  expectExactDerivatives([](const Vector& x) {
    return lineOf(x[0])[0] != 0 ? std::atof(passOn(lineOf(2.5)).data()) * mix(x) : 0.0;
  });
  // Each rank keeps a log that it could read, and all read one file of constants.
  expectExactDerivatives([&](const Vector& x) {
    std::fstream log(own, std::ios::in | std::ios::out | std::ios::trunc);
    double sum = mix(x);
    revenant::checkpointed_for(3, revenant::Snapshots{1}, [&](std::size_t) {
      log << sum << '\n';
      double factor = 0;
      std::ifstream(shared) >> factor;
      sum = factor * total(std::sin(sum));
    });
    return sum;
  });
}

}  // namespace
