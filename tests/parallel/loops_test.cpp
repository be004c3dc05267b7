#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_group.h>

#include <array>
#include <atomic>
#include <bit>
#include <condition_variable>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "compare.hpp"
#include "errors.hpp"
#include "threads.hpp"

namespace {

struct InOrder {
  template <class Body>
  static void loop(std::size_t first, std::size_t last, Body body) {
    for (std::size_t i = first; i < last; ++i) body(i);
  }
};

struct OnThreads {
  template <class Body>
  static void loop(std::size_t first, std::size_t last, Body body) {
    revenant::parallel_for(first, last, body);
  }
};

// `f(loops, x)` is compared with itself under plain loops.
template <class F>
void expectSameAsInOrder(F f, double tolerance = 1e-13) {
  const Numbers x{0.7, -0.4, 1.3};
  const auto parallel = [&](const Numbers& at) { return f(OnThreads{}, at); };
  const auto expected = revenant::gradient([&](const Numbers& at) { return f(InOrder{}, at); }, x);
  const auto first = onThreads(1, [&] { return revenant::gradient(parallel, x); });
  expectClose(first.gradient, expected.gradient, tolerance);
  EXPECT_EQ(first.value, expected.value);
  for (const int threads : {2, 3, 8}) {
    onThreads(threads, [&] {
      EXPECT_EQ(revenant::gradient(parallel, x).gradient, first.gradient) << threads << " threads";
      EXPECT_EQ(parallel(x), first.value);
      expectClose({revenant::tangent(parallel, x, {0, 1, 0}).slope}, {first.gradient[1]},
                  100 * tolerance);
    });
  }
}

TEST(ParallelLoops, AStencilInPlace) {
  expectSameAsInOrder([](auto loops, const Numbers& x) {
    constexpr std::size_t kSide = 61;
    Numbers u(kSide * kSide, x[0]);
    for (std::size_t sweep = 0; sweep < 8; ++sweep) {
      loops.loop(1, kSide - 1, [&](std::size_t i) {
        for (std::size_t j = 1 + (i + sweep) % 2; j + 1 < kSide; j += 2) {
          double* at = &u[i * kSide + j];
          *at = x[1] * (at[-1] + at[1]) + std::sin(*(at - kSide) * at[kSide] + x[2] * *at);
        }
      });
    }
    double sum = 0;
    for (const double each : u) sum += each * each;
    return sum;
  });
}

TEST(ParallelLoops, ACodeWhoseEndsAreInTwoLoopsIsRefused) {
  const auto throughBits = [](double x) {
    std::vector<char> isSet(64);
    std::array<double, 2> numbers{x, 0};
    revenant::parallel_for(0, isSet.size(), [&](std::size_t k) {
      isSet[k] = (std::bit_cast<std::uint64_t>(numbers[0]) >> k & 1U) != 0 ? 'y' : 'n';
    });
    revenant::parallel_for(1, 2, [&](std::size_t at) {
      std::uint64_t bits = 0;
      for (std::size_t k = 0; k < isSet.size(); ++k) bits |= isSet[k] == 'y' ? 1UL << k : 0;
      numbers[at] = std::bit_cast<double>(bits);
    });
    return numbers[1];
  };
  onThreads(2, [&] { expectRefusal(throughBits, "may have been encoded"); });
}

// Each number is read by three iterations. They copy it to shared memory, and to a block of their
// own.
template <class Loops>
double throughMisalignedNumbers(Loops loops, const Numbers& x) {
  constexpr std::size_t kCount = 1500;
  constexpr std::size_t kStride = 11;
  const auto get = [](const std::vector<char>& bytes, std::size_t k) {
    double number = 0;
    std::memcpy(&number, &bytes[1 + k * kStride], sizeof number);
    return number;
  };
  const auto set = [](std::vector<char>& bytes, std::size_t k, double number) {
    std::memcpy(&bytes[1 + k * kStride], &number, sizeof number);
  };
  std::vector<char> from(kCount * kStride), to(from.size());
  for (std::size_t k = 0; k < kCount; ++k)
    set(from, k, std::sin(x[k % 3] * static_cast<double>(k)));
  to = from;
  std::vector<std::vector<char>> own(kCount);
  std::vector<long double> wide(kCount, x[0]);
  loops.loop(1, kCount - 1, [&](std::size_t k) {
    set(to, k, get(from, k - 1) * get(from, k + 1) + (k % 2 == 0 ? get(to, k) : 0));
    own[k].resize(kStride);
    set(own[k], 0, get(from, k) * x[1]);
    wide[k] *= get(from, 0) + x[2];
  });
  double sum = get(from, 5);
  for (std::size_t k = 1; k + 1 < kCount; ++k)
    sum += get(to, k) * get(own[k], 0) + static_cast<double>(wide[k]);
  return sum;
}

TEST(ParallelLoops, MisalignedNumbersHaveATangentOnlyOnOneThread) {
  const Numbers x{0.7, -0.4, 1.3};
  const auto parallel = [](const Numbers& at) { return throughMisalignedNumbers(OnThreads{}, at); };
  const auto inOrder = [](const Numbers& at) { return throughMisalignedNumbers(InOrder{}, at); };
  const Numbers first = onThreads(1, [&] { return revenant::gradient(parallel, x).gradient; });
  expectClose(first, revenant::gradient(inOrder, x).gradient, 1e-12);
  EXPECT_EQ(onThreads(3, [&] { return revenant::gradient(parallel, x).gradient; }), first);
  const auto slope = [&] { return revenant::tangent(parallel, x, {1, 0, 0}).slope; };
  EXPECT_PRED2(mentions, errorOf([&] { onThreads(2, slope); }), "misaligned address");
  EXPECT_NEAR(onThreads(1, slope), first[0], 1e-12 * std::abs(first[0]));
}

// Blocks then overlap nowhere, only with their neighbours, and with blocks further away.
TEST(ParallelLoops, GathersFromNearAndFar) {
  for (const std::size_t reach : {0, 3, 200, 700, 5000}) {
    expectSameAsInOrder([reach](auto loops, const Numbers& x) {
      constexpr std::size_t kCells = 20000;
      Numbers u(kCells + 2 * reach), v(u.size());
      for (std::size_t i = 0; i < u.size(); ++i) u[i] = x[i % 3] + 1e-4 * static_cast<double>(i);
      for (int pass = 0; pass < 2; ++pass) {
        loops.loop(0, kCells, [&](std::size_t i) {
          const std::size_t from = i + i * i % (2 * reach + 1);
          v[i + reach] = std::sin(u[from]) * u[i + reach];
        });
        u.swap(v);
      }
      return std::inner_product(u.begin(), u.end(), u.begin(), 0.0);
    });
  }
}

TEST(ParallelLoops, GathersFromSharedDoublesAndFloats) {
  expectSameAsInOrder(
      [](auto loops, const Numbers& x) {
        std::vector<float> narrow(1001);
        Numbers wide(600000, x[2]);
        loops.loop(0, narrow.size(), [&](std::size_t i) {
          narrow[i] = static_cast<float>(std::sin(x[i % 3] * static_cast<double>(i % 7)));
        });
        Numbers out(333);
        loops.loop(0, out.size(), [&](std::size_t i) {
          for (std::size_t k = 0; k < 50; ++k) {
            out[i] += narrow[(i * k * k) % narrow.size()] * wide[(i * 7919 * k) % wide.size()];
          }
        });
        return std::accumulate(out.begin(), out.end(), 0.0);
      },
      1e-4);
}

struct Node {
  double value;
  std::shared_ptr<Node> next;
};

TEST(ParallelLoops, BlocksAllocateAndFreeWhatOthersAllocated) {
  expectSameAsInOrder([](auto loops, const Numbers& x) {
    constexpr std::size_t kCount = 97;
    const auto common = std::make_shared<Node>(x[1], nullptr);
    std::vector<std::shared_ptr<Node>> lists(kCount, common);
    std::vector<Numbers> rows(kCount, x);
    for (std::size_t round = 0; round < 5; ++round) {
      loops.loop(0, kCount, [&](std::size_t i) {
        const std::size_t own = (i + 31 * round) % kCount;
        std::map<std::size_t, double> scratch;
        for (const double each : rows[own]) scratch[scratch.size() * 5 % 7] += each;
        for (const auto& [key, value] : scratch) {
          lists[own] = std::make_shared<Node>(std::sin(value * lists[own]->value + 1), lists[own]);
        }
        lists[own]->next = lists[own]->next->next;
        rows[own] = Numbers(2 + i % 3, lists[own]->value + lists[own]->next->value);
      });
    }
    double sum = 0;
    for (const Numbers& row : rows) sum += row[1];
    return sum;
  });
}

TEST(ParallelLoops, NestWithEachOtherAndWithCheckpoints) {
  expectSameAsInOrder([](auto loops, const Numbers& x) {
    std::vector<Numbers> grid(9, Numbers(7, x[0]));
    const auto step = [&] {
      const std::vector<Numbers> old = grid;
      loops.loop(0, grid.size(), [&](std::size_t i) {
        loops.loop(0, 7, [&](std::size_t j) { grid[i][j] = x[1] * old[(i + j) % 9][j] + x[2]; });
        revenant::checkpointed_for(3, revenant::Snapshots{2},
                                   [&] { grid[i][0] = std::sin(grid[i][0]); });
      });
    };
    step();
    revenant::checkpointed_for(6, revenant::Snapshots{2}, step);
    return grid[3][0] * grid[8][5];
  });
}

TEST(ParallelLoops, ABodyThatLocksRunsInOrder) {
  expectSameAsInOrder([](auto loops, const Numbers& x) {
    std::mutex mutex;
    Numbers cells(40);
    loops.loop(0, cells.size(), [&](std::size_t i) {
      const std::scoped_lock lock(mutex);
      cells[i] = x[i % 3] * x[1];
    });
    return cells[7] + cells[39];
  });
}

// On one thread they are no race, and the plain loop is right.
TEST(ParallelLoops, CallsThatDependOnEachOtherAreRefused) {
  const auto expectDependence = [](auto f, int line) {
    const std::string message =
        onThreads(1, [&] { return errorOf([&] { revenant::gradient(f, 1.5); }); });
    EXPECT_PRED2(mentions, message, "loops_test.cpp:" + std::to_string(line) + ":");
    EXPECT_PRED2(mentions, message, "calls depend on each other");
    EXPECT_PRED2(mentions, message, "parallel_reduce");
  };
  const auto accumulates = [](double x) {
    double sum = x;
    revenant::parallel_for(0, 64, [&](std::size_t) { sum = 0.5 * sum + x * x; });
    return sum;
  };
  expectDependence(accumulates, __LINE__ - 3);
  const auto scans = [](double x) {
    Numbers u(4001, x);
    revenant::parallel_for(0, 4000, [&](std::size_t i) { u[i + 1] = 0.5 * u[i] + x * x; });
    return u.back();
  };
  expectDependence(scans, __LINE__ - 3);
  const auto sweepsInPlace = [](double x) {
    constexpr std::size_t kSide = 100;
    Numbers u(kSide * kSide, x);
    const auto sweepRow = [&](std::size_t i) {
      for (std::size_t k = i * kSide + 1; k < (i + 1) * kSide; ++k) u[k] = u[k - kSide] * u[k - 1];
    };
    revenant::parallel_for(1, kSide, sweepRow);
    return u[2 * kSide - 1];
  };
  expectDependence(sweepsInPlace, __LINE__ - 3);
  const auto fillsACache = [](double x) {
    std::unique_ptr<double> cache;
    const auto term = [&](std::size_t) {
      return *(cache ? cache : cache = std::make_unique<double>(x * x));
    };
    return revenant::parallel_reduce(0, 64, 0.0, term);
  };
  expectDependence(fillsACache, __LINE__ - 2);
  EXPECT_EQ(onThreads(1, [&] { return revenant::tangent(fillsACache, 1.5, 1.0).slope; }), 192);
}

// Each call has its own stretch of one array, with a stride or in a shuffled order. One use strays.
TEST(ParallelLoops, OneThreadFindsASingleUseOfAnotherCallsNumber) {
  constexpr std::size_t kCalls = 4;
  constexpr std::size_t kEach = 3000;
  std::mt19937 random(7);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the test must repeat.
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<std::size_t> read(kCalls * kEach);
    std::iota(read.begin(), read.end(), 0);
    std::ranges::shuffle(read, random);
    std::vector<std::size_t> written = read;
    const bool strays = trial % 2 == 1;
    if (strays)
      (trial % 4 == 1 ? read : written)[random() % kEach + kEach] =
          written[trial % 8 < 4 ? 5 : 3 * kEach + 5];
    const auto scatters = [&](double x) {
      Numbers u(read.size(), x);
      revenant::parallel_for(0, kCalls, [&](std::size_t call) {
        for (std::size_t k = call * kEach; k < (call + 1) * kEach; ++k)
          u[written[k]] = x * u[read[k]];
      });
      return std::accumulate(u.begin(), u.end(), 0.0);
    };
    const std::size_t shift = strays ? 1 + random() % (kCalls - 1) : random() % 3 * kCalls;
    const auto interleaves = [&](double x) {
      Numbers u((kEach + 3) * kCalls, x);
      revenant::parallel_for(0, kCalls, [&](std::size_t call) {
        for (std::size_t k = 0; k < kEach; ++k)
          u[call + k * kCalls] = x * u[call + k * kCalls + shift];
      });
      return std::accumulate(u.begin(), u.end(), 0.0);
    };
    const auto expect = [&](auto f, double slope) {
      const tbb::global_control one(tbb::global_control::max_allowed_parallelism, 1);
      if (strays) {
        EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, 2.0); }),
                     "depend on each other");
      } else {
        EXPECT_EQ(revenant::gradient(f, 2.0).gradient, slope);
      }
    };
    expect(scatters, 4 * kCalls * kEach);
    expect(interleaves, 4 * kCalls * kEach + 3 * kCalls);
  }
}

