// What the C and C++ libraries' compiled code writes over numbers.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <complex>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <revenant/revenant.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "errors.hpp"
#include "number_bytes.hpp"

namespace {

TEST(LibraryWrites, AnExtractionEndsADerivativeOnlyIfItWrites) {
  const auto extracting = [](const std::string& text, double offset = 0) {
    return [=](double x) {
      double number = x - offset;
      std::istringstream(text) >> number;
      return number + 2 * x;
    };
  };
  expectSlope(extracting(""), 3);
  expectSlope(extracting(" \n"), 3);
  expectSlope(extracting("4"), 2);
  expectSlope(extracting("1.5"), 2);
  expectSlope(extracting("1e"), 2);
  expectSlope(extracting("none"), 2);
  expectSlope(extracting("none", 1.5), 2);
  const auto afterAFailure = [](double x) {
    std::complex<double> z(x, x);
    std::istringstream("none 4") >> z >> x;
    return z.imag() + x;
  };
  expectSlope(afterAFailure, 2);
}

[[gnu::noinline]] void extract(std::istream& stream, double& number) { stream >> number; }

TEST(LibraryWrites, AnExtractionMayWriteAndThenThrow) {
  const auto extracting = [](const std::string& text) {
    return [=](double x) {
      std::istringstream stream(text);
      stream.exceptions(std::ios::failbit | std::ios::eofbit);
      double number = x;
      try {
        extract(stream, number);
      } catch (const std::ios::failure&) {
        x *= 2;
      }
      return number + x;
    };
  };
  expectSlope(extracting(""), 3);
  expectSlope(extracting("none"), 2);
  expectSlope(extracting("4"), 2);
  expectSlope(extracting("4 "), 1);
  const auto parsesAtTheEnd = [](double x) {
    std::stringstream stream;
    stream << x;
    stream.exceptions(std::ios::eofbit);
    try {
      stream >> x;
    } catch (const std::ios::failure&) {
      x *= 2;
    }
    return x;
  };
  expectRefusal(parsesAtTheEnd, "parsed from text");
}

TEST(LibraryWrites, TextThatIsPrintedOverANumberEndsItsDerivative) {
  const auto printing = [](std::size_t room) {
    return [=](double x) {
      std::array<double, 2> numbers{x, x};
      std::snprintf(bytesOf(numbers[0]), room, "%012d", static_cast<int>(x));
      return numbers[0] + 2 * numbers[1];
    };
  };
  expectSlope(printing(0), 3);
  expectSlope(printing(8), 2);
  const auto logsFromScratchSpace = [](double x) {
    std::vector<double> scratch(2, x);
    const double sum = scratch[0] + scratch[1];
    std::snprintf(bytesOf(scratch[0]), 2 * sizeof x, "step %06d", static_cast<int>(x));
    std::ostringstream() << bytesOf(scratch[0]);
    return sum;
  };
  expectSlope(logsFromScratchSpace, 2);
}

TEST(LibraryWrites, SoDoesAnythingElseThatItWritesThere) {
  const auto writing = [](auto write) {
    return [=](double x) {
      std::vector<double> numbers(20, x);
      write(bytesOf(numbers.front()));
      return numbers.front() + 2 * numbers.back();
    };
  };
  const std::string format = "%s";
  const std::tm day{};
  expectSlope(writing([](char* to) { std::sscanf("1234567", "%s", to); }), 2);
  expectRefusal(writing([](char* to) { std::sscanf("123456 7", "%[0-9]", to); }), "one byte");
  expectSlope(writing([](char* to) { std::sscanf(" ", "%s", to); }), 3);
  expectSlope(writing([&](char* to) { std::sscanf("1234567", format.c_str(), to); }), 2);
  expectSlope(writing([](char* to) { std::to_chars(to, to + 16, 0.123456); }), 2);
  expectSlope(writing([&](char* to) { std::strftime(to, 16, "%Y-%m", &day); }), 2);
  expectSlope(writing([](char* to) { stat("/", reinterpret_cast<struct stat*>(to)); }), 2);
  expectSlope(writing([](char* to) { stat("", reinterpret_cast<struct stat*>(to)); }), 3);
}

TEST(LibraryWrites, AndWhatFunctionsThatOnlyKeepHouseWrite) {
  const auto writing = [](const auto& write) {
    return [=](double x) {
      std::vector<double> numbers(100, x);
      write(static_cast<void*>(numbers.data()));
      return numbers.front() + 2 * numbers.back();
    };
  };
  const std::time_t epoch = 0;
  expectSlope(writing([](void* to) { uname(static_cast<utsname*>(to)); }), 2);
  expectSlope(writing([](void* to) { getrlimit(RLIMIT_CORE, static_cast<rlimit*>(to)); }), 2);
  expectSlope(writing([](void* to) { getrlimit(-1, static_cast<rlimit*>(to)); }), 3);
  expectSlope(writing([](void* to) { times(static_cast<tms*>(to)); }), 2);
  expectSlope(writing([](void* to) { timespec_get(static_cast<timespec*>(to), TIME_UTC); }), 2);
  expectSlope(writing([&](void* to) { gmtime_r(&epoch, static_cast<std::tm*>(to)); }), 2);
  expectSlope(writing([](void* to) { rand_r(static_cast<unsigned*>(to) + 1); }), 2);
  expectSlope(writing([](void* to) { std::strtod("1", static_cast<char**>(to)); }), 2);
  expectSlope(
      writing([](void* to) { pthread_mutex_init(static_cast<pthread_mutex_t*>(to), nullptr); }), 2);
  expectSlope(writing([](void* to) { std::istringstream("7") >> static_cast<int*>(to)[1]; }), 2);
  const auto readsLine = [](const std::string& text) {
    return [=](void* to) {
      std::FILE* file = std::tmpfile();
      std::fputs(text.c_str(), file);
      std::fseek(file, 0, SEEK_SET);
      char* line = static_cast<char*>(to);
      std::size_t room = 64;
      getline(&line, &room, file);
      std::fclose(file);
    };
  };
  expectSlope(writing(readsLine("1234567")), 2);
  expectSlope(writing(readsLine("")), 3);

  const std::string changes = "changes or copies the bytes";
  const double withNoZeros = 1.0 / 3;
  expectRefusal(writing([](void* to) {
                  static_cast<char*>(to)[8] = 0, std::strtok(static_cast<char*>(to), "?");
                }),
                changes, withNoZeros);
  expectRefusal(writing([](void* to) { std::printf("%n", static_cast<int*>(to) + 1); }), changes);
}

TEST(LibraryWrites, ExtractionsInCheckpointedSteps) {
  const auto multipliesByTwoThenByX = [](double x) {
    std::istringstream factors("2 ");
    double product = 1;
    revenant::checkpointed_for(3, revenant::Snapshots{1}, [&](std::size_t) {
      double factor = x;
      factors >> factor;
      product *= factor;
    });
    return product;
  };
  expectSlope(multipliesByTwoThenByX, 2 * 2 * 1.5);
}

TEST(LibraryWrites, AFailedConversionAndAShortReadLeaveTheRest) {
  const auto converting = [](const std::string& text) {
    return [=](double x) { return std::from_chars(&text.front(), &text.back(), x), x; };
  };
  expectSlope(converting("none"), 1);
  expectSlope(converting("4 "), 0);
  const auto readsOneOfTwo = [](double x) {
    std::array<double, 2> numbers{x, 3 * x};
    std::istringstream(std::string(sizeof x, '\0')).read(bytesOf(numbers[0]), sizeof numbers);
    return numbers[0] + numbers[1];
  };
  expectSlope(readsOneOfTwo, 3);
}

TEST(LibraryWrites, DiscardedPagesHoldZeros) {
  const auto discards = [](double x) {
    void* page =
        mmap(nullptr, sizeof x, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    auto* number = static_cast<double*>(page);
    *number = x;
    madvise(page, sizeof x, MADV_DONTNEED);
    x += *number;
    munmap(page, sizeof x);
    return x;
  };
  expectSlope(discards, 1);
}

constexpr std::size_t kPageBytes = 4096;

double* mapPages(void* place, std::size_t count, int flags) {
  return static_cast<double*>(
      mmap(place, count * kPageBytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0));
}

TEST(LibraryWrites, DiscardedPagesThatAreSharedDoNot) {
  const auto discards = [](double x) {
    double* number = mapPages(nullptr, 1, MAP_SHARED);
    *number = x;
    madvise(number, kPageBytes, MADV_DONTNEED);
    x += *number;
    munmap(number, kPageBytes);
    return x;
  };
  expectRefusal(discards, "cannot differentiate");
}

TEST(LibraryWrites, PagesThatAreMappedOverOthersHoldZeros) {
  const auto remaps = [](double x) {
    double* first = mapPages(nullptr, 2, MAP_PRIVATE);
    double* second = first + kPageBytes / sizeof x;
    first[0] = second[0] = x;
    mapPages(second, 1, MAP_PRIVATE | MAP_FIXED)[1] = 4 * x;
    x = first[0] + 2 * second[0] + second[1];
    munmap(first, 2 * kPageBytes);
    return x;
  };
  expectSlope(remaps, 5);
}

TEST(LibraryWrites, SoDoesMemoryFromTheBreak) {
  const auto grows = [](double x) {
    constexpr std::intptr_t kBytes = 4 * kPageBytes;
    double sum = 0;
    for (int turn = 0; turn < 3; ++turn) {
      sum += static_cast<double*>(sbrk(kBytes))[1500] += x;
      sbrk(-kBytes);
    }
    return sum;
  };
  expectSlope(grows, 3);
}

}  // namespace
