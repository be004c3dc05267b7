// The loops of a run whose tests have no slope at zero to be judged by. One is *idle* while what it
// tests has always vanished.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <mutex>

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

class IdleLoops {
 public:
  // True once it has moved.
  bool note(const Site& loop, bool moves) {
    const std::scoped_lock lock(mutex_);
    isEmpty_.store(false, std::memory_order_relaxed);
    return hasMoved_[&loop] |= moves;
  }

  // For when a whole tangent or sweep has been made.
  [[nodiscard]] const Site* any() {
    if (isEmpty_.load(std::memory_order_relaxed)) return nullptr;
    const std::scoped_lock lock(mutex_);
    for (const auto [loop, hasMoved] : hasMoved_) {
      if (!hasMoved) return loop;
    }
    return nullptr;
  }
  void clear() noexcept {
    if (!isEmpty_.load(std::memory_order_relaxed)) hasMoved_.clear();
    isEmpty_.store(true, std::memory_order_relaxed);
  }

 private:
  // It spares most runs the lock.
  std::atomic<bool> isEmpty_ = true;
  std::mutex mutex_;
  absl::flat_hash_map<const Site*, bool> hasMoved_;
};

}  // namespace revenant::detail