TEST(ParallelLoops, ReduceInOneOrder) {
  const auto f = [](const Numbers& x) {
    const double largest = revenant::parallel_reduce(
        0, x.size(), -1.0, [&](std::size_t i) { return x[i]; },
        [](double a, double b) { return std::max(a, b); }, revenant::Blocks{7});
    return largest +
           revenant::parallel_reduce(-2, 998, 0.0, [&](int i) { return x[i + 2] * x[i + 2]; });
  };
  Numbers x(1000);
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = 1.0 / static_cast<double>(1 + (k + 600) % 1000);
  Numbers expected;
  for (const double each : x) expected.push_back(2 * each + (each == 1 ? 1 : 0));
  for (const int threads : {1, 4}) {
    const auto [value, gradient] = onThreads(threads, [&] { return revenant::gradient(f, x); });
    EXPECT_EQ(gradient, expected);
    EXPECT_EQ(value, f(x));
  }
}

TEST(ParallelLoops, EveryBlockRunsAndTheFirstExceptionIsThrown) {
  const auto f = [](double x) {
    Numbers cells(8);
    try {
      revenant::parallel_for(0, 8, [&](int i) {
        cells[i] = x * i;
        if (i % 3 == 2) throw cells[i] * x;  // NOLINT(*-throw-by-value-catch-by-reference)
      });
    } catch (const double thrown) {
      return thrown + cells[7];
    }
    return 0.0;
  };
  onThreads(4, [&] {
    EXPECT_EQ(f(3), 39);
    EXPECT_EQ(revenant::gradient(f, 3.0).gradient, 19);
    EXPECT_EQ(revenant::tangent(f, 3.0, 1.0).slope, 19);
  });
}

