// The forward sweep through a checkpointed loop: no tape, but a footprint, a log and snapshots.
#include <absl/cleanup/cleanup.h>

#include "checkpoint/library_calls.hpp"
#include "checkpoint/loop.hpp"
#include "checkpoint/passive_writes.hpp"
#include "checkpoint/schedule.hpp"

namespace revenant::detail {

namespace {

class FirstPass {
 public:
  FirstPass(Loop& loop, std::size_t plannedSteps)
      : loop_(loop),
        task_(loop.owner),
        census_(task_, loop.footprint, loop.firstSerial()),
        advancing_(task_, loop.footprint, loop.frame),
        plannedSteps_(plannedSteps),
        outerPass_(task_.pass),
        droppedPages_(task_.holds.dropsPages) {
    if (task_.pass == Task::Pass::Only) task_.pass = Task::Pass::First;
    task_.holds.dropsPages = loop.spills();
  }
  FirstPass(const FirstPass&) = delete;
  FirstPass& operator=(const FirstPass&) = delete;

  ~FirstPass() {
    task_.pass = outerPass_;
    task_.holds.dropsPages = droppedPages_;
    task_.holds.resetBelow = loop_.newest().image.nextSerial;
    task_.holds.snapshotBelow = 0;
    task_.applyHolds();
  }

  // Finalizers may free, but no replay would repeat their births.
  void runFinalizers() {
    if (outerPass_ == Task::Pass::Replay) return;
    task_.ignoresBirths = true;
    if (loop_.snapshots.size() > 1) task_.attempt([&] { task_.collected.collectEarly(); });
    finalizers_.run();
    task_.ignoresBirths = false;
  }

  void beginStep() {
    if (loop_.steps != 0) snapshotIfDue();
    if (task_.pass == Task::Pass::First) passiveWrites_.beginStep(loop_.footprint, loop_.steps);
  }

  void finish() {
    loop_.survival = Loop::State::Lost;
    census_.capture(loop_.end, nullptr);
    loop_.markerBytes = task_.markers.bytes();
    findSurvivors();
    loop_.survival = Loop::State::Known;
    expectNoOpenCall();
    if (task_.pass == Task::Pass::First && !task_.hasFailed()) passiveWrites_.expectNoneMissed();
  }

 private:
  void snapshotIfDue() {
    if (plannedSteps_ != 0 && !loop_.countsBytes()) {
      const std::size_t left = plannedSteps_ - loop_.newest().step;
      const std::size_t slots = loop_.capacity() - (loop_.snapshots.size() - 1);
      if (due_ <= loop_.newest().step) due_ = loop_.newest().step + binomialAdvance(left, slots);
      if (loop_.steps == due_) keep(loop_.capture(census_, loop_.steps));
    } else if (loop_.capacity() > 1 || loop_.countsBytes()) {
      std::unique_ptr<Snapshot> snapshot = loop_.capture(census_, loop_.steps);
      std::size_t level = 0;
      while (loop_.snapshots.size() >= loop_.capacity()) {
        const Eviction eviction = chooseEviction(levels_);
        task_.holds.snapshotBelow = 0;
        loop_.drop(eviction.index);
        levels_.erase(levels_.begin() + static_cast<std::ptrdiff_t>(eviction.index));
        level = eviction.level;
      }
      levels_.push_back(level);
      keep(std::move(snapshot));
    }
  }

  void findSurvivors() {
    Serial first = loop_.firstSerial();
    ChunkList::Reader reachable(loop_.end.chunks);
    for (const std::unique_ptr<Snapshot>& snapshot : loop_.snapshots) {
      snapshot->image.chunks.forEach([&](const Chunk& chunk, ChunkTag tag) {
        if (chunk.serial < first || !task_.heap.isAlive(chunk.serial)) return;
        // Only a finalizer could see what replays do to garbage.
        if (reachable.seek(chunk.serial, [](const TaggedChunk& /*passed*/) {}) == nullptr &&
            !programHasFinalizers) {
          return;
        }
        loop_.survivors.push_back(chunk);
        if (tag.origin == Origin::Collected) loop_.survivorRoots.add(chunk.address);
      });
      first = snapshot->image.nextSerial;
    }
  }

  void keep(std::unique_ptr<Snapshot> snapshot) {
    loop_.keep(std::move(snapshot));
    task_.holds.snapshotBelow = loop_.newest().image.nextSerial;
    task_.applyHolds();
  }

  Loop& loop_;
  Task& task_;
  Census census_;
  Advancing advancing_;
  DeferredFinalizers finalizers_;
  PassiveWrites& passiveWrites_ = task_.attachments.get<PassiveWrites>();
  std::size_t plannedSteps_;
  Task::Pass outerPass_;
  bool droppedPages_;
  std::size_t due_ = 0;
  std::vector<std::size_t> levels_{0};
};

}  // namespace

bool runFirstPass(Loop& loop, const StepTwins& step, std::size_t steps, std::size_t plannedSteps) {
  Task& task = loop.owner;
  std::optional<FirstPass> pass;
  task.attempt([&] { pass.emplace(loop, plannedSteps); });
  if (!pass) return true;
  const absl::Cleanup finish = [&] {
    task.attempt([&] { pass->finish(); });
    task.attempt([&] { pass.reset(); });
  };
  bool goesOn = true;
  while (goesOn && loop.steps < steps && !task.hasFailed()) {
    task.attempt([&] { pass->beginStep(); });
    loop.lastThrew = true;
    goesOn = step.advance(loop.closure, loop.steps++, &task);
    loop.lastThrew = false;
    pass->runFinalizers();
    task.attempt([&] { loop.report(false, loop.steps, goesOn ? plannedSteps : loop.steps); });
  }
  return goesOn;
}

}  // namespace revenant::detail
