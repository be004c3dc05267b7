#include "task/task.hpp"

#include <absl/cleanup/cleanup.h>

#include <cmath>
#include <cstring>
#include <new>
#include <string>

#include "exposure/gradient_takers.hpp"
#include "system/rounding.hpp"
#include "task/allocator_hooks.hpp"
#include "task/collector_imports.hpp"
#include "task/errors.hpp"
#include "task/free_imports.hpp"
#include "task/modules.hpp"

namespace revenant::detail {

namespace {

constexpr const char* kOutOfMemory =
    "out of memory for the tape or the adjoints: differentiate a shorter run, or use "
    "revenant::tangent, which needs no tape";

constexpr const char* kOnlyMarks =
    "this run follows only the inputs and outputs that it marked: ask for them by name, or use "
    "revenant::record to ask by address";

constexpr const char* kLateCollector =
    "a library that uses the Boehm collector was loaded too late for its objects to be seen: link "
    "the main program with -lgc, and load that library before the differentiated code runs";

constexpr const char* kLateLibrary =
    "a library was loaded during the run, and the blocks that it frees could not be seen because "
    "another malloc comes before Revenant's: load it first, or take the gradient again";

constexpr const char* kOtherRounding =
    "a passive function or a library changed the rounding mode during the run, and left it so: set "
    "it before the gradient";

template <class Number>
void throwIfAnyPoisoned(const Number* numbers, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) {
    if (std::isnan(numbers[k])) throwIfPoisoned(numbers[k]);
  }
}

}  // namespace

Running::Running(Task& task) : task_(task), outer_(exchangeRunningTask(&task)) {
  task.watchesAllocator = true;
  task.runFrames = addressOf(__builtin_frame_address(0));
}

Running::~Running() {
  task_.watchesAllocator = false;
  task_.strays.stopListening();
  exchangeRunningTask(outer_);
}

void Task::forward(const Twins& twins, void* callable, Mode mode, const Inputs& inputs,
                   std::size_t tapeLimit) {
  twins_ = twins;
  thread = pthread_self();
  mode_ = mode;
  if (mode == Mode::Tangent) forgetTestedSlopes();
  rounding = Rounding::current();
  inputs_ = inputs;
  tapeLimit_ = tapeLimit;
  strays.haveSeenActive.store(false, std::memory_order_relaxed);
  if (tapeLimit != 0) {
    budget.remaining = tapeLimit;
  } else {
    valueStack.open();
    markers.open();
  }
  const std::size_t freeImports = allocatorHooksWork() ? 0 : bindFreeImports();
  heap.beginForward(mode == Mode::Tangent ? nullptr : &markers);
  const std::size_t collectorImports = collectorIsLinked() ? bindCollectorImports() : 0;
  try {
    const absl::Cleanup stopListening = [&] { collected.endForward(); };
    const Running running(*this);
    const std::uint64_t handlerCalls = Strays::handlerCalls;
    twins.forward(callable, inputs.count, this);
    if (Strays::handlerCalls != handlerCalls) refuse(*Strays::lastHandler);
    if (const Site* idle = probe.idleLoops.any()) refuse(*idle);
    if (Rounding::current() != rounding) attempt([] { throw Error(kOtherRounding); });
    const Site* skipped = lastSkipped.load(std::memory_order_relaxed);
    if (skipped != nullptr && !GradientTakers::haveRunOnlyOn(thread)) refuse(*skipped);
    if (!allocatorHooksWork()) {
      attempt([&] {
        if (bindFreeImports() != freeImports) throw Error(kLateLibrary);
      });
    }
    if (collected.isListening() || heap.caller().touched()) {
      attempt([&] {
        if (bindCollectorImports() != collectorImports) throw Error(kLateCollector);
      });
    }
  } catch (...) {
    // After a refusal the user's code runs on with a made-up result, and may trip over that.
    throwIfFailed();
    throw;
  }
  tapeEnd_ = valueStack.size();
  attempt([&] { heap.endForward(); });
  // A run with inputs is swept at once.
  if (isCheckpointed && inputs.count == 0) attempt([&] { guardReplays(); });
  throwIfFailed();
  throwIfAnyPoisoned(outputSlopes_.data(), outputSlopes_.size());
  const Site* steep = ownLosses_.infinity.load(std::memory_order_relaxed);
  if (steep != nullptr &&
      std::ranges::any_of(outputSlopes_, [](double each) { return std::isnan(each); }))
    throw Error(steep->message);
}

