// The forward or tangent sweep through a parallel loop.
#include <absl/cleanup/cleanup.h>

#include <mutex>

#include "parallel/every_touch.hpp"
#include "parallel/loop.hpp"

namespace revenant::detail {

namespace {

// What a block hands to the owner, and the reverse sweep does not need.
struct Outcome {
  HeldBlocks freed;
  std::exception_ptr thrown;
  // In tangent mode, for each survivor.
  std::vector<std::array<Planes::Entries, kPlaneCount>> tangents;
};

// Blocks reach shared tangents through their cells, and these have none.
void refuseMisalignedTangents(const Task& task) {
  if (!task.planes.hasMisaligned()) return;
  throw Error(
      "a parallel loop has no tangent while a number that depends on the inputs lies at a "
      "misaligned address or is a long double: align it, use a plain loop, or take the gradient");
}

class ForwardBlocks {
 public:
  ForwardBlocks(Task& task, ParallelLoop& loop, const StepTwins& step, void* closure)
      : task_(task),
        loop_(loop),
        step_(step),
        closure_(closure),
        outcomes_(loop.blocks.size()),
        exactTouches_(loop.blocks.size()) {}

  std::exception_ptr run() {
    loop_.firstSerial = task_.heap.nextSerial();
    loop_.threadCount = loop_.threads->count();
    workerOf(task_, loop_.threadCount - 1);
    if (loop_.threads->isAlone()) {
      everyTouch_ = &task_.attachments.get<EveryTouch>();
      everyTouch_->beginLoop();
    }
    const std::size_t room = task_.budget.remaining;
    for (std::size_t k = 0; k < loop_.threadCount; ++k) join(workerOf(task_, k));
    {
      const absl::Cleanup leaveAll = [&] {
        for (std::size_t k = 0; k < loop_.threadCount; ++k) leave(workerOf(task_, k), room);
      };
      runJobs(*loop_.threads, loop_.blocks.size(),
              [&](std::size_t block, std::size_t thread) { runBlock(block, thread); });
    }
    adoptSurvivors();
    loop_.endSerial = task_.heap.nextSerial();
    loop_.markerBytes = task_.markers.bytes();
    std::exception_ptr thrown;
    for (Outcome& outcome : outcomes_) {
      outcome.freed.freeIf(
          [&](const HeldBlock& held) { return task_.dies(held.block, [&] { return held; }); });
      if (!thrown) thrown = outcome.thrown;
    }
    // Only now, since the blocks must run for the program to go on.
    task_.attempt([&] {
      refuseMisalignedTangents(task_);
      if (everyTouch_ != nullptr ? everyTouch_->hasFoundDependence()
                                 : anyDependOnEachOther(exactTouches_))
        task_.refuse(*step_.dependence);
    });
    return thrown;
  }

 private:
  [[nodiscard]] bool isTangent() const { return task_.mode() == Mode::Tangent; }

  void join(Task& worker) {
    worker.serve(task_);
    worker.heap.beginForward(isTangent() ? nullptr : &worker.markers);
    worker.heap.share(task_.heap, mutex_);
    worker.ownSerials = worker.holds.sharedBelow = loop_.firstSerial;
    worker.applyHolds();
    worker.reportsTouches = !isTangent();
    auto& pages = worker.attachments.get<SharedPages>();
    pages.begin(worker);
    worker.witness = &pages;
    worker.touchCheck = everyTouch_;
  }

  void leave(Task& worker, std::size_t room) noexcept {
    worker.touchCheck = nullptr;
    task_.attempt([&] { worker.heap.endSharing(); });
    task_.attempt([&] { worker.throwIfFailed(); });
    const std::size_t used = room - worker.budget.remaining;
    if (used > task_.budget.remaining && !task_.hasFailed()) {
      task_.budget.shortage = TapeBudget::Shortage::Limit;
    }
    task_.budget.remaining -= std::min(used, task_.budget.remaining);
  }

  void runBlock(std::size_t index, std::size_t thread) {
    Task& worker = workerOf(task_, thread);
    BlockRecord& block = loop_.blocks[index];
    Outcome& outcome = outcomes_[index];
    const std::size_t firstMarker = worker.markers.bytes();
    const std::size_t firstExposure = worker.exposures.size();
    worker.holds.shared = &outcome.freed;
    worker.heap.resumeAt(loop_.firstSerial);
    {
      const Running running(worker);
      try {
        step_.forward(closure_, index, &worker);
      } catch (...) {
        outcome.thrown = std::current_exception();
      }
    }
    worker.attempt([&] {
      block.thread = thread;
      block.endSerial = worker.heap.nextSerial();
      releaseSurvivors(worker, block, outcome);
      refuseMisalignedTangents(worker);
      if (isTangent()) return;
      block.valueBytes = worker.valueStack.size();
      block.markers = worker.markers.since(firstMarker);
      auto& pages = static_cast<SharedPages&>(*worker.witness);
      for (const auto& ranges : std::span(worker.exposures).subspan(firstExposure)) {
        for (const Range& range : ranges) {
          if (range.first < startOf(loop_.firstSerial)) pages.add(range, true);
        }
      }
      block.pages = pages.take();
      exactTouches_[index] = pages.takeExact();
      if (everyTouch_ != nullptr) everyTouch_->endBlock(block.survivors);
    });
  }

  void releaseSurvivors(Task& worker, BlockRecord& block, Outcome& outcome) {
    worker.heap.forEachAlive(loop_.firstSerial, [&](Serial serial) {
      const Chunk chunk = worker.heap.chunk(serial);
      block.survivors.push_back({chunk, 0});
      if (isTangent()) {
        const Range whole{startOf(serial), chunk.size};
        outcome.tangents.push_back({worker.planes.nonzero(whole, Plane::Doubles),
                                    worker.planes.nonzero(whole, Plane::Floats)});
      } else {
        worker.markers.push({serial, chunk.size, block.endSerial});
      }
      worker.heap.forget(serial);
    });
  }

  void adoptSurvivors() {
    for (std::size_t index = 0; index < loop_.blocks.size(); ++index) {
      auto tangents = outcomes_[index].tangents.begin();
      for (Survivor& survivor : loop_.blocks[index].survivors) {
        survivor.adopted = task_.heap.nextSerial();
        task_.heap.birth(survivor.chunk.address, survivor.chunk.size);
        --task_.driven.births;  // It was counted in its block.
        if (tangents == outcomes_[index].tangents.end()) continue;
        forEachPlane(step_.planes, [&](Plane plane) {
          for (const auto& [offset, tangent] : (*tangents)[static_cast<unsigned>(plane)]) {
            task_.planes.add(startOf(survivor.adopted) + offset, plane, tangent);
          }
        });
        ++tangents;
      }
    }
  }

  Task& task_;
  ParallelLoop& loop_;
  const StepTwins& step_;
  void* closure_;
  std::vector<Outcome> outcomes_;
  std::vector<ExactTouches> exactTouches_;
  EveryTouch* everyTouch_ = nullptr;
  std::mutex mutex_;
};

}  // namespace

std::exception_ptr runBlocks(Task& task, ParallelLoop& loop, const StepTwins& step, void* closure) {
  return ForwardBlocks(task, loop, step, closure).run();
}

}  // namespace revenant::detail
