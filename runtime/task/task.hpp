// A task owns one run: its tape, its markers, its serials and its derivatives. Twins reach it
// through their last argument; there is no global tape.
//
// Nothing here throws into the user's code during a forward sweep, where no handler expects it. A
// failure is noted, recording stops, and the error is thrown when the sweep has ended.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "alloc/heap.hpp"
#include "alloc/holds.hpp"
#include "alloc/planes.hpp"
#include "exposure/search.hpp"
#include "revenant/detail/abi.hpp"
#include "revenant/revenant.hpp"
#include "tape/call_log.hpp"
#include "tape/marker_stack.hpp"
#include "tape/saved_ranges.hpp"
#include "tape/value_stack.hpp"
#include "task/allocator_hooks.hpp"
#include "task/attachments.hpp"
#include "task/collected_chunks.hpp"
#include "task/guard.hpp"
#include "task/partners.hpp"
#include "task/probe.hpp"
#include "task/strays.hpp"

namespace revenant::detail {

// Hides the runtime's own allocations from the allocator hooks.
class Unwatched {
 public:
  explicit Unwatched(TaskState& task)
      : flag_(task.watchesAllocator), before_(std::exchange(flag_, false)) {}
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
  ~Unwatched() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

// For the parts of an operation that have no work.
inline constexpr auto kNothing = [](auto... /*arguments*/) {};

[[noreturn]] void refuseDeparture(const std::string& how);

class Task;

// Makes this thread's allocations part of a task's run, for one scope.
class Running {
 public:
  explicit Running(Task& task);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

 private:
  Task& task_;
  Task* outer_;
};

// What a driver keeps of a forward sweep for its reverse. It lasts as long as the tape.
struct DriverRecord {
  virtual ~DriverRecord() = default;
  // The user's memory that its reverse will use.
  virtual void listUsed(std::vector<AddressSpan>& /*spans*/) const {}
};

// Sees what a driver's steps do to memory that is not their own.
struct Witness {
  virtual ~Witness() = default;
  virtual void touch(std::uintptr_t address, std::size_t bytes, bool writes, bool isExact) = 0;
  virtual void dies(const Chunk& chunk) = 0;
};

class Task;

struct TouchCheck {
  virtual ~TouchCheck() = default;
  virtual void check(Task& task, std::uintptr_t address, std::size_t bytes, bool writes,
                     Spacing spacing) = 0;
};

// Runs one sweep that other ranks share.
using Together = absl::FunctionRef<void(absl::FunctionRef<void()>)>;

// What a reverse sweep reads. A task sweeps another's tape by borrowing this.
struct Tape {
  StackState values;
  StackState savedRanges;
  Heap::History history;
  const std::vector<std::vector<Range>>* exposures;
};

class Task : public TaskState {
 public:
  Task() { forgetLosses(); }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() { reset(); }

  static Task& of(TaskState* state) { return static_cast<Task&>(*state); }

  void forward(const Twins& twins, void* callable, Mode mode, const Inputs& inputs,
               std::size_t tapeLimit);
  void sweepFromOutput(std::size_t output, void* inputAdjoints);
  void sweepFromSeeds();
  // The same as the first, over the tape of the task that this one serves.
  void sweepForParent(std::size_t output, void* inputAdjoints);
  // Whether the last sweep met a zero adjoint at an infinite slope. The second repeats it, tilted.
  [[nodiscard]] bool needsTilt() const;
  void sweepTilted();
  // Whether the last sweep undid a shortcut, and the run has had no probe yet.
  [[nodiscard]] bool needsProbe() const;
  // Throws if a shortcut drops a slope. In a recorded run, asking for that input does.
  void runProbe(Together together);
  // The same if the last gradient is mostly that of an adaptive method's steps.
  void judgeSteps(Together together);
  [[nodiscard]] bool needsStepsJudged() const {
    return probe.steps.site.load(std::memory_order_relaxed) != nullptr;
  }
  // The same if it is mostly the rounding of quotients.
  void judgeCancellations(Together together);
  [[nodiscard]] bool needsShaking() const {
    return probe.cancellations.site.load(std::memory_order_relaxed) != nullptr;
  }
  double relativeDirection();
  void reset() noexcept;

  // Makes this a task that runs some of `parent`'s steps.
  void serve(Task& parent);
  // Those stay warm for the next run.
  Task& servant(std::size_t index);
  [[nodiscard]] const Task* parent() const { return parent_; }
  // The one that the user started.
  Task& root() { return *root_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] Tape tape() const {
    return {values, savedRanges, heap.history(markers), &exposures};
  }
  Tape exchangeTape(const Tape& tape);
  // Empties the tape, and drops all that lasts as long as it does.
  void clearTape() noexcept;
  [[nodiscard]] std::size_t tapeBytes() const;
  template <class Kind, class... Arguments>
  Kind& keep(Arguments&&... arguments) {
    records_.push_back(std::make_unique<Kind>(std::forward<Arguments>(arguments)...));
    return static_cast<Kind&>(*records_.back());
  }

  void addSeed(const void* number, Plane plane, double weight);
  void clearSeeds() noexcept;
  double adjointAt(const void* number, Plane plane);
  void requireSweep() const;

  [[nodiscard]] Outputs outputs() const {
    return {outputValues_.data(), outputSlopes_.data(), outputValues_.size()};
  }
  [[nodiscard]] Statistics statistics() const;

