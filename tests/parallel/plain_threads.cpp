// Revenant's threads, made of what ThreadSanitizer can follow.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "revenant/detail/threads.hpp"

namespace revenant::detail {

namespace {

std::size_t count() {
  return std::min<std::size_t>(
      tbb::this_task_arena::max_concurrency(),
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

void run(std::size_t jobs, Threads::Job job, void* context) {
  static thread_local bool isWorking = false;
  if (isWorking) return runInOrder(jobs, [&](std::size_t index) { job(context, index, 0); });
  std::vector<std::exception_ptr> thrown(jobs);
  {
    const std::size_t threadCount = count();
    std::vector<std::jthread> threads;
    threads.reserve(threadCount);
    for (std::size_t thread = 0; thread < threadCount; ++thread) {
      threads.emplace_back([&, thread] {
        isWorking = true;
        for (std::size_t index = thread; index < jobs; index += threadCount) {
          try {
            job(context, index, thread);
          } catch (...) {
            thrown[index] = std::current_exception();
          }
        }
      });
    }
  }
  for (const std::exception_ptr& each : thrown) {
    if (each) std::rethrow_exception(each);
  }
}

}  // namespace

const Threads revenant_threads{count, [] { return count() == 1; }, run};

}  // namespace revenant::detail
