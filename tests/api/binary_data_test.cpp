// Active bytes may be written out, as long as nothing can read them back.
#include <gtest/gtest.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <revenant/revenant.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "errors.hpp"
#include "native_library.hpp"

namespace {

template <class Number>
[[gnu::noinline]] void save(std::ostream&& stream, const Number& number) {
  stream.write(reinterpret_cast<const char*>(&number), sizeof number);
}

template <class Number = double>
Number load(std::istream&& stream) {
  Number number{};
  stream.read(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

double numberIn(const void* bytes) {
  double number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

template <class F>
void expectRefusal(F f) {
  ::expectRefusal(f, "copies the bytes");
}

class BinaryData : public testing::Test {
 protected:
  void SetUp() override { save(std::ofstream(path), 4.0); }
  void TearDown() override {
    std::remove(path.c_str());
    std::remove(other.c_str());
  }

  std::string path = testing::TempDir() + "revenant binary " + std::to_string(getpid());
  std::string other = path + " other";
};

TEST_F(BinaryData, ReadFirstAndWrittenLast) {
  const auto solves = [this](double x) {
    const double result = load(std::ifstream(path)) * x;
    save(std::ofstream(path, std::ios::app), result);
    return result;
  };
  expectSlope(solves, 4);
}

TEST_F(BinaryData, AConstantMayComeBack) {
  const auto restarts = [this](double x) {
    save(std::ofstream(path), 3.0);
    return load(std::ifstream(path)) * x;
  };
  expectSlope(restarts, 3);
}

TEST_F(BinaryData, ReadBackByIteratorsAndBuffers) {
  const auto readsWith = [this](auto read) {
    expectRefusal([&](double x) {
      save(std::ofstream(path), x * x);
      std::ifstream file(path);
      return numberIn(read(file).data());
    });
  };
  readsWith([](std::istream& in) { return std::vector<char>(std::istreambuf_iterator(in), {}); });
  readsWith([](std::istream& in) { return (std::stringstream() << in.rdbuf()).str(); });
  readsWith([](std::istream& in) {
    return std::vector<std::uint8_t>(std::istream_iterator<std::uint8_t>(in >> std::noskipws), {});
  });
}

TEST_F(BinaryData, AnotherFileMayBeReadAfterwards) {
  const auto dumpsAndReads = [this](double x) {
    save(std::ofstream(other + " new"), x * x);
    std::rename((other + " new").c_str(), other.c_str());
    std::string line = "process group " + std::to_string(getpgrp());
    std::getline(std::ifstream(path), line);
    return load(std::ifstream(path)) * x;
  };
  expectSlope(dumpsAndReads, 4);
}

TEST_F(BinaryData, ReadBackAsText) {
  using Line = std::array<char, 16>;
  const auto readsWith = [this](auto read) {
    expectRefusal([&](double x) {
      save(std::ofstream(path), x / 7);
      Line line{};
      read(line);
      return numberIn(line.data());
    });
  };
  const auto readsFileWith = [&](auto read) {
    readsWith([&](Line& line) {
      std::FILE* file = std::fopen(path.c_str(), "r");
      read(file, line);
      std::fclose(file);
    });
  };
  readsFileWith([](std::FILE* file, Line& line) { std::fgets(line.data(), sizeof line, file); });
  readsFileWith([](std::FILE* file, Line& line) { std::fscanf(file, "%8c", line.data()); });
  readsWith([this](Line& line) { std::ifstream(path).getline(line.data(), sizeof line); });
  readsWith([this](Line& line) {
    std::string text;
    std::getline(std::ifstream(path), text);
    std::ranges::copy(text, line.begin());
  });
}

TEST_F(BinaryData, ReadBackByALibraryOrThroughAProgram) {
  expectRefusal([this](double x) {
    save(std::ofstream(path), x * x);
    return native::load(path.c_str());
  });
  const std::string copy = "cp '" + path + "' '" + other + "'";
  expectRefusal([&](double x) {
    save(std::ofstream(path), x * x);
    return std::system(copy.c_str()) + load(std::ifstream(other));
  });
  const auto archives = [&](double x) {
    save(std::ofstream(path), x * x);
    return std::system(copy.c_str()) + 2 * x;
  };
  expectSlope(archives, 2);
}

TEST_F(BinaryData, ReadBackThroughAProgramThatWasStartedFirst) {
  const std::string relay =
      "until [ -s '" + other + "' ]; do sleep 0.01; done; cat '" + other + "'";
  expectRefusal([&](double x) {
    std::remove(other.c_str());
    std::FILE* program = popen(relay.c_str(), "r");
    save(std::ofstream(other), x * x);
    double back = 0;
    std::fread(&back, sizeof back, 1, program);
    pclose(program);
    return back;
  });
}

TEST_F(BinaryData, ReadBackThroughAnEarlierOpening) {
  expectRefusal([this](double x) {
    std::ifstream opened(path);
    save(std::ofstream(path), x * x);
    return load(std::move(opened));
  });
}

TEST_F(BinaryData, WrittenAsText) {
  expectRefusal([this](double x) {
    const std::array<double, 2> terminated{x / 7, 0};
    std::FILE* file = std::fopen(path.c_str(), "w");
    std::fputs(reinterpret_cast<const char*>(terminated.data()), file);
    std::fclose(file);
    return load(std::ifstream(path));
  });
}

TEST_F(BinaryData, ALineThatIsReadOverANumberEndsItsDerivative) {
  const auto readsOver = [this](auto read) {
    std::ofstream(path) << "1234567?";
    return [=](double x) {
      std::array<double, 3> numbers{x, x, x};
      read(reinterpret_cast<char*>(numbers.data()));
      return numbers[0] + 2 * numbers[1];
    };
  };
  expectSlope(readsOver([this](char* line) { std::ifstream(path).getline(line, 16); }), 2);
  const auto twice = [this](char* line) {
    std::FILE* file = std::fopen(path.c_str(), "r");
    std::fgets(line, 16, file);
    std::fgets(line + 8, 16, file);
    std::fclose(file);
  };
  expectSlope(readsOver(twice), 2);
  expectSlope(readsOver([this](char* line) { std::sscanf(path.c_str(), "%8c", line); }), 2);
}

TEST_F(BinaryData, EvenIfItHoldsZeros) {
  const auto reading = [this](const std::string& contents, int room) {
    std::ofstream(path) << contents;
    return [=, this](double x) {
      std::array<double, 4> numbers{x, x, x, x};
      std::FILE* file = std::fopen(path.c_str(), "r");
      const char* line = std::fgets(reinterpret_cast<char*>(numbers.data()), room, file);
      std::fclose(file);
      return numbers[0] + 2 * numbers[1] + 4 * numbers[2] + (line == nullptr ? 8 * x : 0);
    };
  };
  const std::string zeros(14, '\0');
  expectSlope(reading(zeros + "\nand more", 32), 4);
  ::expectRefusal(reading(zeros, 32), "one byte");
  expectSlope(reading(zeros + zeros, 32), 0);
  expectSlope(reading(zeros + zeros, 16), 4);
  expectSlope(reading("", 32), 15);
}

TEST_F(BinaryData, PrintedAsAString) {
  const auto printing = [this](bool readsBack) {
    return [=, this](double x) {
      const std::vector<double> terminated{x / 7, 0};
      std::FILE* file = std::fopen(path.c_str(), "w");
      revenant::checkpointed_for(3, revenant::Snapshots{1}, [&](std::size_t step) {
        std::fprintf(file, "%s %zu\n", reinterpret_cast<const char*>(terminated.data()), step);
        x *= 2;
      });
      std::fclose(file);
      return readsBack ? load(std::ifstream(path)) : x;
    };
  };
  expectSlope(printing(false), 8);
  expectRefusal(printing(true));
}

TEST_F(BinaryData, ThroughAPipe) {
  expectRefusal([](double x) {
    std::array<int, 2> ends{};
    pipe(ends.data());
    write(ends[1], &x, sizeof x);
    std::vector<double> back(1);
    const iovec target{back.data(), sizeof x};
    readv(ends[0], &target, 1);
    std::ranges::for_each(ends, close);
    return back[0];
  });
}

TEST_F(BinaryData, WrittenByAnIterator) {
  expectRefusal([this](double x) {
    {
      std::ofstream file(path);
      std::ostreambuf_iterator next(file);
      for (std::size_t k = 0; k < sizeof x; ++k) *next++ = reinterpret_cast<char*>(&x)[k];
    }
    return load(std::ifstream(path));
  });
}

TEST_F(BinaryData, FloatsAndMisalignedNumbers) {
  expectRefusal([this](double x) -> double {
    save(std::ofstream(path), static_cast<float>(x));
    return load<float>(std::ifstream(path));
  });
  struct [[gnu::packed]] Record {
    std::int32_t tag;
    double number;
  };
  expectRefusal([this](double x) -> double {
    save(std::ofstream(path), Record{7, x * x});
    return load<Record>(std::ifstream(path)).number;
  });
}

TEST_F(BinaryData, AStringStreamNeedsNoRead) {
  expectRefusal([](double x) {
    std::stringbuf buffer;
    save(std::ostream(&buffer), x);
    return numberIn(buffer.str().data());
  });
}

TEST_F(BinaryData, NorDoesABufferOfTheUsersOwn) {
  struct Packet : std::streambuf {
    std::streamsize xsputn(const char* first, std::streamsize count) override {
      std::memcpy(bytes.data(), first, count);
      return count;
    }
    std::array<char, 8> bytes{};
  };
  expectRefusal([](double x) {
    Packet packet;
    save(std::ostream(&packet), x);
    return numberIn(packet.bytes.data());
  });
}

TEST_F(BinaryData, InAParallelLoop) {
  const auto streaming = [this](bool streamsNumbers) {
    return [=, this](double x) {
      static std::array<double, 64> numbers;
      numbers.fill(x);
      std::vector<double> doubled(numbers.size());
      revenant::parallel_for(std::size_t{0}, numbers.size(), [&](std::size_t k) {
        std::ostringstream name;
        name << "k" + path << other;
        if (streamsNumbers) save(std::move(name), numbers[k]);
        doubled[k] = 2 * x;
      });
      return doubled.back();
    };
  };
  expectSlope(streaming(false), 2);
  expectRefusal(streaming(true));
}

TEST_F(BinaryData, InCheckpointedSteps) {
  const auto stepping = [this](bool restarts) {
    return [=, this](double x) {
      x *= load(std::ifstream(path));
      std::ofstream history(path, std::ios::app);
      revenant::checkpointed_for(5, revenant::Snapshots{2}, [&](std::size_t step) {
        x *= 2;
        if (step == 1) save(std::move(history), x);
      });
      return restarts ? x + load(std::ifstream(path)) : x;
    };
  };
  expectSlope(stepping(false), 4 * 32);
  expectRefusal(stepping(true));
}

}  // namespace
