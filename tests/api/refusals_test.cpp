// What only might happen throws when it does, and never when it does not.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <revenant/revenant.hpp>
#include <span>
#include <sstream>
#include <thread>
#include <vector>

#include "errors.hpp"
#include "native_library.hpp"

REVENANT_PASSIVE(native::log);

namespace {

using Vector = std::vector<double>;

double twice(double x) { return 2 * x; }

// Holds an active value and a constant, so no analysis can say which an index picks.
Vector mixed(double x) { return {x, 4.0}; }
volatile std::size_t activeIndex = 0;
volatile std::size_t passiveIndex = 1;

double hidden = 0;
double readHidden() { return hidden; }

TEST(Refusals, CallThroughAPointer) {
  double (*volatile function)(double) = native::cube;
  const auto f = [&](double x) { return function(x); };
  expectRefusal(f, __LINE__ - 1, "native::cube(double)");
  function = twice;
  expectSlope(f, 2);
}

TEST(Refusals, ValueThatOnlyMightBeActive) {
  expectRefusal([](double x) { return native::square(mixed(x)[activeIndex]); }, __LINE__, "square");
  expectSlope([](double x) { return x * native::square(mixed(x)[passiveIndex]); }, 16);
}

TEST(Refusals, MemoryGivenToALibrary) {
  expectRefusal([](double x) { return native::sum(mixed(x).data(), 2); }, __LINE__, "native::sum");
  expectRefusal([](double x) { return native::total(mixed(x)); }, __LINE__, "native::total");
  expectSlope([](double x) { return x * native::total(mixed(1)); }, 5);
}

TEST(Refusals, MemoryInTheLastOfManyArguments) {
  const auto f = []<std::size_t... k>(const double* number, std::index_sequence<k...>) {
    return native::last(sizeof...(k) + 1, static_cast<void*>((void(k), nullptr))..., number);
  };
  expectRefusal([=](double x) { return f(&mixed(x)[activeIndex], std::make_index_sequence<70>()); },
                "native::last");
}

TEST(Refusals, MemoryThatBecomesActiveOnlyAfterTheCall) {
  const auto f = [](double x) {
    Vector weights{1, 2};
    const double total = native::total(weights);
    weights[activeIndex] *= x;
    return weights[0] / total;
  };
  expectSlope(f, 1.0 / 3);
}

TEST(Refusals, CallersMemoryWrittenActively) {
  Vector work(4);
  const auto f = [&](double x) {
    work[2] = x;
    return native::sum(work.data(), work.size());
  };
  expectRefusal(f, __LINE__ - 2, "native::sum");
}

TEST(Refusals, ActiveNumbersBehindTheCallersPointers) {
  for (const std::size_t count : {10, 1000, 1000000}) {
    Vector work(count);
    const auto onHeap = std::make_unique<native::View>(count, work.data());
    const native::View onStack = *onHeap;
    for (const native::View* view : {&onStack, static_cast<const native::View*>(onHeap.get())}) {
      const auto f = [&](double x) {
        work.back() = x;
        return native::total(view);
      };
      expectRefusal(f, __LINE__ - 2, "native::total");
    }
  }
}

TEST(Refusals, PointersFarIntoTheCallersObjects) {
  static std::array<native::Problem, 2> variable;
  std::array<native::Problem, 2> onStack{};
  std::vector<native::Problem> onHeap(2);
  Vector work(1);
  const Vector constants{3};
  std::vector<native::View> rows(1000, {1, constants.data()});
  rows.back().values = work.data();
  for (native::Problem* problem : {&variable[1], &onStack[1], &onHeap[1]}) {
    const auto f = [&](double x) {
      work[0] = x;
      const double answer = native::solve(problem);
      return work[0] * answer;
    };
    const int line = __LINE__ - 3;
    problem->values = constants.data();
    expectSlope(f, 3);
    problem->values = work.data();
    expectRefusal(f, line, "native::solve");
    problem->values = nullptr;
    problem->rows = &rows;
    expectRefusal(f, line, "native::solve");
  }
}

TEST(Refusals, APointerStoredInAnElementOfATableThatHadNone) {
  std::array<native::View, 1000> onStack{};
  std::vector<native::View> onHeap(1000);
  for (native::View* view : {&onStack.back(), &onHeap.back()}) {
    const auto f = [&](double x) {
      *view = {};
      const double none = native::total(view);
      const Vector values = mixed(x);
      *view = {values.size(), values.data()};
      return none + native::total(view);
    };
    expectRefusal(f, __LINE__ - 2, "native::total");
  }
}

TEST(Refusals, TheCallersArrayThatCountsFromOne) {
  Vector work(3);
  const auto f = [&](double x) {
    work[activeIndex] = x;
    return native::element(work.data() - 1, static_cast<int>(activeIndex) + 1);
  };
  expectRefusal(f, __LINE__ - 2, "native::element");
}

TEST(Refusals, APointerToAMemberOfTheCallersObject) {
  struct Solver {
    Vector work = Vector(1);
    std::vector<native::View> rows{{1, work.data()}};
  };
  const auto solver = std::make_unique<Solver>();
  const native::Problem problem{{}, nullptr, &solver->rows};
  const auto f = [&](double x) {
    solver->work[0] = x;
    return native::solve(&problem);
  };
  expectRefusal(f, __LINE__ - 2, "native::solve");
}

[[gnu::noinline]] void leaveOnTheStack(const double* address) {
  std::array<const double* volatile, 512> words;
  for (auto& word : words) word = address;
}

[[gnu::noinline]] double askForAName() {
  std::array<char, 1024> name;
  native::identify(name.data());
  return name[0];
}

TEST(Refusals, NoneForWhatEarlierFramesLeftInABuffer) {
  const auto f = [](double x) {
    const Vector values(activeIndex + 1, x);
    leaveOnTheStack(values.data());
    return askForAName() * values[activeIndex];
  };
  expectSlope(f, 2);
}

TEST(Refusals, NoneForWhatEarlierBlocksLeftInAStreamsBuffer) {
  Vector work(activeIndex + 1);
  std::vector<const double*> stale(1000, work.data());
  auto* const buffer = reinterpret_cast<char*>(stale.data());
  native::Logs logs{std::tmpfile(), {}};
  std::setvbuf(logs.file, buffer, _IOFBF, BUFSIZ / 2);
  logs.stream.rdbuf()->pubsetbuf(buffer, BUFSIZ / 2);
  logs.stream.open("/dev/null");
  const auto f = [&](double x) {
    work[activeIndex] = x;
    native::report(&logs);
    return 2 * work[activeIndex];
  };
  expectSlope(f, 2);
  std::fclose(logs.file);
}

TEST(Refusals, AChunkFarIntoTheCallersVariable) {
  native::Problem problem{};
  // As an optimiser is given its objective.
  const std::function<void()> objective = [&] {
    const auto f = [&](double x) {
      const Vector values = mixed(x);
      problem.values = values.data();
      return native::solve(&problem);
    };
    expectRefusal(f, __LINE__ - 2, "native::solve");
  };
  std::thread(objective).join();
}

TEST(Refusals, ActiveNumbersFarIntoTheCallersArrays) {
  constexpr std::size_t kCount = 10000;
  static std::array<double, kCount> variable;
  std::array<double, kCount> onStack{};
  Vector onHeap(kCount);
  Vector mapped(1000 * kCount);
  for (const std::span<double> work :
       std::initializer_list<std::span<double>>{variable, onStack, onHeap, mapped}) {
    const auto f = [&](double x) {
      work.back() = x;
      return native::sum(&work[3], work.size() - 3);
    };
    expectRefusal(f, __LINE__ - 2, "native::sum");
    const auto looksBack = [&](double x) {
      work.front() = x;
      return native::element(&work.back(), 1 - static_cast<int>(work.size()));
    };
    expectRefusal(looksBack, __LINE__ - 2, "native::element");
  }
}

TEST(Refusals, NoneForTheMiddleOfTheCallersTable) {
  Vector before(2000);
  const Vector table(2000, 3.0);
  Vector after(2000);
  const auto f = [&](double x) {
    before.back() = after.front() = x;
    const double total = native::sum(&table[1000], 2);
    return (before.back() + after.front()) * total;
  };
  expectSlope(f, 12);
}

TEST(Refusals, AChunkBehindTheCallersPointer) {
  const auto view = std::make_unique<native::View>();
  const auto f = [&](double x) {
    const Vector values = mixed(x);
    *view = {values.size(), values.data()};
    return native::total(view.get());
  };
  expectRefusal(f, __LINE__ - 2, "native::total");
}

TEST(Refusals, NoneForTheCallersConstantsBesideItsWorkArray) {
  const Vector table{1, 2, 3};
  Vector work(3);
  const auto view = std::make_unique<native::View>(table.size(), table.data());
  const auto f = [&](double x) {
    work[activeIndex] = x;
    const double total = native::total(view.get());
    return work[activeIndex] * total;
  };
  expectSlope(f, 6);
}

TEST(Refusals, GlobalsThatALibraryCanReach) {
  const auto named = [](double x) {
    native::shared = x;
    return native::readShared();
  };
  expectRefusal(named, __LINE__ - 2, "native::readShared");
  const auto calledBack = [](double x) {
    hidden = x;
    return native::callBack(readHidden);
  };
  expectRefusal(calledBack, __LINE__ - 2, "native::callBack");
}

TEST(Refusals, NoneForAFunctionDeclaredPassive) {
  const auto f = [](double x) {
    native::log(x);
    return x * x;
  };
  expectSlope(f, 3);
}

TEST(Refusals, IntegerArithmeticOnANumbersBits) {
  const auto f = [](double x) {
    return std::bit_cast<double>(0x5FE6EB50C7B537A9 - (std::bit_cast<std::uint64_t>(x) >> 1));
  };
  expectRefusal(f, __LINE__ - 2, "integer arithmetic");
  const auto hashed = [](double x) {
    return x * static_cast<double>(mixed(2)[std::bit_cast<std::uint64_t>(x) * 3 % 2]);
  };
  expectSlope(hashed, 2);
}

[[gnu::noinline]] void addToByte(void* number, std::size_t k, unsigned char amount) {
  static_cast<unsigned char*>(number)[k] += amount;
}

TEST(Refusals, AChangeToTheByteThatHoldsPartOfTheExponent) {
  expectRefusal([](double x) { return addToByte(&x, 6, 0xF0), x; }, __LINE__ - 4, "one byte");
  const auto replaces = [](double x) {
    reinterpret_cast<unsigned char*>(&x)[6] = 0xE8;
    return x;
  };
  expectRefusal(replaces, __LINE__ - 3, "one byte");
  const auto halvesAFloat = [](double x) {
    union {
      float number;
      unsigned char bytes[4];  // NOLINT(modernize-avoid-c-arrays)
    } pun{static_cast<float>(x)};
    pun.bytes[2] ^= 0x80;
    return pun.number;
  };
  expectRefusal(halvesAFloat, __LINE__ - 3, "one byte");

  expectSlope([](double x) { return addToByte(&x, 5, 1), x; }, 1);
  expectSlope([](double x) { return reinterpret_cast<unsigned char*>(&x)[7] ^= 0x80, x; }, -1);
  const auto halvesAConstant = [](double x) {
    Vector numbers = mixed(x);
    addToByte(&numbers[passiveIndex], 6, 0xF0);
    return numbers[0] * numbers[1];
  };
  expectSlope(halvesAConstant, 2);
}

TEST(Refusals, BytesThatGoThroughAStream) {
  const auto f = [](double x) {
    std::stringstream stream;
    stream.write(reinterpret_cast<const char*>(&x), sizeof x);
    double back = 0;
    stream.read(reinterpret_cast<char*>(&back), sizeof back);
    return back;
  };
  expectRefusal(f, __LINE__ - 5, "write");
}

TEST(Refusals, MisalignedBytesThatALibraryReads) {
  for (std::size_t first = 0; first < 2 * sizeof(double); ++first) {
    for (std::size_t second = 0; second < sizeof(double); ++second) {
      const auto packs = [=](double x) {
        std::vector<char> packed(first + sizeof x);
        std::memcpy(&packed[first], &x, sizeof x);
        std::vector<char> message(second);
        message.insert(message.end(), packed.begin(), packed.end());
        return native::unpack(&message[first + second]);
      };
      expectRefusal(packs, __LINE__ - 2, "unpack");
    }
    const auto copiesRange = [=](double x) {
      const Vector numbers(1 + passiveIndex, x);
      std::vector<char> packed(first + 2 * sizeof x);
      std::memcpy(&packed[first], numbers.data(), passiveIndex * sizeof x);
      return native::unpack(&packed[first]);
    };
    expectRefusal(copiesRange, __LINE__ - 2, "unpack");
    const auto copiesEachByte = [=](double x) {
      std::vector<char> packed(first);
      for (const char byte : std::bit_cast<std::array<char, sizeof x>>(x)) packed.push_back(byte);
      return native::unpack(&packed[first]);
    };
    expectRefusal(copiesEachByte, __LINE__ - 2, "unpack");
  }
}

TEST(Refusals, PointersJustOutsideTheirBlock) {
  const auto givesTheEnd = [](double x) {
    const Vector numbers(2 * passiveIndex, x);
    return native::element(numbers.data() + numbers.size(), -1);
  };
  expectRefusal(givesTheEnd, __LINE__ - 2, "element");
  for (std::size_t count = 1; count < 20; ++count) {
    const auto countsFromOne = [=](double x) {
      const std::vector<Vector> constants(8, Vector(count, 4.0));
      const Vector numbers(count, x);
      return native::element(numbers.data() - 1, 1) + constants[passiveIndex][0];
    };
    expectRefusal(countsFromOne, __LINE__ - 2, "element");
  }
}

TEST(Refusals, PointersThatDoNotLookLikeOne) {
  const auto packs = [](double x) {
    const Vector numbers(2, x);
    return native::valueOf({'d', numbers.data()});
  };
  expectRefusal(packs, __LINE__ - 2, "valueOf");
  for (const std::uintptr_t tag : {0x0001U, 0x4000U, 0xFFF9U}) {
    const auto tags = [=](double x) {
      const Vector numbers(2, x);
      return native::untag(reinterpret_cast<std::uintptr_t>(&numbers[1]) | tag << 48U);
    };
    expectRefusal(tags, __LINE__ - 2, "untag");
    const auto storesTagged = [=](double x) {
      const Vector numbers(2, x);
      return native::untagAt(reinterpret_cast<std::uintptr_t>(numbers.data()) | tag << 48U);
    };
    expectRefusal(storesTagged, __LINE__ - 2, "untagAt");
  }
}

TEST(Refusals, MisalignedPointer) {
  const auto f = [](double x) {
    std::vector<char> bytes(16);
    std::memcpy(&bytes[passiveIndex], &x, sizeof x);
    return *reinterpret_cast<volatile double*>(&bytes[passiveIndex]);
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, 1.5); }), "misaligned pointer");
}

TEST(Refusals, AnotherThread) {
  const auto f = [](double x) {
    Vector values = mixed(x);
    std::thread([&] { values[1] = values[0]; }).join();
    return values[1];
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, 1.5); }), "the new thread");
}

TEST(Refusals, NestedDifferentiation) {
  const auto f = [](double x) { return revenant::gradient(twice, x).value; };
  expectRefusal(f, __LINE__ - 1, "nested");
}

}  // namespace
