// The reverse sweep through a checkpointed loop.
//
// Steps are replayed in a task of their own, which gives out the serials that the first pass did.
// The sweeping task then borrows each step's tape, and so adds to the adjoints that it already has.
#include <absl/cleanup/cleanup.h>
#include <alloca.h>

#include <algorithm>
#include <cstring>

#include "checkpoint/loop.hpp"
#include "checkpoint/schedule.hpp"
#include "system/thread_stack.hpp"

namespace revenant::detail {

namespace {

// What replays overwrite of the program's present state.
class PresentState {
 public:
  void save(std::uintptr_t address, std::size_t bytes) {
    saved_.add({address, bytes, kCallerTag + address});
    roots_.addWords(address, bytes);
  }
  void replace(const Extent& extent, const std::byte* value) {
    void* memory = reinterpret_cast<void*>(extent.address);
    if (std::memcmp(memory, value, extent.bytes) == 0) return;
    save(extent.address, extent.bytes);
    std::memcpy(memory, value, extent.bytes);
  }
  // Newest first, since extents overlap.
  void putBack() noexcept {
    const std::byte* value = saved_.firstValues.data() + saved_.firstValues.size();
    for (; !saved_.extents.empty(); saved_.extents.pop_back()) {
      const Extent& extent = saved_.extents.back();
      value -= extent.bytes;
      void* memory = reinterpret_cast<void*>(extent.address);
      if (std::memcmp(memory, value, extent.bytes) != 0) std::memcpy(memory, value, extent.bytes);
    }
  }

 private:
  Touched saved_;
  Roots roots_;
};

class Replays {
 public:
  Replays(Task& task, Loop& loop, const StepTwins& step)
      : task_(task),
        loop_(loop),
        step_(step),
        replayer_(loop.owner.servant(0)),
        census_(replayer_, loop.footprint, loop.firstSerial()),
        logPosition_(task.root().log.position) {}

  void begin() {
    const Footprint& footprint = loop_.footprint;
    task_.heap.undoTo(loop_.markerBytes, loop_.end.nextSerial);
    task_.heap.trim();
    loop_.owner.collected.trim();
    replayer_.serve(loop_.owner);
    replayer_.pass = Task::Pass::Replay;
    replayer_.holds.permanentBelow = loop_.firstSerial();
    replayer_.holds.dropsPages = loop_.spills();
    replayer_.heap.resumeAt(loop_.firstSerial());
    for (const Chunk& chunk : footprint.chunks) {
      task_.heap.revive(chunk.serial, chunk.size);
      replayer_.heap.enter(chunk, {});
    }
    for (const Extent& extent : footprint.written.extents)
      present_.save(extent.address, extent.bytes);
    for (const Chunk& chunk : loop_.survivors) present_.save(chunk.address, chunk.size);
    footprint.forEachRead(
        [&](const Extent& extent, const std::byte* values) { present_.replace(extent, values); });
  }

  void run() {
    const std::size_t followers = loop_.isFollowed ? 1 : 0;
    const Image* expected = &loop_.end;
    for (std::size_t end = loop_.steps; end > 0; --end) {
      while (loop_.newest().step >= end) loop_.drop(loop_.snapshots.size() - 1);
      advanceTo(end - 1);
      Image& before = images_[end % 2];
      census_.capture(before, nullptr);
      const bool throws = end == loop_.steps && loop_.lastThrew;
      tape(end - 1, throws);
      census_.capture(found_, nullptr);
      checkReplay(task_, loop_.footprint, *expected, found_, throws);
      sweep(before.nextSerial);
      discard();
      expected = &before;
      loop_.report(true, loop_.steps + followers - (end - 1), loop_.steps + followers);
    }
  }

  void end() noexcept {
    discard();
    replayer_.collected.endForward();
    for (const Chunk& chunk : loop_.footprint.chunks) {
      if (replayer_.heap.isAlive(chunk.serial)) replayer_.heap.forget(chunk.serial);
    }
    replayer_.heap.resumeAt(0);
    present_.putBack();
    task_.root().log.position = logPosition_;
  }

