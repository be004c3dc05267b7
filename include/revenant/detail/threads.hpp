// How the loops of parallel.hpp reach oneTBB and the runtime. Not for users.
#pragma once

#include <cstddef>
#include <exception>

#include "revenant/detail/drivers.hpp"

namespace revenant::detail {

struct Threads {
  using Job = void (*)(void* context, std::size_t index, std::size_t thread);

  std::size_t (*count)();
  // Whether the caller's thread will run every job.
  bool (*isAlone)();
  // No two jobs that run at once get the same `thread`, which is below `count()`.
  void (*run)(std::size_t jobs, Job job, void* context);
};

// In a library of its own, which only a program that names this links. Absent without Revenant.
extern "C" [[gnu::visibility("default"), gnu::weak]] const Threads revenant_threads;

// Like Threads::run, it runs every job whatever the others throw, then throws what the first did.
template <class Job>
void runInOrder(std::size_t jobs, Job job) {
  std::exception_ptr first;
  for (std::size_t k = 0; k < jobs; ++k) {
    try {
      job(k);
    } catch (...) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

struct ParallelArguments {
  std::size_t blocks;
  const Threads* threads;
};

inline void plainParallel(void* arguments, Step step, void* closure) {
  const auto [blocks, threads] = *static_cast<ParallelArguments*>(arguments);
  auto block = [&](std::size_t index) { return step(closure, index); };
  if (threads == nullptr) return runInOrder(blocks, block);
  threads->run(
      blocks,
      [](void* context, std::size_t index, std::size_t) {
        stepOf<decltype(block)>(context, index);
      },
      &block);
}

REVENANT_RUNTIME_API void forwardParallel(TaskState*, void*, const StepTwins*, void*);
REVENANT_RUNTIME_API void reverseParallel(TaskState*, const StepTwins*);
REVENANT_RUNTIME_API void advanceParallel(TaskState*, void*, const StepTwins*, void*);
// The transformer knows this one by its name.
inline constexpr Driver kParallel{plainParallel, forwardParallel, reverseParallel, forwardParallel,
                                  advanceParallel};

// A reduction may give the norm that ends an iteration. The transformer then makes these two carry
// a sample of its terms' slopes out of each block. Both name the reduction by the same address.
extern "C" {
[[gnu::const]] inline double revenant_sample_of(const char* /*reduction*/,
                                                double /*part*/) noexcept {
  return 0;
}
[[gnu::const]] inline double revenant_with_sample(const char* /*reduction*/, double part,
                                                  double /*sample*/) noexcept {
  return part;
}
}

// Sweeps from each output k into `rows[k]`.
REVENANT_RUNTIME_API void sweepOnThreads(TaskState& state, const Threads* threads,
                                         void* const* rows);

}  // namespace revenant::detail