void Task::guardReplays() {
  std::vector<AddressSpan> spans;
  for (const std::unique_ptr<DriverRecord>& record : records_) record->listUsed(spans);
  if (!spans.empty()) guard_.emplace(std::move(spans));
}

void Task::fail(std::exception_ptr cause) noexcept {
  if (!failure_) failure_ = std::move(cause);
  budget.remaining = 0;
}

void Task::refuse(const Site& site) noexcept {
  if (!failure_) attempt([&] { throw Error(site.message); });
}

void Task::throwIfFailed() {
  if (failure_) {
    try {
      std::rethrow_exception(failure_);
    } catch (const std::bad_alloc&) {
      budget.shortage = TapeBudget::Shortage::Memory;
    }
  }
  if (budget.shortage == TapeBudget::Shortage::Memory) throw Shortage(kOutOfMemory);
  if (budget.shortage == TapeBudget::Shortage::Limit) {
    throw Shortage(
        "the tape passed its limit of " + std::to_string(tapeLimit_) +
        " bytes: raise it with revenant::set_tape_limit, or differentiate a shorter run");
  }
}

void Task::forgetLosses() noexcept {
  losses = &ownLosses_;
  droppedPoison = {};
  ownLosses_.inCode.store(false, std::memory_order_relaxed);
  ownLosses_.betweenLanes.store(false, std::memory_order_relaxed);
  ownLosses_.shortcut.store(nullptr, std::memory_order_relaxed);
  ownLosses_.infinity.store(nullptr, std::memory_order_relaxed);
  ownLosses_.allowed.store(0, std::memory_order_relaxed);
  ownLosses_.allowance.store(0, std::memory_order_relaxed);
  for (auto& each : ownLosses_.solves) each.store(0, std::memory_order_relaxed);
}

void Task::sweep() {
  const Rounding asForward(root().rounding);
  forgetLosses();
  swept_ = false;
  attachments.beginSweep();
  strays.writerThatMatters.store(nullptr, std::memory_order_relaxed);
  try {
    if (parent_ != nullptr) {
      heap.beginReverseOf(parent_->heap);
    } else {
      heap.beginReverse();
    }
    planes.reset();
    if (!seededOutput_ && !ownLosses_.isProbe()) {
      for (const Seed& seed : seeds_) planes.add(seed.lastByte, seed.plane, seed.weight);
    }
    values.cursor = values.start + tapeEnd_;
    twins_.reverse(this);
    if (const Site* idle = root().probe.idleLoops.any()) throw Error(idle->message);
  } catch (const std::bad_alloc&) {
    budget.shortage = TapeBudget::Shortage::Memory;
  }
  throwIfFailed();
  swept_ = true;
}

void Task::sweepFromOutput(std::size_t output, void* inputAdjoints) {
  seededOutput_ = output;
  inputAdjoints_ = inputAdjoints;
  sweepSparingProbe();
  if (inputs_.plane == Plane::Doubles) {
    throwIfAnyPoisoned(static_cast<const double*>(inputAdjoints), inputs_.count);
  } else {
    throwIfAnyPoisoned(static_cast<const float*>(inputAdjoints), inputs_.count);
  }
}

void Task::sweepForParent(std::size_t output, void* inputAdjoints) {
  const Task& parent = *parent_;
  twins_ = parent.twins_;
  tapeEnd_ = parent.tapeEnd_;
  inputs_ = parent.inputs_;
  inputsAt_ = parent.inputsAt_;
  outputsAt_ = parent.outputsAt_;
  outputPlane_ = parent.outputPlane_;
  const Tape own = exchangeTape(parent.tape());
  const absl::Cleanup giveBack = [&] {
    exchangeTape(own);
    tapeEnd_ = 0;
  };
  sweepFromOutput(output, inputAdjoints);
}

