// All that Revenant asks of oneTBB. Jobs run in the caller's arena, under its limits.
#include "revenant/detail/threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <mutex>

namespace revenant::detail {

namespace {

std::size_t count() { return tbb::this_task_arena::max_concurrency(); }

bool isAlone() {
  return count() == 1 ||
         tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism) == 1;
}

void run(std::size_t jobs, Threads::Job job, void* context) {
  std::mutex mutex;
  std::size_t firstFailed = jobs;
  std::exception_ptr failure;
  const auto runOne = [&](std::size_t index) {
    try {
      // Or a thread that waits inside this job could start another under the same number.
      tbb::this_task_arena::isolate(
          [&] { job(context, index, tbb::this_task_arena::current_thread_index()); });
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (index < firstFailed) failure = std::current_exception();
      firstFailed = std::min(firstFailed, index);
    }
  };
  // Nor may this one, while it waits, start some other work of the program's.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, jobs, runOne); });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

const Threads revenant_threads{count, isAlone, run};

}  // namespace revenant::detail
