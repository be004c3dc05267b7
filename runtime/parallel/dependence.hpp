// Finds blocks that race with each other on several threads. Only the first touches of each chunk
// are reported exactly, so what it finds is certain, and it may miss some.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "alloc/planes.hpp"

namespace revenant::detail {

// Of one block.
struct ExactTouches {
  std::vector<Range> reads, writes;

  void add(Range range, bool isWrite) {
    constexpr std::size_t kMostKept = 1024;
    std::vector<Range>& kept = isWrite ? writes : reads;
    if (kept.size() < kMostKept) kept.push_back(range);
  }
};

// Whether one block has written a byte that another has read or written.
bool anyDependOnEachOther(std::span<const ExactTouches> blocks);

}  // namespace revenant::detail