void Task::sweepFromSeeds() {
  isRecorded_ = true;
  if (!seeds_.empty() || attachments.haveSeeds()) {
    seededOutput_.reset();
    return sweep();
  }
  if (outputValues_.empty()) {
    throw Misuse(
        "revenant::Run::backward: the recorded call returns nothing, so there is nothing "
        "to start from: seed an output first");
  }
  sweepFromOutput(0, nullptr);
}

void Task::requireSweep() const {
  if (!swept_) throw Misuse("revenant::Run::adjoint: there are no adjoints yet: call backward()");
}

void Task::addSeed(const void* number, Plane plane, double weight) {
  if (mode_ != Mode::Record) throw Misuse(kOnlyMarks);
  if (number == nullptr) throw Misuse("revenant::Run::seed: the output's address is null");
  seeds_.push_back({heap.lookup(addressOf(number)) + cellBytes(plane) - 1, plane, weight});
}

void Task::clearSeeds() noexcept {
  attachments.clearSeeds();
  seeds_.clear();
  heap.beginReverse();
  planes.reset();
}

double Task::adjointAt(const void* number, Plane plane) {
  if (number == nullptr) throw Misuse("revenant::Run::adjoint: the input's address is null");
  if (mode_ != Mode::Record) throw Misuse(kOnlyMarks);
  requireSweep();
  if (heap.isInChunk(addressOf(number))) {
    throw Misuse(
        "revenant::Run::adjoint: this memory was allocated by the recorded call, so it "
        "held no input: ask for the address that the number had when the call began");
  }
  const double adjoint = planes.read(kCallerTag + addressOf(number) + cellBytes(plane) - 1, plane);
  throwIfAnyPoisoned(&adjoint, 1);
  probe.steps.refuseIfSwamped(number, plane, adjoint);
  probe.cancellations.refuseIfShaky(number, plane, adjoint);
  probe.refuseIfReached(number, plane);
  return adjoint;
}

void Task::markInputs(void* first) {
  const std::size_t bytes = inputs_.count * cellBytes(inputs_.plane);
  if (bytes == 0) return;
  std::memcpy(first, inputs_.values, bytes);
  inputsAt_ = heap.lookup(addressOf(first));
  if (mode_ == Mode::Tangent) {
    std::memcpy(heap.rebase(inputsAt_, inputs_.plane), inputs_.direction, bytes);
  }
}

void Task::collectInputAdjoints() {
  const std::size_t bytes = inputs_.count * cellBytes(inputs_.plane);
  if (bytes == 0) return;
  std::byte* adjoints = heap.rebase(inputsAt_, inputs_.plane);
  std::memcpy(inputAdjoints_, adjoints, bytes);
  std::memset(adjoints, 0, bytes);
}

void Task::markOutputs(const void* first, std::size_t count, Plane plane) {
  if (count == 0) return;
  if (plane == Plane::Doubles) {
    outputValues_.assign(static_cast<const double*>(first),
                         static_cast<const double*>(first) + count);
  } else {
    outputValues_.assign(static_cast<const float*>(first),
                         static_cast<const float*>(first) + count);
  }
  outputsAt_ = heap.lookup(addressOf(first));
  outputPlane_ = plane;
  if (mode_ != Mode::Tangent) return;
  for (std::size_t k = 1; k <= count; ++k) {
    outputSlopes_.push_back(planes.read(outputsAt_ + k * cellBytes(plane) - 1, plane));
  }
}

void Task::seedOutputs() {
  if (!seededOutput_) return;
  planes.add(outputsAt_ + (*seededOutput_ + 1) * cellBytes(outputPlane_) - 1, outputPlane_,
             probe.scale);
}

