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
  std::vector<char> needsTilt(count);
  runJobs(*threads, count, [&](std::size_t row, std::size_t thread) {
    Task& worker = workerOf(task, thread);
    worker.sweepForParent(row, rows[row]);
    if (worker.needsProbe()) needsProbe = true;
    needsTilt[row] = static_cast<char>(worker.needsTilt());
  });
  // The task itself must meet what they met, and then judges it.
  for (std::size_t k = 0; k < count; ++k) {
    if (needsTilt[k] != 0 || (k == 0 && needsProbe) || task.needsStepsJudged() ||
        task.needsShaking())
      sweepFromOutput(task, k, rows[k]);
  }
}

}  // namespace revenant::detail
