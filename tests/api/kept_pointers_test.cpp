// Code without twins can reach more than its arguments point at.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <revenant/revenant.hpp>
#include <thread>
#include <vector>

#include "errors.hpp"
#include "keeping_library.hpp"

int countUnderLock() {
  static std::mutex mutex;
  static int count = 0;
  const std::scoped_lock lock(mutex);
  return ++count;
}
REVENANT_PASSIVE(countUnderLock);

namespace {

using keeping::Place;
using Vector = std::vector<double>;
using Owners = std::vector<std::shared_ptr<Vector>>;

constexpr std::array kPlaces{Place::Static, Place::ThreadLocal, Place::Block, Place::EndOfTable,
                             Place::Mapping};

volatile std::size_t zero = 0;
double parameter = 0;
double namedParameter = 0;
double unrelated = 0;
thread_local double threadParameter = 0;
std::uintptr_t pointerAsInteger = 0;
std::uint64_t numberAsInteger = 0;
std::uint32_t floatAsInteger = 0;
bool wantsSlope = false;

[[gnu::noinline]] double readParameter() { return parameter; }
double squareOfParameter() { return readParameter() * readParameter(); }
double readThreadParameter() { return threadParameter; }

double objective() {
  if (wantsSlope) return revenant::gradient([](double y) { return y * y; }, parameter).gradient;
  return parameter * parameter;
}

class KeptPointers : public testing::Test {
  void TearDown() override {
    keeping::forget();
    program_pointer = nullptr;
  }
};

TEST_F(KeptPointers, FromBeforeTheRun) {
  Vector work(1);
  const Vector constants{3};
  const auto f = [&](double x) {
    work[zero] = x;
    const double kept = keeping::readKept();
    return kept * work[zero];
  };
  for (const Place place : kPlaces) {
    keeping::keep(work.data(), place);
    expectRefusal(f, "readKept");
    keeping::keep(constants.data(), place);
    expectSlope(f, 3);
  }
}

TEST_F(KeptPointers, FromEarlierInTheRun) {
  for (const Place place : kPlaces) {
    for (const bool forgets : {false, true}) {
      const auto f = [=](double x) {
        Vector work(1);
        const double first = keeping::readKept();
        keeping::keep(work.data(), place);
        if (forgets) keeping::forget();
        work[zero] = x;
        const double second = keeping::readKept();
        keeping::keep(nullptr);
        return first * second * work[zero];
      };
      if (forgets) {
        expectSlope(f, 4);
      } else {
        expectRefusal(f, "readKept");
      }
    }
  }
}

TEST_F(KeptPointers, TheLibrarysOwnMemory) {
  const auto inStatic = [](double x) {
    *keeping::ownNumber() = x;
    return keeping::readOwn();
  };
  expectRefusal(inStatic, "readOwn");
  const auto inNewBlock = [](double x) {
    *keeping::newOwnBlock() = x;
    return keeping::readOwnBlock();
  };
  expectRefusal(inNewBlock, "readOwnBlock");
  keeping::Settings* settings = keeping::settings();
  const auto behindSettings = [=](double x) {
    const Vector numbers(1, x);
    settings->number = numbers.data();
    return keeping::readSettings();
  };
  expectRefusal(behindSettings, "readSettings");
}

TEST_F(KeptPointers, CallbacksThatReadAGlobal) {
  const auto f = [](double x) {
    parameter = threadParameter = x;
    return keeping::readKept() * x;
  };
  expectSlope(f, 2);
  for (const auto callback : {squareOfParameter, readThreadParameter}) {
    keeping::keepCallback(callback);
    expectRefusal(f, "readKept");
    keeping::forget();
    const keeping::Handle handle{callback, nullptr, 0};
    const auto isGiven = [&](double x) {
      parameter = threadParameter = x;
      return keeping::callThrough(&handle);
    };
    expectRefusal(isGiven, "callThrough");
  }
  const auto fromAConstant = [](double x) {
    static constexpr keeping::Handle kHandle{squareOfParameter, nullptr, 0};
    parameter = x;
    return keeping::callThrough(&kHandle);
  };
  expectRefusal(fromAConstant, "callThrough");
}

TEST_F(KeptPointers, CallbacksThatReadAnInteger) {
  Vector work(1);
  pointerAsInteger = reinterpret_cast<std::uintptr_t>(work.data());
  const auto f = [&](double x) {
    work[zero] = x;
    numberAsInteger = std::bit_cast<std::uint64_t>(x);
    floatAsInteger = std::bit_cast<std::uint32_t>(static_cast<float>(x));
    return keeping::readKept() * work[zero];
  };
  expectSlope(f, 2);
  for (const auto callback : {+[] { return *reinterpret_cast<const double*>(pointerAsInteger); },
                              +[] { return std::bit_cast<double>(numberAsInteger); },
                              +[]() -> double { return std::bit_cast<float>(floatAsInteger); }}) {
    keeping::keepCallback(callback);
    expectRefusal(f, "readKept");
  }
}

TEST_F(KeptPointers, ACallbackThatCanTakeAGradient) {
  const auto f = [](double x) {
    parameter = x;
    return keeping::readKept() * x;
  };
  keeping::keepCallback(objective);
  expectRefusal(f, "readKept");
  wantsSlope = true;
  parameter = 4;
  EXPECT_EQ(keeping::readKept(), 8);
  wantsSlope = false;
  keeping::forget();
  expectSlope(f, 2);
}

// In a process of its own, because later searches no longer skip such functions.
TEST_F(KeptPointers, TheSameOnTheLibrarysThread) {
  const auto f = [](double x) {
    parameter = x;
    return keeping::readKeptOnAThread() * x;
  };
  const auto beforeAndAfterItsFirstCall = [&] {
    keeping::keepCallback(objective);
    for (const bool slope : {false, false, true}) {
      wantsSlope = slope;
      expectRefusal(f, "readKeptOnAThread");
    }
    std::_Exit(HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(beforeAndAfterItsFirstCall(), testing::ExitedWithCode(0), "");
}

TEST_F(KeptPointers, NoRefusalForAGlobalThatNoCallbackReads) {
  parameter = 3;
  keeping::keepCallback(squareOfParameter);
  const auto f = [](double x) {
    unrelated = x;
    const double kept = keeping::readKept();
    return kept * unrelated;
  };
  expectSlope(f, 9);
}

TEST_F(KeptPointers, WhatTheLibraryUsesByName) {
  const auto callsBack = [](double x) {
    namedParameter = x;
    return keeping::callProgram();
  };
  expectRefusal(callsBack, "callProgram");
  Vector work(1);
  program_pointer = work.data();
  const auto readsPointer = [&](double x) {
    work[zero] = x;
    return keeping::readProgram();
  };
  expectRefusal(readsPointer, "readProgram");
}

// `pointers` has room for `count`, and the library reads through the last.
void expectSearched(const double** pointers, std::ptrdiff_t count, std::ptrdiff_t given) {
  Vector work(1);
  const Vector constants{3};
  const keeping::Handle handle{nullptr, pointers + given, count - 1 - given};
  const auto f = [&](double x, const double* late) {
    work[zero] = x;
    pointers[count - 1] = constants.data();
    const double first = keeping::readThrough(&handle, 0);
    pointers[count - 1] = late;
    const double second = keeping::readThrough(&handle, 0);
    pointers[count - 1] = nullptr;
    return first * second * work[zero];
  };
  expectRefusal([&](double x) { return f(x, work.data()); }, "readThrough");
  expectSlope([&](double x) { return f(x, constants.data()); }, 9);
}

TEST_F(KeptPointers, StoredLateAndFarIntoAnyOfTheCallersMemory) {
  const std::ptrdiff_t count = 10000 + static_cast<std::ptrdiff_t>(zero);
  const std::size_t bytes = count * sizeof(void*);
  std::vector<const double*> onHeap(count);
  std::vector<const double*> large(100 * count);
  std::vector<const double*> ofThread;
  std::thread([&] { ofThread.resize(count); }).join();
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static thread_local std::array<const double*, 10000> threadLocal;
  for (void* memory :
       std::initializer_list<void*>{onHeap.data(), &large[50 * count], ofThread.data(), mapped,
                                    __builtin_alloca(bytes), threadLocal.data()}) {
    for (const std::ptrdiff_t given : {0L, count / 2}) {
      expectSearched(static_cast<const double**>(memory), count, given);
    }
  }
  munmap(mapped, bytes);
}

TEST_F(KeptPointers, JustOutsideTheirObject) {
  static std::array<double, 4> global;
  std::array<double, 4> local{};
  Vector onHeap(4);
  for (double* work : {global.data(), local.data(), onHeap.data(), static_cast<double*>(nullptr)}) {
    for (const std::ptrdiff_t shift : {4, -1}) {
      const auto f = [=](double x) {
        Vector own(4);
        double* numbers = work != nullptr ? work : own.data();
        numbers[zero] = x;
        const double* stored = numbers + shift;
        const keeping::Handle handle{nullptr, &stored, 0};
        return keeping::readThrough(&handle, -shift);
      };
      expectRefusal(f, "readThrough");
    }
  }
}

TEST_F(KeptPointers, TheSearchLeavesErrnoAlone) {
  keeping::keep(reinterpret_cast<const double*>(std::uintptr_t{1} << 46));
  const auto f = [](double x) {
    unrelated = x;
    errno = 0;
    keeping::ownNumber();
    return errno == 0 ? unrelated : 0;
  };
  expectSlope(f, 1);
}

TEST_F(KeptPointers, SearchesThatWouldTakeTooLong) {
  const std::size_t bytes = std::size_t{1} << 35;
  void* vast = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(vast, MAP_FAILED);
  const auto f = [](double x) {
    unrelated = x;
    return keeping::readKept() * unrelated;
  };
  keeping::keep(static_cast<const double*>(vast));
  expectRefusal(f, "too much memory");
  keeping::forget();
  munmap(vast, bytes);
  expectSlope(f, 2);
}

class LibraryThreads : public testing::Test {
 protected:
  static void expectOnlyItsNumberRefused() {
    const auto asks = [](double x) {
      number[zero] = x;
      for (flag = 1; flag != 0;) std::this_thread::yield();
      return number[zero];
    };
    expectRefusal(asks, "synchronisation with another thread");
    const auto counts = [](double x) {
      static std::atomic<int> calls = 0;
      unrelated = x;
      ++calls;
      return 2 * unrelated;
    };
    expectSlope(counts, 2);
    flag = 2;
  }

  static inline std::atomic<int> flag;
  static inline Vector number{0};
  static inline keeping::Job job{&flag, number.data()};
};

TEST_F(LibraryThreads, ThatTheLibraryStarts) {
  for (const keeping::Starter starter :
       {keeping::Starter::Posix, keeping::Starter::C, keeping::Starter::Standard}) {
    flag = 0;
    keeping::startServing(&job, starter);
    expectOnlyItsNumberRefused();
    keeping::join();
  }
  const auto afterwards = [](double x) {
    number[zero] = x;
    flag = 0;
    return number[zero];
  };
  expectSlope(afterwards, 1);
}

TEST_F(LibraryThreads, ThatTheProgramLendsToIt) {
  flag = 0;
  std::thread worker([] { keeping::serve(&job); });
  expectOnlyItsNumberRefused();
  worker.join();
}

// These two use no volatile index, since reading one synchronises.
TEST_F(LibraryThreads, MayBeTheLastOwnersOfActiveNumbers) {
  flag = 0;
  keeping::startServing(&job, keeping::Starter::Posix);
  const auto shared = std::make_shared<Vector>(1);
  const auto releases = [&](double x) {
    const Owners owners(2, shared);
    return (*owners[0])[0] = x;
  };
  expectRefusal(releases, "synchronisation with another thread");
  flag = 2;
  keeping::join();
}

TEST_F(LibraryThreads, TakeGradientsThatUseSharedPointers) {
  static const auto kConstants = std::make_shared<Vector>(1, 3.0);
  keeping::runInPool(12, [](int k) {
    Vector work(1);
    const auto f = [&](double x) {
      const Owners constants(2, kConstants);
      work[0] = x * (*constants[0])[0];
      const Owners own(2, std::make_shared<Vector>(1, work[0]));
      return (*own[0])[0] * x;
    };
    expectSlope(f, 6 * k, k);
  });
}

TEST_F(LibraryThreads, TakeGradientsThatLockInAPassiveFunction) {
  keeping::runInPool(12, [](int k) {
    Vector work(1);
    const auto f = [&](double x) {
      work[0] = x * x;
      return countUnderLock() > 0 ? work[0] : 0.0;
    };
    expectSlope(f, 2 * k, k);
  });
}

// Stale words in the stacks lead each search to the other threads, and may refuse the run.
TEST_F(LibraryThreads, SearchesAtOnceDoNotFeedOnEachOther) {
  keeping::runInPool(9, [](int k) {
    Vector work(1);
    try {
      EXPECT_EQ(revenant::gradient([&](double x) { return work[zero] = k * x; }, 1.0).gradient, k);
    } catch (const revenant::Error& error) {
      EXPECT_PRED2(mentions, error.what(), "can reach data that depends on the inputs");
    }
  });
}

}  // namespace

const double* program_pointer = nullptr;
double program_function() { return namedParameter; }