  // Runs a step of the forward sweep. If it fails, so does the run, and the result is zero.
  template <class Step>
  [[gnu::always_inline]] auto attempt(Step step) noexcept -> decltype(step()) {
    const Unwatched unwatched(*this);
    try {
      return step();
    } catch (...) {
      fail(std::current_exception());
      return decltype(step())();
    }
  }
  // For operations. A shortage fails the run, so a pop never meets what could not be pushed.
  template <class T>
  void push(const T& value) noexcept {
    static_cast<void>(valueStack.append(static_cast<const void*>(&value), sizeof value));
  }
  template <class T>
  T pop() {
    const std::byte* top = values.cursor;
    values.cursor -= sizeof(T);
    return popValue<T>(top);
  }
  void fail(std::exception_ptr cause) noexcept;
  void refuse(const Site& site) noexcept;
  [[nodiscard]] bool hasFailed() const {
    return failure_ || budget.shortage != TapeBudget::Shortage::None;
  }
  void throwIfFailed();

  [[nodiscard]] bool isOnOwnStack(std::uintptr_t address) const {
    return address - ownStack < ownStackBytes;
  }

  // What twins call, by way of twin_calls.cpp.
  void markInputs(void* first);
  void markOutputs(const void* first, std::size_t count, Plane plane);
  void collectInputAdjoints();
  void seedOutputs();
  // Reports a block's death, and says whether to free it now. If it is held, `describe()` is asked
  // how to free it later.
  template <class Describe>
  bool dies(void* block, Describe describe) {
    const Fate fate = fateOf(block);
    if (fate.keeper != nullptr) fate.keeper->add(describe());
    return fate.isFreed;
  }
  // Call after changing `holds`.
  void applyHolds() { heap.guardBelow(holds.bound()); }
  // Whether a block is a task, or a page of this one's chunks.
  [[nodiscard]] bool isOwn(AddressSpan block) const;

  TapeBudget budget;
  ValueStack valueStack{values, budget};
  SavedRanges ranges{savedRanges, budget};
  MarkerStack markers{budget};
  Heap heap{regions, chunks};
  Planes planes{heap, mayHoldMisaligned};
  // Counts the steps that may have given witnesses to adjoints.
  std::uint64_t partings = 0;
  // The byte, and the poison of its conversion, that revenant_add_half has last passed over.
  std::pair<PseudoAddress, double> droppedPoison{};
  Attachments attachments;
  CollectedChunks collected{heap};
  Strays strays;
  Probe probe;
  std::unique_ptr<Partners> partners;
  // How many are being iterated. No call that waits for a partner may come from one.
  std::size_t fixedPoints = 0;
  // How the block that is dying is to be freed. Kept here, it takes no registers from the usual
  // path.
  struct {
    Deallocator deallocator;
    std::size_t second, third;
  } pendingFree{};
  std::vector<void*> dynamicSlots;
  std::unique_ptr<Search> search;
  // The root's: the thread that began the run, the last call that was searched, and the last whose
  // search skipped a gradient taker.
  pthread_t thread{};
  std::atomic<const Site*> lastSearched = nullptr, lastSkipped = nullptr;
  // The forward sweep's rounding mode.
  unsigned rounding = 0;
  // On its thread's stack, its twins' frames lie below this.
  std::uintptr_t runFrames = 0;
  std::vector<std::vector<Range>> exposures;
  const std::vector<std::vector<Range>>* readExposures = &exposures;

  Holds holds;
  Witness* witness = nullptr;
  // Its tape calls something that replays, talks to other ranks or keeps state of its own.
  bool sweepsInOrder = false;
  // A file was written or opened since the last read, and opened since the last write. They are
  // kept here so that testing and setting them takes no lock.
  std::atomic<bool> filesHaveChanged = false, descriptorsHaveChanged = false;
  // Something of this run may be replayed.
  bool isCheckpointed = false;
  enum class Pass : std::uint8_t { Only, First, Replay } pass = Pass::Only;
  // Libraries' births are no chunks while they come from a call that replays will skip.
  bool ignoresBirths = false;
  // The root's serves all of a run's tasks.
  CallLog log{budget};
  // What drivers add to the root's statistics.
  Statistics driven;

 private:
  class Prober;

  struct Fate {
    bool isFreed;
    HeldBlocks* keeper = nullptr;
  };
  struct Seed {
    PseudoAddress lastByte;
    Plane plane;
    double weight;
  };

  Fate fateOf(void* block);
  void guardReplays();
  void sweep();
  void sweepSparingProbe();
  void forgetLosses() noexcept;
  void forgetTestedSlopes();

  // Tells a task from a block of the user's that has its size.
  const Task* self_ = this;
  Task* root_ = this;
  Task* parent_ = nullptr;
  Losses ownLosses_;
  std::optional<Guard> guard_;
  std::vector<std::unique_ptr<Task>> servants_;
  std::vector<std::unique_ptr<DriverRecord>> records_;
  Twins twins_{};
  Mode mode_ = Mode::Gradient;
  std::size_t tapeLimit_ = 0;
  std::size_t tapeEnd_ = 0;
  std::exception_ptr failure_;

  Inputs inputs_;
  PseudoAddress inputsAt_ = 0;
  void* inputAdjoints_ = nullptr;

  std::vector<double> outputValues_;
  std::vector<double> outputSlopes_;
  PseudoAddress outputsAt_ = 0;
  Plane outputPlane_ = Plane::Doubles;
  std::optional<std::size_t> seededOutput_;

  std::vector<Seed> seeds_;
  bool swept_ = false;
  // Its inputs are asked for after the sweep, by address or by name.
  bool isRecorded_ = false;
};

// For what plain code calls, in a run or outside one.
struct UnwatchedIfRunning : std::optional<Unwatched> {
  UnwatchedIfRunning() {
    if (runningTask != nullptr) emplace(*runningTask);
  }
};

}  // namespace revenant::detail