TEST(ParallelLoops, ReallyUseSeveralThreads) {
  std::vector<std::thread::id> threads(32);
  const auto f = [&](double x) {
    return revenant::parallel_reduce(0, 32, 0.0, [&](int i) {
      threads[i] = std::this_thread::get_id();
      usleep(5000);
      return x * x;
    });
  };
  EXPECT_EQ(onThreads(4, [&] { return revenant::gradient(f, 3.0).gradient; }), 192);
  EXPECT_GT(std::set(threads.begin(), threads.end()).size(), 1U);
}

TEST(ParallelLoops, ACallMayUseWhatItsThreadHasKept) {
  const auto bySlot = [](double x) {
    Numbers greatest(4);
    revenant::parallel_for(0, 64, [&](int i) {
      double& own = greatest[std::max(tbb::this_task_arena::current_thread_index(), 0)];
      own = std::max(own, x * i);
    });
    return std::ranges::max(greatest);
  };
  EXPECT_EQ(onThreads(4, [&] { return revenant::gradient(bySlot, 3.0).gradient; }), 63);
  const auto byThreadLocal = [](double x) {
    return revenant::parallel_reduce(0, 64, 0.0, [&](int i) {
      thread_local std::array<double, 2> cache{};
      if (cache[0] != x) cache = {x, x * x};
      return cache[1] * i;
    });
  };
  EXPECT_EQ(onThreads(4, [&] { return revenant::gradient(byThreadLocal, 3.0).gradient; }),
            6 * 63 * 32);
}

