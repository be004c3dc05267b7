// A recorded run with checkpoints replays its steps long after it has returned. Until it is
// destroyed, the blocks that they use are held, whichever thread frees them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "system/address_span.hpp"

namespace revenant::detail {

class Guard {
 public:
  explicit Guard(std::vector<AddressSpan> spans);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  static bool anyExists() { return newest.load(std::memory_order_relaxed) != nullptr; }
  // True if a guard takes the block, which came from malloc.
  static bool holds(void* block) noexcept;

 private:
  static inline constinit std::atomic<Guard*> newest = nullptr;

  std::vector<AddressSpan> spans_;  // In order, and disjoint.
  // A held block overlaps a span, so there is always room: freeing must not allocate.
  std::vector<void*> held_;
  Guard* older_ = nullptr;
};

}  // namespace revenant::detail
