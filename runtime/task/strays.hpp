// Strays: finalizers, and threads that were running before the run and that share work with it.
// They are plain code, which reports the numbers that it reads and writes. The task takes in those
// reports where it meets them, after a collection or a synchronisation.
//
// No derivative passes through a stray. One would be lost only if something that a stray wrote
// matters, and something that a stray read or overwrote is active; that is poisoned.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ext/malloc_allocator.h>
#include <vector>

#include "alloc/planes.hpp"
#include "task/collected_chunks.hpp"

namespace revenant::detail {

class Strays {
 public:
  struct Access {
    std::size_t bytes = 0;
    // Null if it only read.
    const Site* writer = nullptr;
    bool isRead = false;
    // What finalizers read is not reported: they may free it before the task can look.
    bool isFinalizers = false;
    // The collector gave it out, so what lay there before is gone.
    bool isNew = false;
  };
  struct Reached {
    // Empty for a message, which may go to the run's next read, or have come from its last write.
    Range range;
    Access access;
  };

  // Tells every task that is listening.
  static void report(std::uintptr_t address, const Access& access) noexcept;

  // Listens from its first meeting until `stopListening`. True if there is anything to take.
  bool meet(const Heap& heap) noexcept;
  void stopListening() noexcept {
    if (isListening_) leave();
  }
  // Throws if a report was lost.
  std::vector<Reached> take(Heap& heap, CollectedChunks& collected);

  // How often a signal's handler that may pass a number on has begun, and the last to do so.
  static inline constinit std::atomic<std::uint64_t> handlerCalls = 0;
  static inline constinit std::atomic<const Site*> lastHandler = nullptr;

  // These two last for a sweep, and only the root's count.
  std::atomic<const Site*> writerThatMatters = nullptr;
  std::atomic<bool> haveSeenActive = false;

 private:
  void leave() noexcept;

  // Not from operator new: where that is the collector's, it runs finalizers, which report.
  using Reports =
      absl::flat_hash_map<std::uintptr_t, Access, absl::Hash<std::uintptr_t>, std::equal_to<>,
                          __gnu_cxx::malloc_allocator<std::pair<const std::uintptr_t, Access>>>;

  Reports reports_;
  std::atomic<bool> hasReports_ = false;
  bool hasLostReports_ = false;
  bool isListening_ = false;
  Strays* next_ = nullptr;
  // No thread has been told of later chunks: its reports are of whatever lay there before.
  Serial sharedBelow_ = 0;
};

}  // namespace revenant::detail