Task::Fate Task::fateOf(void* block) {
  const std::optional<Chunk> chunk = heap.chunkAt(addressOf(block));
  const bool isChunk = chunk && chunk->address == addressOf(block);
  if (holds.shared != nullptr && (!isChunk || chunk->serial < holds.sharedBelow)) {
    return {false, holds.shared};
  }
  if (!isChunk) {
    // The caller's memory is known by its address alone. That is ambiguous once the address is used
    // again, if the user or a replay may ask about it later, or if the next owner's birth would go
    // unseen.
    if (mode_ != Mode::Record && !isCheckpointed &&
        (!heap.caller().touched() || allocatorHooksWork())) {
      return {true};
    }
    Holds& all = pass == Pass::Replay ? root().holds : holds;
    return {false, all.others.insert(block).second ? &all.untilReset : nullptr};
  }
  const Serial serial = chunk->serial;
  if (witness != nullptr && serial < ownSerials) witness->dies(*chunk);
  if (serial < holds.permanentBelow) return {false};
  const bool isCollected = heap.tagOf(serial).origin == Origin::Collected;
  heap.deathOf(serial);
  if (serial >= holds.bound()) return {true};
  const bool isSaved = serial < holds.borrowedBelow || serial >= holds.resetBelow;
  if (holds.dropsPages && isSaved && !isCollected) dropPages(chunk->address, chunk->size);
  return {false, isSaved ? nullptr : &holds.untilReset};
}

Task& Task::servant(std::size_t index) {
  while (servants_.size() <= index) servants_.push_back(std::make_unique<Task>());
  return *servants_[index];
}

void Task::serve(Task& parent) {
  parent_ = &parent;
  root_ = parent.root_;
  losses = parent.losses;
  mode_ = parent.mode_;
  if (mode_ == Mode::Tangent) forgetTestedSlopes();
  tapeLimit_ = parent.tapeLimit_;
  failure_ = nullptr;
  budget = parent.budget;
  isCheckpointed = parent.isCheckpointed;
}

Tape Task::exchangeTape(const Tape& tape) {
  return {std::exchange(values, tape.values), std::exchange(savedRanges, tape.savedRanges),
          heap.exchangeHistory(tape.history), std::exchange(readExposures, tape.exposures)};
}

void Task::clearTape() noexcept {
  // Newest first: a later loop's snapshots may name what an earlier one holds.
  while (!records_.empty()) records_.pop_back();
  valueStack.clear();
  ranges.clear();
  markers.clear();
  exposures.clear();
  heap.clearFarBases();
  holds.untilReset.free();
  holds.resetBelow = 0;
}

std::size_t Task::tapeBytes() const {
  return (tapeEnd_ != 0 ? tapeEnd_ : valueStack.size()) + markers.bytes() + ranges.bytes() +
         log.bytes();
}

bool Task::isOwn(AddressSpan block) const {
  // An allocator rounds up by less than this.
  const auto fits = [&](std::size_t size) { return block.bytes() - size < 2 * kGranuleBytes; };
  if (fits(sizeof(ChunkPage)) && heap.isTablePage(block.first)) return true;
  return fits(sizeof(Task)) &&
         addressOf(reinterpret_cast<const Task*>(block.first)->self_) == block.first;
}

Statistics Task::statistics() const {
  Statistics all = driven;
  all.peak_tape_bytes += tapeBytes();
  all.peak_adjoint_bytes += heap.storage().peakBytes();
  all.births += heap.births();
  all.deaths += heap.deaths();
  // The first servant's replays only repeat what has been counted.
  for (std::size_t k = 1; k < servants_.size(); ++k) {
    const Statistics worker = servants_[k]->statistics();
    all.peak_tape_bytes += worker.peak_tape_bytes;
    all.peak_adjoint_bytes += worker.peak_adjoint_bytes;
    all.births += worker.births;
    all.deaths += worker.deaths;
  }
  return all;
}

void Task::reset() noexcept {
  guard_.reset();
  attachments.clear();
  for (const std::unique_ptr<Task>& servant : servants_) servant->reset();
  heap.reset();
  planes.reset();
  forgetLosses();
  if (search) search->endRun();
  lastSearched.store(nullptr, std::memory_order_relaxed);
  lastSkipped.store(nullptr, std::memory_order_relaxed);
  clearTape();
  log.clear();
  budget = {};
  dynamicSlots.clear();
  outputValues_.clear();
  partners.reset();
  outputSlopes_.clear();
  seeds_.clear();
  failure_ = nullptr;
  tapeEnd_ = 0;
  swept_ = isRecorded_ = false;
  probe.endRun();
  if (!holds.others.empty()) holds.others.clear();
  isCheckpointed = ignoresBirths = sweepsInOrder = false;
  driven = {};
}

}  // namespace revenant::detail
