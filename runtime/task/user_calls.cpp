// The calls that revenant.hpp makes, and the task that each thread keeps warm between runs.
#include <atomic>
#include <memory>
#include <new>

#include "revenant/revenant.hpp"
#include "system/traps.hpp"
#include "task/allocator_hooks.hpp"
#include "task/errors.hpp"
#include "task/task.hpp"

namespace revenant {

namespace detail {

namespace {

std::atomic<std::size_t> tapeLimit{0};

// Plain data, so that a run with static storage can still be released after the thread's
// destructors have run.
struct ThreadState {
  Task* spare;
  bool ended;
  Statistics last;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState thread{};

struct ThreadEnd {
  ThreadEnd() = default;
  ThreadEnd(const ThreadEnd&) = delete;
  ThreadEnd& operator=(const ThreadEnd&) = delete;
  ~ThreadEnd() {
    release_memory();
    thread.ended = true;
  }
};

Task* acquireTask() {
  if (thread.spare != nullptr) return std::exchange(thread.spare, nullptr);
  try {
    return new Task;
  } catch (const std::bad_alloc&) {
    throw Shortage("out of memory before the run could start");
  }
}

void refuseNesting() {
  if (runningTask == nullptr) return;
  throw Error(
      "cannot differentiate inside a differentiated function: nested differentiation is "
      "not supported, so take the inner derivative outside");
}

// A sweep that other ranks share ends in the same way on all of them.
template <class Sweep>
void together(Task& task, Mode mode, Sweep sweep) {
  const SuspendedTraps traps;
  try {
    sweep();
    if (task.partners) task.partners->agree(mode);
  } catch (...) {
    if (task.partners) task.partners->giveUp(std::current_exception());
    throw;
  }
}

// True if that took more sweeps. Ranks have told each other what they met, so all make the same.
bool judgeSweep(Task& task, Mode mode) {
  const auto inStep = [&](absl::FunctionRef<void()> sweep) { together(task, mode, sweep); };
  const auto probeIfNeeded = [&] {
    if (task.needsProbe()) task.runProbe(inStep);
  };
  const bool tilts = task.needsTilt();
  const bool sweepsMore =
      tilts || task.needsProbe() || task.needsStepsJudged() || task.needsShaking();
  // A shortcut names the cause better, as where a repeated eigenvalue is a root of zero too. Ranks
  // would have to probe twice.
  if (!tilts || !task.partners) probeIfNeeded();
  if (tilts) {
    inStep([&] { task.sweepTilted(); });
    probeIfNeeded();
  }
  if (task.needsStepsJudged()) task.judgeSteps(inStep);
  if (task.needsShaking()) task.judgeCancellations(inStep);
  return sweepsMore;
}

}  // namespace

TaskState* runForward(const Twins& twins, void* callable, Mode mode, const Inputs& inputs) {
  refuseNesting();
  TaskHandle handle(acquireTask());
  Task& task = Task::of(handle.get());
  together(task, mode, [&] {
    task.forward(twins, callable, mode, inputs, tapeLimit.load(std::memory_order_relaxed));
  });
  thread.last = task.statistics();
  return handle.release();
}

Outputs outputsOf(const TaskState& task) noexcept {
  return static_cast<const Task&>(task).outputs();
}

void sweepFromOutput(TaskState& task, std::size_t output, void* inputAdjoints) {
  together(Task::of(&task), Mode::Gradient,
           [&] { Task::of(&task).sweepFromOutput(output, inputAdjoints); });
  judgeSweep(Task::of(&task), Mode::Gradient);
  thread.last = Task::of(&task).statistics();
}

void sweepFromSeeds(TaskState& task) {
  refuseNesting();
  const auto sweep = [&] {
    together(Task::of(&task), Mode::Record, [&] { Task::of(&task).sweepFromSeeds(); });
  };
  sweep();
  // Its results stay in the planes, where other sweeps overwrite them.
  if (judgeSweep(Task::of(&task), Mode::Record)) sweep();
  thread.last = Task::of(&task).statistics();
}

void addSeed(TaskState& task, const void* number, Plane plane, double seed) {
  Task::of(&task).addSeed(number, plane, seed);
}

void clearSeeds(TaskState& task) noexcept { Task::of(&task).clearSeeds(); }

double adjointAt(TaskState& task, const void* number, Plane plane) {
  return Task::of(&task).adjointAt(number, plane);
}

void releaseTask(TaskState* task) noexcept {
  std::unique_ptr<Task> owned(&Task::of(task));
  // One that used up the memory gives it back, or the next run would find none.
  if (thread.spare != nullptr || thread.ended ||
      owned->budget.shortage == TapeBudget::Shortage::Memory)
    return;
  static thread_local const ThreadEnd threadEnd;
  owned->reset();
  thread.spare = owned.release();
}

}  // namespace detail

Statistics statistics() { return detail::thread.last; }

void set_tape_limit(std::size_t bytes) { detail::tapeLimit = bytes; }

void release_memory() { delete std::exchange(detail::thread.spare, nullptr); }

}  // namespace revenant
