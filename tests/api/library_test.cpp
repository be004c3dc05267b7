// What the C and C++ libraries' compiled code does to numbers, and to the functions that it calls.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <charconv>
#include <chrono>
#include <complex>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <functional>
#include <future>
#include <memory_resource>
#include <mutex>
#include <revenant/revenant.hpp>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "errors.hpp"

namespace {

char* bytesOf(double& number) { return reinterpret_cast<char*>(&number); }

TEST(Library, AnExtractionEndsADerivativeOnlyIfItWrites) {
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

TEST(Library, AnExtractionMayWriteAndThenThrow) {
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

TEST(Library, BytesThatAreCopiedAsText) {
  const auto copying = [](auto copy) {
    return [=](double x) {
      // No byte of the first is 0.
      std::array<double, 2> from{x / 7, 0};
      std::array<double, 3> to{0, x, x};
      copy(bytesOf(to[0]), bytesOf(from[0]));
      return 7 * to[0] + 2 * to[2];
    };
  };
  expectSlope(copying([](char* to, const char* from) { std::strcpy(to, from); }), 3);
  expectSlope(copying([](char* to, const char* from) { std::strcat(to, from); }), 3);
  expectSlope(copying([](char* to, const char* from) { std::strncat(to, from, 8); }), 3);
  expectSlope(copying([](char* to, const char* from) { std::strncpy(to, from, 24); }), 1);
  const auto duplicates = [](char* to, const char* from) {
    char* copy = strdup(from);
    std::memcpy(to, copy, sizeof(double));
    std::free(copy);
  };
  expectSlope(copying(duplicates), 3);
}

TEST(Library, TextThatIsPrintedOverANumberEndsItsDerivative) {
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

TEST(Library, SoDoesAnythingElseThatItWritesThere) {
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

TEST(Library, AndWhatFunctionsThatOnlyKeepHouseWrite) {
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

[[gnu::noinline]] void printList(char* to, const char* format, ...) {
  std::va_list list;
  va_start(list, format);
  std::vsnprintf(to, 32, format, list);
  va_end(list);
}

TEST(Library, BytesThatAreTakenForText) {
  const auto copying = [](auto copy, double weight) {
    return [=](double x) {
      // No byte of the first is 0.
      std::vector<double> from{weight != 0 ? x / 7 : 1.0 / 7, 0, x};
      std::array<double, 8> to{};
      copy(bytesOf(to[0]), bytesOf(from[0]));
      return to[0] + from[2];
    };
  };
  const auto expectSeen = [&](auto copy,
                              std::source_location test = std::source_location::current()) {
    expectRefusal(copying(copy, 1), "copies the bytes", 1.5, test);
    expectSlope(copying(copy, 0), 1, 1.5, test);
  };
  expectSeen([](char* to, const char* from) { std::sprintf(to, "%s", from); });
  expectSeen([](char* to, const char* from) { std::snprintf(to, 64, "%.*s %Lg", 8, from, 1.0L); });
  expectSeen([](char* to, const char* from) { std::sprintf(to + 1, "%.0Lf%.8s", 1.0L, from); });
  expectSeen([](char* to, const char* from) { printList(to, "%2$s %1$g", 1.0, from); });
  expectSeen([](char* to, const char* from) {
    for (std::size_t k = 0; k < sizeof(double); ++k) std::snprintf(to + k, 8, "%c ", from[k]);
  });
  expectSeen([](char* to, const char* from) {
    for (std::size_t k = 0; k < sizeof(double); ++k) printList(to + k, "%c", from[k]);
  });
  expectSeen([](char* to, const char* from) { std::sscanf(from, "%8c", to); });
  expectSeen([](char* to, const char* from) {
    std::memcpy(to, std::runtime_error(from).what(), sizeof(double));
  });
  expectSeen([](char* to, const char* from) {
    std::memcpy(to, std::domain_error(std::string(from)).what(), sizeof(double));
  });
  expectSlope(copying([](char* to, char* from) { std::sprintf(to + 8, "%p", from); }, 1), 1);
}

TEST(Library, BitsThatArePrintedAsAnIntegerAndParsed) {
  const auto printing = [](auto print) {
    return [=](double x) {
      return std::bit_cast<double>(std::stoull(print(std::bit_cast<unsigned long>(x))));
    };
  };
  const auto formats = [](unsigned long bits) {
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), "%lu", bits);
    return std::string(text.data());
  };
  const auto inserts = [](unsigned long bits) { return (std::ostringstream() << bits).str(); };
  expectRefusal(printing(formats), "copies the bytes");
  expectRefusal(printing(inserts), "copies the bytes");
  expectRefusal(printing([](unsigned long bits) { return std::to_string(bits); }), "to_string");
  expectSlope([&](double x) { return x * std::stoi(formats(static_cast<int>(2 * x))); }, 3);
}

TEST(Library, BytesThatGoToAWordByAnAddressFromBeforeTheRun) {
  static std::array<void*, 2> words;
  static volatile std::size_t one = 1;
  void* const volatile first = static_cast<void*>(words.data());
  const void* const volatile second = static_cast<const void*>(&words[1]);
  const auto f = [to = first, from = second](double x) {
    std::memcpy(to, &x, sizeof x);
    words[one] = words[one - 1];
    double back = 0;
    std::memcpy(&back, from, sizeof back);
    return 2 * back;
  };
  expectSlope(f, 2);
}

TEST(Library, BitsInAStreamsWords) {
  const auto keeping = [](auto move) {
    return [=](double x) {
      std::ostringstream stream;
      stream.iword(1) = std::bit_cast<long>(x);
      return std::bit_cast<double>(move(stream));
    };
  };
  expectSlope(keeping([](std::ios& stream) { return stream.iword(1); }), 1);
  expectRefusal(keeping([](std::ios& stream) { return stream.iword(99) + stream.iword(1); }),
                "copies the bytes");
  expectRefusal(keeping([](std::ios& to) { return to.copyfmt(std::ios(nullptr)).iword(1); }),
                "copies the bytes");
  expectRefusal(keeping([](std::ios& from) { return std::ios(nullptr).copyfmt(from).iword(1); }),
                "copies the bytes");
}

TEST(Library, TextThatAStepCopiesMayChangeAfterTheLoop) {
  const auto multipliesByALength = [](double x) {
    std::vector<char> name{'a', 'b', '\0', 'd', 'e', '\0'};
    revenant::checkpointed_for(4, revenant::Snapshots{1}, [&](std::size_t) {
      std::array<char, 8> copy{};
      std::strncpy(copy.data(), name.data(), copy.size() - 1);
      x *= static_cast<double>(std::strlen(copy.data()));
    });
    name[2] = 'c';
    return x * static_cast<double>(std::strlen(name.data()));
  };
  expectSlope(multipliesByALength, 16 * 5);
}

TEST(Library, ExtractionsInCheckpointedSteps) {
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

TEST(Library, AFailedConversionAndAShortReadLeaveTheRest) {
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

TEST(Library, DiscardedPagesHoldZeros) {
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

struct View : std::streambuf {
  explicit View(double& number) { setg(bytesOf(number), bytesOf(number), bytesOf(number) + 8); }
};

double readFrom(std::istream&& stream) {
  double number = 0;
  stream.read(bytesOf(number), sizeof number);
  return number;
}

TEST(Library, BytesThatReachAStream) {
  const std::string copies = "copies the bytes";
  expectRefusal([](double x) { return readFrom(std::istringstream(std::string(bytesOf(x), 8))); },
                copies);
  const auto views = [](double x) {
    View view(x);
    return readFrom(std::istream(&view));
  };
  expectRefusal(views, copies);
  const auto lends = [](double x) {
    std::stringstream stream;
    stream.rdbuf()->pubsetbuf(bytesOf(x), sizeof x);
    return readFrom(std::move(stream));
  };
  expectRefusal(lends, copies);
  const auto inserts = [](double x) {
    std::stringstream stream;
    stream << std::string_view(bytesOf(x), sizeof x);
    return readFrom(std::move(stream));
  };
  expectRefusal(inserts, copies);
  const auto putsEach = [](double x) {
    std::stringstream stream;
    for (std::size_t k = 0; k < sizeof x; ++k) stream.put(bytesOf(x)[k]);
    return readFrom(std::move(stream));
  };
  expectRefusal(putsEach, copies);
}

// Each character that it is given costs `price`.
struct Meter : std::streambuf {
  explicit Meter(double each) : price(each) {}
  int overflow(int character) override { return total += price, character; }
  double price, total = 0;
};

struct Budget : std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t) override {
    return left /= 2, operator new(bytes);
  }
  void do_deallocate(void* block, std::size_t, std::size_t) override { operator delete(block); }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
  double left = 0;
};

struct Doubler {
  ~Doubler() { *number *= 2; }
  double* number;
};

TEST(Library, NumbersThatItsCallbacksWrite) {
  const std::string callsBack = "the C++ library calls back";
  const auto metering = [](bool usesTotal) {
    return [=](double x) {
      Meter meter(x);
      std::ostream(&meter) << "text";
      return usesTotal ? meter.total : 2 * meter.price;
    };
  };
  expectRefusal(metering(true), callsBack);
  expectSlope(metering(false), 2);
  const auto allocates = [](double x) {
    Budget budget;
    budget.left = x;
    std::pmr::monotonic_buffer_resource arena(&budget);
    const std::pmr::vector<int> counts(4, &arena);
    return budget.left;
  };
  expectRefusal(allocates, callsBack);
  const auto throws = [](double x) {
    try {
      throw Doubler{&x};
    } catch (const Doubler&) {  // NOLINT(bugprone-empty-catch): leaving it runs the destructor.
    }
    return x;
  };
  expectRefusal(throws, callsBack);
}

struct Copier {
  struct Pair {
    double first, second;
  };
  ~Copier() { *to = *from; }
  Pair *to, *from;
};

TEST(Library, NumbersThatACallbackCopiesAsABlock) {
  const auto throws = [](double x) {
    std::vector<Copier::Pair> pairs{{0, 0}, {x, x}};
    try {
      throw Copier{pairs.data(), &pairs[1]};
    } catch (const Copier&) {  // NOLINT(bugprone-empty-catch): leaving it runs the destructor.
    }
    return pairs[0].second;
  };
  expectRefusal(throws, "the C++ library calls back");
}

// It leaves its work to a function that it is given.
struct Relay : std::streambuf {
  explicit Relay(std::function<void(char*)> action) : work(std::move(action)) {}
  int overflow(int character) override { return work(buffer.data()), character; }
  int underflow() override {
    work(buffer.data());
    setg(buffer.data(), buffer.data(), buffer.data() + buffer.size());
    return static_cast<unsigned char>(buffer.front());
  }
  std::function<void(char*)> work;
  std::array<char, sizeof(double)> buffer{};
};

TEST(Library, NumbersThatACallbackWritesThroughAPointer) {
  const auto doubling = [](bool usesIt) {
    return [=](double x) {
      double number = x;
      Relay relay([&](char*) { number *= 2; });
      std::ostream(&relay) << "c";
      return usesIt ? number : x;
    };
  };
  expectRefusal(doubling(true), "the C++ library calls back");
  expectSlope(doubling(false), 1);
}

struct LateView : std::streambuf {
  explicit LateView(double& number) : first(bytesOf(number)) {}
  int underflow() override {
    return setg(first, first, first + 8), static_cast<unsigned char>(*first);
  }
  char* first;
};

TEST(Library, BytesThatACallbackMoves) {
  const std::string copies = "a copy of bytes by a function that the C++ library calls back";
  const auto reading = [](bool isActive, bool isWhole, std::size_t steps) {
    return [=](double x) {
      std::vector<double> numbers{4, x};
      const char* from = bytesOf(numbers[isActive ? 1 : 0]);
      Relay relay([=](char* to) {
        if (isWhole) std::memcpy(to, from, sizeof x);
        for (std::size_t k = 0; !isWhole && k < sizeof x; ++k) to[k] = from[k];
      });
      std::istream stream(&relay);
      double read = x;
      const auto step = [&](std::size_t) { stream.read(bytesOf(read), sizeof read); };
      if (steps == 0) step(0);
      revenant::checkpointed_for(steps, revenant::Snapshots{1}, step);
      return read * numbers[1];
    };
  };
  for (const bool isWhole : {false, true}) {
    for (const std::size_t steps : {0, 3}) {
      expectRefusal(reading(true, isWhole, steps), copies);
      expectSlope(reading(false, isWhole, steps), 4);
    }
  }
  const auto thenThrows = [](double x) {
    double copy = 0;
    Relay relay([&](char*) {
      std::memcpy(&copy, &x, sizeof x);
      throw std::runtime_error("full");
    });
    std::ostream stream(&relay);
    stream.exceptions(std::ios::badbit);
    try {
      stream.put('c');
    } catch (const std::runtime_error&) {
      return copy;
    }
    return x;
  };
  expectRefusal(thenThrows, copies);
  const auto lends = [](double x) {
    LateView view(x);
    return readFrom(std::istream(&view));
  };
  expectRefusal(lends, copies);
}

TEST(Library, CallOnceInCheckpointedSteps) {
  const auto squaresOnce = [](double x) {
    std::once_flag once;
    revenant::checkpointed_for(5, revenant::Snapshots{2}, [&](std::size_t step) {
      if (step > 0) std::call_once(once, [&] { x *= x; });
      x *= 2;
    });
    return x;
  };
  expectSlope(squaresOnce, 64 * 2 * 1.5);
}

TEST(Library, APromiseToAnotherThread) {
  // One that polls is never woken.
  const auto asks = [](bool isTangent, bool polls) {
    std::promise<double> question;
    std::future<double> answer =
        std::async(std::launch::async, [polls, asked = question.get_future()]() mutable {
          while (polls && asked.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
            std::this_thread::yield();
          }
          const double x = asked.get();
          return x * x;
        });
    const auto f = [&](double x) { return question.set_value(x), answer.get(); };
    return errorOf([&] {
      return isTangent ? revenant::tangent(f, 1.5, 1.0).slope : revenant::gradient(f, 1.5).gradient;
    });
  };
  for (const bool isTangent : {false, true}) {
    for (const bool polls : {false, true}) EXPECT_PRED2(mentions, asks(isTangent, polls), "thread");
  }
}

TEST(Library, AMappedFileThatIsAlsoRead) {
  const auto storesAndReads = [](double x) {
    const int file = memfd_create("numbers", 0);
    ftruncate(file, sizeof x);
    void* page = mmap(nullptr, sizeof x, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    *static_cast<double*>(page) = x * x;
    pread(file, &x, sizeof x, 0);
    munmap(page, sizeof x);
    close(file);
    return x;
  };
  expectRefusal(storesAndReads, "a file carries no derivative");

  const int file = memfd_create("numbers", 0);
  ftruncate(file, sizeof(double));
  void* page = mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  const auto usesTheCallers = [=](double x) {
    *static_cast<double*>(page) = x * x;
    pread(file, &x, sizeof x, 0);
    return x;
  };
  expectRefusal(usesTheCallers, "a store to shared memory");
}

TEST(Library, AChildProcess) {
  const auto forks = [](double x) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    waitpid(child, nullptr, 0);
    return x;
  };
  expectRefusal(forks, "the new process");
}

}  // namespace
