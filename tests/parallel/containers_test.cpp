// oneTBB's allocators and containers, in parallel and checkpointed loops.
#include <gtest/gtest.h>
#include <oneapi/tbb/cache_aligned_allocator.h>
#include <oneapi/tbb/combinable.h>
#include <oneapi/tbb/concurrent_hash_map.h>
#include <oneapi/tbb/concurrent_vector.h>
#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/scalable_allocator.h>
#include <oneapi/tbb/tbb_allocator.h>

#include <numeric>
#include <revenant/revenant.hpp>

#include "threads.hpp"

namespace {

constexpr int kCount = 40;
constexpr int kSumOfIndices = kCount * (kCount - 1) / 2;

template <class F>
void expectSlopeAtTwo(F f, double slope) {
  for (const int threads : {1, 3}) {
    onThreads(threads, [&] {
      EXPECT_EQ(revenant::gradient(f, 2.0).gradient, slope) << threads << " threads";
      EXPECT_EQ(revenant::tangent(f, 2.0, 1.0).slope, slope) << threads << " threads";
    });
  }
}

template <class Allocator>
class TbbAllocator : public testing::Test {};
using Allocators = testing::Types<tbb::tbb_allocator<double>, tbb::cache_aligned_allocator<double>,
                                  tbb::scalable_allocator<double>>;
TYPED_TEST_SUITE(TbbAllocator, Allocators);

TYPED_TEST(TbbAllocator, ServesAParallelLoop) {
  using Numbers = std::vector<double, TypeParam>;
  const auto f = [](double x) {
    std::vector<Numbers> rows(kCount, Numbers(1, x));
    revenant::parallel_for(0, kCount, [&](int k) { rows[k] = Numbers(k, x * rows[k][0]); });
    double sum = 0;
    for (const Numbers& row : rows) sum = std::accumulate(row.begin(), row.end(), sum);
    return sum;
  };
  expectSlopeAtTwo(f, 4 * kSumOfIndices);
}

TYPED_TEST(TbbAllocator, ServesACheckpointedLoop) {
  using Numbers = std::vector<double, TypeParam>;
  const auto f = [](double x) {
    Numbers powers{x};
    revenant::checkpointed_for(9, revenant::Snapshots{2},
                               [&] { powers = Numbers(powers.size() + 1, x * powers.back()); });
    return powers.back();
  };
  expectSlopeAtTwo(f, 10 * 512);
}

TEST(TbbContainers, HoldEachThreadsSumAndWorkSpace) {
  const auto f = [](double x) {
    tbb::combinable<double> sums;
    tbb::enumerable_thread_specific<std::vector<double>> work;
    revenant::parallel_for(0, kCount, [&](int k) {
      work.local().assign(2, x);
      sums.local() += k * work.local()[0] * work.local()[1];
    });
    return sums.combine(std::plus<>());
  };
  expectSlopeAtTwo(f, 4 * kSumOfIndices);
}

TEST(TbbContainers, AreFilledByAllCalls) {
  const auto f = [](double x) {
    tbb::concurrent_vector<double> terms;
    tbb::concurrent_hash_map<int, double> sums;
    revenant::parallel_for(0, kCount, [&](int k) {
      terms.push_back(k * x * x);
      decltype(sums)::accessor sum;
      sums.insert(sum, k % 7);
      sum->second += k * x;
    });
    double total = std::accumulate(terms.begin(), terms.end(), 0.0);
    for (const auto& [key, sum] : sums) total += sum;
    return total;
  };
  expectSlopeAtTwo(f, 5 * kSumOfIndices);
}

}  // namespace
