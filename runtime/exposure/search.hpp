// The memory that code without twins can reach. The search is conservative, as a collector's is:
// any word may be a pointer.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "alloc/heap.hpp"
#include "alloc/planes.hpp"
#include "exposure/caller_objects.hpp"

namespace revenant::detail {

// A thread that a library has started: something of its code's, and what it was given.
struct LibraryThread {
  std::uintptr_t code, argument;
};

class Search {
 public:
  // What the layers above know.
  struct Surroundings {
    // Whether a block is one of the runtime's that name every chunk. A stale word may lead to it.
    std::function<bool(AddressSpan)> isOwn;
    std::function<std::optional<AddressSpan>(std::uintptr_t)> askOtherAllocators;
    std::function<std::vector<LibraryThread>()> listThreads;
  };
  struct Result {
    std::span<const Range> ranges;
    // Only where the caller's memory is input, and the search then stops there.
    bool isGivenInput;
    bool hasPassedLimit;
    bool hasSkipped;
  };

  // A run's searches may take this much, and the second for each of them.
  static constexpr std::int64_t kLimitBytes = std::int64_t{1} << 34;
  static constexpr std::int64_t kBytesForEach = std::int64_t{1} << 18;

  Search(Heap& heap, Surroundings surroundings)
      : heap_(heap), surroundings_(std::move(surroundings)) {}

  // Below `runFrames` this thread's stack has nothing of the caller's.
  void begin(std::uintptr_t runFrames, bool callerMemoryIsInput);
  // `knownBytes` may be 0.
  void addArgument(std::uintptr_t address, std::size_t knownBytes);
  // These are false if they add none, or only the system's.
  bool addLibraryOf(std::uintptr_t function);
  bool addLibrariesWithThreads();
  // For where their starts were not seen: those that the module at `address` needs.
  bool addLibrariesThatCanStartThreads(std::uintptr_t address);
  // Of those that have been added so far.
  void dropLibraries() { pendingCode_.clear(); }
  // The ranges last until the next search.
  Result finish(bool skipsGradientTakers);
  void endRun();

 private:
  struct Object : CallerObject {
    std::optional<Serial> serial;
  };

  static Object objectOf(const Chunk& chunk);
  bool isConstant(std::uintptr_t address);
  Object objectAt(std::uintptr_t address);
  void reach(std::uintptr_t address, bool isArgument);
  void reachBothSides(std::uintptr_t address, bool onlyIfUnexplained);
  void reachIfChunk(std::uintptr_t address);
  void visit(const Object& object);
  [[nodiscard]] bool hasSeen(const Library& library) const {
    return std::ranges::count(seenLibraries_, &library) != 0;
  }
  void visitLibrary(const Library& library);
  void add(const Object& object);
  void follow(const Object& code);
  void expose(const Object& object);
  void scan(const Object& object);
  void scanWords(const std::byte* first, std::size_t bytes);
  void drain();

  Heap& heap_;
  Surroundings surroundings_;
  Libraries libraries_;
  UnsearchedMemory lists_;
  CallerObjects objects_{heap_.caller(), libraries_, lists_};
  std::int64_t allowance_ = kLimitBytes;

  std::uintptr_t runFrames_ = 0;
  bool callerMemoryIsInput_ = false;
  // What a library has kept is poisoned even then: most of it is the library's own.
  bool stopsAtInput_ = false;
  bool isGivenInput_ = false;
  // Pointers into this lead nowhere new.
  AddressSpan scanned_{};
  absl::flat_hash_set<std::uintptr_t, absl::Hash<std::uintptr_t>, std::equal_to<>,
                      std::pmr::polymorphic_allocator<std::uintptr_t>>
      seen_{lists_.pool()};
  std::vector<const Library*> seenLibraries_;
  std::pmr::vector<Object> pending_{lists_.pool()};
  std::pmr::vector<Object> pendingCode_{lists_.pool()};
  // Words that point between two objects.
  std::pmr::vector<std::uintptr_t> undecided_{lists_.pool()};
  std::pmr::vector<Range> ranges_{lists_.pool()};
};

}  // namespace revenant::detail
