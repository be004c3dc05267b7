// Loops that run on oneTBB's threads, in a plain run and in every sweep of a derivative.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "revenant/detail/threads.hpp"

namespace revenant {

/// How many blocks a range is cut into. Results depend on this, and never on the number of threads.
class Blocks {
 public:
  template <class Integer>
  explicit Blocks(Integer count) : count_(std::max<std::size_t>(1, detail::countOf(count))) {}

  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  std::size_t count_;
};

/// Asks `jacobian` to spread its sweeps over threads.
struct Parallel {};

namespace detail {

inline constexpr std::size_t kDefaultBlocks = 32;

template <class Index>
class Cut {
 public:
  static_assert(std::is_integral_v<Index>, "revenant: the bounds of a parallel loop are integers");

  Cut(Index first, Index last, Blocks blocks)
      : first_(static_cast<std::size_t>(first)),
        length_(last > first ? static_cast<std::size_t>(last) - first_ : 0),
        blocks_(std::min(length_, blocks.count())),
        shortest_(blocks_ != 0 ? length_ / blocks_ : 0) {}

  [[nodiscard]] std::size_t blocks() const { return blocks_; }

  // Calls `body(block, first, last)` for each block.
  template <const Driver& driver = kParallel, class Body>
  void run(Body body) const {
    ParallelArguments arguments{blocks_, &revenant_threads};
    drive(driver, &arguments, [&](std::size_t block) {
      body(block, startOf(block), startOf(block + 1));
      return true;
    });
  }

 private:
  [[nodiscard]] Index startOf(std::size_t block) const {
    return static_cast<Index>(first_ + block * shortest_ +
                              std::min(block, length_ - shortest_ * blocks_));
  }

  std::size_t first_, length_, blocks_, shortest_;
};

// `0` and `v.size()` give std::size_t; `-1` and a signed bound stay signed.
template <class First, class Last>
using IndexOf = std::common_type_t<First, Last>;

}  // namespace detail

/// Calls `body(i)` for each i in [first, last). No call may write what another reads or writes.
template <class First, class Last, class Body>
void parallel_for(First first, Last last, Body&& body,
                  Blocks blocks = Blocks{detail::kDefaultBlocks}) {
  using Index = detail::IndexOf<First, Last>;
  detail::Cut<Index>(static_cast<Index>(first), static_cast<Index>(last), blocks)
      .run([&](std::size_t /*block*/, Index start, Index end) {
        for (Index i = start; i < end; ++i) body(i);
      });
}

/// `initial`, combined with `term(i)` for each i in [first, last): in order within each block, and
/// then block by block. `combine` must be associative.
template <class First, class Last, class T, class Term, class Combine = std::plus<>>
T parallel_reduce(First first, Last last, T initial, Term&& term, Combine combine = {},
                  Blocks blocks = Blocks{detail::kDefaultBlocks}) {
  using Index = detail::IndexOf<First, Last>;
  static_assert(!std::is_integral_v<T> ||
                    !std::is_floating_point_v<std::decay_t<std::invoke_result_t<Term&, Index>>>,
                "revenant::parallel_reduce: an integer would cut off each term; start from 0.0");
  const detail::Cut<Index> cut(static_cast<Index>(first), static_cast<Index>(last), blocks);
  constexpr bool kMayBeNorm = std::is_same_v<T, double> || std::is_same_v<T, float>;
  static constexpr char kReduction = 0;
  std::vector<std::optional<T>> parts(cut.blocks());
  // Apart, or the parts would need derivatives wherever their samples do.
  std::vector<double> samples(kMayBeNorm ? cut.blocks() : 0);
  cut.run([&](std::size_t block, Index start, Index end) {
    T part = term(start);
    for (Index i = start + 1; i < end; ++i) part = combine(std::move(part), term(i));
    if constexpr (kMayBeNorm) samples[block] = detail::revenant_sample_of(&kReduction, part);
    parts[block].emplace(std::move(part));
  });
  for (std::size_t block = 0; block < parts.size(); ++block) {
    std::optional<T>& part = parts[block];
    if (!part) continue;
    if constexpr (kMayBeNorm)
      *part = static_cast<T>(detail::revenant_with_sample(&kReduction, *part, samples[block]));
    initial = combine(std::move(initial), std::move(*part));
  }
  return initial;
}

}  // namespace revenant
