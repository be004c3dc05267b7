#include "task/library_threads.hpp"

#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

#include "system/loaded_modules.hpp"
#include "task/allocator_hooks.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

struct Entry {
  LibraryThread thread;
  void* start;
  Entry* next;
};

constinit std::mutex mutex;
constinit std::atomic<Entry*> newest = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool nextIsCompiled = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local const Entry* own = nullptr;

// Null if there is no memory.
Entry* enter(void* start, void* argument) {
  const UnwatchedIfRunning unwatched;
  auto* entry = static_cast<Entry*>(std::malloc(sizeof(Entry)));
  if (entry == nullptr) return nullptr;
  // A std::thread starts in libstdc++, with an object whose table of functions is its maker's.
  const void* code = revenant_is_standard_library(start) ? *static_cast<void**>(argument) : start;
  const std::scoped_lock lock(mutex);
  *entry = {{addressOf(code), addressOf(argument)}, start, newest};
  return newest = entry;
}

void leave(Entry* entry) {
  const std::scoped_lock lock(mutex);
  if (newest == entry) newest = entry->next;
  for (Entry* each = newest; each != nullptr; each = each->next) {
    if (each->next == entry) each->next = entry->next;
  }
  std::free(entry);
}

template <class Result>
Result run(void* opaque) {
  auto* entry = static_cast<Entry*>(opaque);
  own = entry;
  const absl::Cleanup ends = [&] { leave(entry); };
  return reinterpret_cast<Result (*)(void*)>(entry->start)(
      reinterpret_cast<void*>(entry->thread.argument));
}

// Both kinds of `create` return 0 if they succeed.
template <class Result, class Create>
int startThread(Result (*start)(void*), void* argument, int noMemory, Create create) {
  if (std::exchange(nextIsCompiled, false) || !seesThreadsStart()) return create(start, argument);
  Entry* entry = enter(reinterpret_cast<void*>(start), argument);
  if (entry == nullptr) return noMemory;
  const int error = create(run<Result>, entry);
  if (error != 0) leave(entry);
  return error;
}

}  // namespace

bool seesThreadsStart() {
  static const bool kSees = comesFirst("pthread_create");
  return kSees;
}

bool anyLibraryThreadRuns() { return newest.load(std::memory_order_relaxed) != nullptr; }

std::vector<LibraryThread> listLibraryThreads() {
  if (!anyLibraryThreadRuns()) return {};
  MallocVector<LibraryThread> threads;
  {
    const std::scoped_lock lock(mutex);
    for (const Entry* each = newest; each != nullptr; each = each->next) {
      if (each != own) threads.push_back(each->thread);
    }
  }
  return {threads.begin(), threads.end()};
}

void revenant_starts_compiled_thread() noexcept { nextIsCompiled = true; }

void revenant_thread_calls_library(void* start, void* argument) noexcept {
  static thread_local const std::unique_ptr<Entry, decltype(&leave)> kEntry(enter(start, argument),
                                                                            leave);
  own = kEntry.get();
}

}  // namespace revenant::detail

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {
#pragma GCC visibility push(default)

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  static const auto kReal =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return revenant::detail::startThread(start, argument, EAGAIN, [&](auto first, void* given) {
    return kReal(thread, attributes, first, given);
  });
}

int thrd_create(thrd_t* thread, thrd_start_t start, void* argument) {
  static const auto kReal =
      reinterpret_cast<decltype(&thrd_create)>(dlsym(RTLD_NEXT, "thrd_create"));
  return revenant::detail::startThread(start, argument, thrd_nomem, [&](auto first, void* given) {
    return kReal(thread, first, given);
  });
}

#pragma GCC visibility pop
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
