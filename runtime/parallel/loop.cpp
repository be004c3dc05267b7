// The driver of parallel loops. Where blocks cannot have tasks of their own, they run in order on
// the caller's.
#include "parallel/loop.hpp"

#include <absl/cleanup/cleanup.h>

namespace revenant::detail {

namespace {

// What a forward loop leaves on the tape.
struct Record {
  const ParallelLoop* loop;
  std::size_t blocksInOrder;
};

}  // namespace

void forwardParallel(TaskState* state, void* arguments, const StepTwins* step, void* closure) {
  Task& task = Task::of(state);
  const auto [blocks, threads] = *static_cast<ParallelArguments*>(arguments);
  const bool isTangent = task.mode() == Mode::Tangent;
  Record record{nullptr, blocks};
  const absl::Cleanup pushRecord = [&] {
    if (!isTangent) task.push(record);
  };
  // A replay must give out the serials that the first pass did, and a block has a thread already.
  // A tangent in order is right even if the blocks depend on each other.
  if (!step->allowsThreads || threads == nullptr || blocks < 2 || &task != &task.root() ||
      task.hasFailed() || (isTangent && threads->isAlone())) {
    return runInOrder(blocks, [&](std::size_t block) { step->forward(closure, block, state); });
  }
  const std::exception_ptr thrown = task.attempt([&] {
    ParallelLoop untaped;
    ParallelLoop& loop = isTangent ? untaped : task.keep<ParallelLoop>();
    loop.threads = threads;
    loop.blocks.resize(blocks);
    if (!isTangent) record = {&loop, 0};
    return runBlocks(task, loop, *step, closure);
  });
  if (thrown) std::rethrow_exception(thrown);
}

void reverseParallel(TaskState* state, const StepTwins* step) {
  const Record record = Task::of(state).pop<Record>();
  for (std::size_t k = 0; k < record.blocksInOrder; ++k) step->reverse(state);
  if (record.loop != nullptr) reverseBlocks(Task::of(state), *record.loop, *step);
}

void advanceParallel(TaskState* task, void* arguments, const StepTwins* step, void* closure) {
  runInOrder(static_cast<ParallelArguments*>(arguments)->blocks,
             [&](std::size_t block) { step->advance(closure, block, task); });
}

}  // namespace revenant::detail
