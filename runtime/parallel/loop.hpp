// A parallel loop whose blocks run on worker tasks, one for each thread.
//
// A block names shared chunks by their own serials, and numbers its births from where the loop
// began, so nothing that it records depends on scheduling. What it leaves alive is born again in
// the owner when the loop ends; the shared blocks that it frees die there too, block by block.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "parallel/shared_pages.hpp"
#include "revenant/detail/threads.hpp"
#include "system/rounding.hpp"
#include "system/traps.hpp"
#include "task/task.hpp"

namespace revenant::detail {

struct Survivor {
  Chunk chunk;     // As its block knew it.
  Serial adopted;  // As the owner does.
};

struct BlockRecord {
  std::size_t thread = 0;
  std::size_t valueBytes = 0;
  MarkerStack::Stretch markers{};
  Serial endSerial = 0;
  std::vector<SharedPage> pages;
  std::vector<Survivor> survivors;
};

struct ParallelLoop : DriverRecord {
  const Threads* threads = nullptr;
  std::size_t threadCount = 0;
  Serial firstSerial = 0;
  std::vector<BlockRecord> blocks;
  // The owner's history at the moment when survivors and shared chunks were all alive.
  Serial endSerial = 0;
  std::size_t markerBytes = 0;
};

// Servant 0 replays checkpoints.
inline Task& workerOf(Task& task, std::size_t thread) { return task.servant(1 + thread); }

// Runs `job(index, thread)` for each index.
template <class Job>
void runJobs(const Threads& threads, std::size_t jobs, Job job) {
  std::pair shared{job, Rounding::current()};
  threads.run(
      jobs,
      [](void* context, std::size_t index, std::size_t thread) {
        auto& [each, mode] = *static_cast<decltype(shared)*>(context);
        const SuspendedTraps traps;
        const Rounding asCaller(mode);
        each(index, thread);
      },
      &shared);
}

// With forward or tangent twins. Returns what the first block to throw threw.
std::exception_ptr runBlocks(Task& task, ParallelLoop& loop, const StepTwins& step, void* closure);
void reverseBlocks(Task& task, const ParallelLoop& loop, const StepTwins& step);

}  // namespace revenant::detail