TEST(ParallelLoops, TheLastCallToFinishMayReadWhatTheOthersWrote) {
  const auto f = [](double x) {
    Numbers parts(64);
    std::atomic<int> finished = 0;
    double total = 0;
    revenant::parallel_for(0, 64, [&](int i) {
      parts[i] = x * x * i;
      if (i == 0) usleep(5000);
      if (++finished == 64) total = std::accumulate(parts.begin(), parts.end(), 0.0);
    });
    return total;
  };
  EXPECT_EQ(onThreads(4, [&] { return revenant::gradient(f, 3.0).gradient; }), 6 * 63 * 32);
}

TEST(ParallelLoops, TheTapeLimitCountsEveryThread) {
  const auto f = [](double x) {
    return revenant::parallel_reduce(0, 100, 0.0, [&](int i) {
      double y = x * i;
      for (int k = 0; k < 1000; ++k) y = std::sin(y);
      return y;
    });
  };
  revenant::set_tape_limit(100000);
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(f, 0.0); }), "passed its limit");
  revenant::set_tape_limit(0);
  EXPECT_EQ(revenant::gradient(f, 0.0).gradient, 4950);
  EXPECT_GT(revenant::statistics().peak_tape_bytes, 100000U);
}

TEST(ParallelJacobian, EqualsTheSerialOne) {
  const auto f = [](const Numbers& x) {
    Numbers y = x;
    for (int round = 0; round < 20; ++round) {
      Numbers next;
      for (std::size_t k = 0; k < y.size(); ++k)
        next.push_back(std::sin(y[k] + y[k * k % y.size()]));
      y = next;
    }
    return y;
  };
  Numbers x(50);
  std::iota(x.begin(), x.end(), 0.5);
  EXPECT_EQ(onThreads(4, [&] { return revenant::jacobian(f, x, revenant::Parallel{}).rows; }),
            revenant::jacobian(f, x).rows);
}

TEST(OtherThreads, AreRefusedWithTheReplacementNamed) {
  const auto raw = [](Numbers x) {
    tbb::parallel_for(0, 3, [&](int i) { x[i] *= x[i]; });
    return x[1];
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(raw, Numbers{1, 2, 3}); }),
               "revenant::parallel_for");
  const auto grouped = [](Numbers x) {
    tbb::task_group group;
    group.run([&] { x[1] *= x[0]; });
    group.wait();
    return x[1];
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(grouped, Numbers{1, 2}); }),
               "revenant::parallel_for");
  std::condition_variable pool;
  const auto wakes = [&](double x) {
    pool.notify_all();
    return x;
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(wakes, 1.0); }),
               "revenant::parallel_for");
}

TEST(OtherThreads, MayWorkOnPassiveData) {
  const auto f = [](double x) {
    std::vector<int> squares(10);
    tbb::parallel_for(0, 10, [data = squares.data()](int i) { data[i] = i * i; });
    return x * squares[7];
  };
  EXPECT_EQ(revenant::gradient(f, 1.0).gradient, 49);
}

}  // namespace
