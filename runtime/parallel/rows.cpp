// The rows of a Jacobian on several threads: sweeps only read the tape, so they can share it.
#include "parallel/loop.hpp"

namespace revenant::detail {

void sweepOnThreads(TaskState& state, const Threads* threads, void* const* rows) {
  Task& task = Task::of(&state);
  const std::size_t count = task.outputs().count;
  if (threads == nullptr || task.sweepsInOrder) {
    for (std::size_t k = 0; k < count; ++k) sweepFromOutput(task, k, rows[k]);
    return;
  }
  for (std::size_t k = 0; k < threads->count(); ++k) workerOf(task, k).serve(task);
  std::atomic<bool> needsProbe = false;
  runJobs(*threads, count, [&](std::size_t row, std::size_t thread) {
    workerOf(task, thread).sweepForParent(row, rows[row]);
    if (workerOf(task, thread).needsProbe()) needsProbe = true;
  });
  // The task itself must meet those shortcuts, and then probes them.
  if (needsProbe) sweepFromOutput(task, 0, rows[0]);
}

}  // namespace revenant::detail