 private:
  void borrowFromNewest() {
    replayer_.holds.borrowedBelow = loop_.newest().image.nextSerial;
    replayer_.applyHolds();
  }

  void replay(decltype(StepTwins::advance) twin, std::size_t index, bool throws) {
    ++task_.root().driven.replayed_steps;
    bool threw = false;
    {
      const Running running(replayer_);
      try {
        twin(loop_.closure, index, &replayer_);
      } catch (...) {
        threw = true;
      }
    }
    replayer_.throwIfFailed();
    if (threw != throws) refuseDeparture(threw ? "it threw an exception" : "it threw no exception");
  }

  void advanceTo(std::size_t target) {
    std::size_t at = loop_.newest().step;
    replayer_.heap.beginForward(nullptr);
    borrowFromNewest();
    census_.restore(loop_.newest().image, loop_.contentsOf(loop_.newest(), spilled_));
    while (at < target) {
      const std::size_t taken = loop_.snapshots.size() - 1;
      const std::size_t slots = loop_.capacity() - std::min(taken, loop_.capacity());
      for (const std::size_t stop = at + binomialAdvance(target + 1 - at, slots); at < stop; ++at) {
        replay(step_.advance, at, false);
        replayer_.collected.collectEarly();
      }
      if (at == target) break;
      std::unique_ptr<Snapshot> snapshot = loop_.capture(census_, at);
      snapshot->isFromReplay = true;
      loop_.keep(std::move(snapshot));
      borrowFromNewest();
    }
  }

  void tape(std::size_t index, bool throws) {
    replayer_.budget = loop_.owner.budget;
    replayer_.heap.beginForward(&replayer_.markers);
    replay(step_.forward, index, throws);
    // The sweep may lack any of these: a collector saw them die earlier in another pass.
    for (const Serial serial : census_.alive()) {
      replayer_.markers.push(
          {serial, replayer_.heap.chunk(serial).size, replayer_.heap.nextSerial()});
    }
    replayer_.throwIfFailed();
    std::size_t& peak = task_.root().driven.peak_tape_bytes;
    std::size_t bytes = 0;
    for (const Task* each = &replayer_; each != &task_.root(); each = each->parent()) {
      bytes += each->tapeBytes();
    }
    peak = std::max(peak, bytes);
  }

  void sweep(Serial firstSerial) {
    const Tape own = task_.exchangeTape(replayer_.tape());
    const absl::Cleanup giveBack = [&] { task_.exchangeTape(own); };
    step_.reverse(&task_);
    task_.heap.undoTo(~std::size_t{0}, firstSerial);
  }

  void discard() noexcept {
    census_.discard();
    replayer_.clearTape();
  }

  Task& task_;
  Loop& loop_;
  StepTwins step_;
  Task& replayer_;
  Census census_;
  std::size_t logPosition_;
  DeferredFinalizers finalizers_;
  PresentState present_;
  std::array<Image, 2> images_;
  Image found_;
  std::vector<std::byte> spilled_;
};

// The frames above this one are not to be trusted until the present state is back, not even by the
// search for an exception's handler.
[[gnu::noinline]] void replayBelowGap(Task& task, Loop& loop, const StepTwins& step) {
  std::exception_ptr failure;
  Replays replays(task, loop, step);
  try {
    replays.begin();
    replays.run();
  } catch (...) {
    failure = std::current_exception();
  }
  replays.end();
  loop.dropAllButStart();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

// The steps use the stack slots of callers that have since returned, and whose place the reverse
// sweep's frames have taken. So they are replayed from below all of those.
[[gnu::noinline]] void reverseByReplays(Task& task, Loop& loop, const StepTwins& step) {
  const std::uintptr_t here = addressOf(__builtin_frame_address(0));
  if (!threadStack().contains(loop.frame) || !threadStack().contains(here)) {
    throw Error(
        "a run with checkpoints can be swept only on the thread that recorded it, whose stack its "
        "steps use: call backward() there");
  }
  loop.footprint.requireWhole();
  void* gap = alloca(here - std::min(here, loop.frame) + 1);
  replayBelowGap(task, loop, step);
  asm volatile("" : : "r"(gap) : "memory");
}

}  // namespace revenant::detail
