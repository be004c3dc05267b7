#include "task/allocator_hooks.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <span>

#include "task/guard.hpp"
#include "task/task.hpp"

namespace revenant::detail {

constinit thread_local Task* runningTask = nullptr;

namespace {

constexpr bool kNoTaskWatches = false;
// The running task's flag, so that a hook has one test to make whether or not there is a run.
[[gnu::tls_model("initial-exec")]] constinit thread_local const bool* watches = &kNoTaskWatches;

void resolveAll() noexcept;

// The definition that ours hides. It is found on first use, which may precede any constructor.
template <const char* name, class Signature>
class Real;

template <const char* name, class Result, class... Arguments>
class Real<name, Result(Arguments...)> {
 public:
  using Pointer = Result (*)(Arguments...) noexcept;

  static Result call(Arguments... arguments) noexcept {
    return function.load(std::memory_order_relaxed)(arguments...);
  }
  static Pointer next() noexcept { return reinterpret_cast<Pointer>(dlsym(RTLD_NEXT, name)); }
  static void find() noexcept { function = next(); }
  static void replace(Pointer other) noexcept { function = other; }

 private:
  static Result resolve(Arguments... arguments) noexcept {
    resolveAll();
    return call(arguments...);
  }

  static inline constinit std::atomic<Pointer> function = resolve;
};

// NOLINTBEGIN(modernize-avoid-c-arrays): template arguments that are strings must be arrays.
constexpr char kMalloc[] = "malloc";
constexpr char kCalloc[] = "calloc";
constexpr char kRealloc[] = "realloc";
constexpr char kAlignedAlloc[] = "aligned_alloc";
constexpr char kMemalign[] = "memalign";
constexpr char kPosixMemalign[] = "posix_memalign";
constexpr char kFree[] = "free";
// NOLINTEND(modernize-avoid-c-arrays)

using RealFree = Real<kFree, void(void*)>;

// All at the first use of any: dlerror calls realloc, and a dlsym then would free its message.
void resolveAll() noexcept {
  RealFree::find();
  Real<kMalloc, void*(std::size_t)>::find();
  Real<kCalloc, void*(std::size_t, std::size_t)>::find();
  Real<kRealloc, void*(void*, std::size_t)>::find();
  Real<kAlignedAlloc, void*(std::size_t, std::size_t)>::find();
  Real<kMemalign, void*(std::size_t, std::size_t)>::find();
  Real<kPosixMemalign, int(void**, std::size_t, std::size_t)>::find();
}

[[gnu::noinline]] void guardedFree(void* block) noexcept {
  if (!Guard::anyExists() || !Guard::holds(block)) RealFree::call(block);
}

constinit std::atomic<bool> clearsBlocks = false;

// The first `kept` bytes stay. Pages that nobody has touched cost no memory afterwards either.
void* cleared(void* block, std::size_t kept = 0) noexcept {
  constexpr std::size_t kMostToWrite = std::size_t{1} << 20;
  if (block == nullptr || !clearsBlocks.load(std::memory_order_relaxed)) return block;
  const std::size_t bytes = malloc_usable_size(block);
  if (bytes <= kept) return block;
  const std::span rest = std::span(static_cast<std::byte*>(block), bytes).subspan(kept);
  if (rest.size() <= kMostToWrite) {
    std::ranges::fill(rest, std::byte{});
  } else {
    std::ranges::fill(rest.first(kPageBytes), std::byte{});
    std::ranges::fill(rest.last(kPageBytes), std::byte{});
    dropPages(addressOf(rest.data()), rest.size());
  }
  return block;
}

void* born(void* block, std::size_t bytes) {
  Task* task = watchingTask();
  if (task != nullptr && !task->ignoresBirths) revenant_birth(task, block, bytes);
  return block;
}

// Out of line, so that outside a run a hook is one test and a jump.
[[gnu::noinline]] void* watchedMalloc(std::size_t bytes) noexcept {
  return born(Real<kMalloc, void*(std::size_t)>::call(bytes), bytes);
}

[[gnu::noinline]] void watchedFree(void* block) noexcept {
  Task* task = runningTask;
  block = revenant_death(
      task, block, [](void* held, std::size_t, std::size_t) { guardedFree(held); }, 0, 0);
  guardedFree(block);
  task->watchesAllocator = true;
}

// The old block may have to be held, so it cannot be left to the real realloc.
void* reallocHeld(void* block, std::size_t bytes) noexcept {
  void* moved = bytes != 0 ? malloc(bytes) : nullptr;
  if (moved != nullptr) std::memcpy(moved, block, std::min(bytes, malloc_usable_size(block)));
  if (moved != nullptr || bytes == 0) free(block);
  return moved;
}

}  // namespace

Task* exchangeRunningTask(Task* task) {
  watches = task != nullptr ? &task->watchesAllocator : &kNoTaskWatches;
  return std::exchange(runningTask, task);
}

Task* watchingTask() { return *watches ? runningTask : nullptr; }

void clearNewBlocks() {
  using Malloc = Real<kMalloc, void*(std::size_t)>;
  static constinit Malloc::Pointer plain = nullptr;
  if (!allocatorHooksWork() || clearsBlocks.exchange(true)) return;
  resolveAll();
  plain = Malloc::next();
  // So that other programs' calls pay for no test.
  Malloc::replace([](std::size_t bytes) noexcept {
    // calloc knows which pages are fresh, but has no cache for small blocks.
    return bytes > kPageBytes ? Real<kCalloc, void*(std::size_t, std::size_t)>::call(1, bytes)
                              : cleared(plain(bytes));
  });
}

bool comesFirst(const char* hook) {
  Dl_info first{};
  Dl_info ours{};
  return dladdr(dlsym(RTLD_DEFAULT, hook), &first) != 0 &&
         dladdr(reinterpret_cast<void*>(&comesFirst), &ours) != 0 &&
         first.dli_fbase == ours.dli_fbase;
}

bool allocatorHooksWork() {
  static const bool work = comesFirst(kMalloc);
  return work;
}

}  // namespace revenant::detail

using namespace revenant::detail;

// None is inlined: where another allocator comes first, the runtime's own calls must reach that
// one. NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {
#pragma GCC visibility push(default)

[[gnu::noinline]] void* malloc(std::size_t bytes) noexcept {
  if (*watches) [[unlikely]] {
    return watchedMalloc(bytes);
  }
  return Real<kMalloc, void*(std::size_t)>::call(bytes);
}

[[gnu::noinline]] void free(void* block) noexcept {
  if (*watches) [[unlikely]] {
    return watchedFree(block);
  }
  if (Guard::anyExists()) [[unlikely]] {
    return guardedFree(block);
  }
  RealFree::call(block);
}

[[gnu::noinline]] void* calloc(std::size_t count, std::size_t size) noexcept {
  return born(Real<kCalloc, void*(std::size_t, std::size_t)>::call(count, size), count * size);
}

[[gnu::noinline]] void* realloc(void* block, std::size_t bytes) noexcept {
  Task* task = watchingTask();
  if (block != nullptr &&
      (Guard::anyExists() ||
       (task != nullptr && (task->isCheckpointed || task->holds.shared != nullptr)))) [[unlikely]] {
    return reallocHeld(block, bytes);
  }
  const std::size_t kept = clearsBlocks ? malloc_usable_size(block) : 0;
  void* moved = cleared(Real<kRealloc, void*(void*, std::size_t)>::call(block, bytes), kept);
  if (task != nullptr && (moved != nullptr || bytes == 0)) revenant_slot_death(task, block);
  return born(moved, bytes);
}

[[gnu::noinline]] void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return born(cleared(Real<kAlignedAlloc, void*(std::size_t, std::size_t)>::call(alignment, bytes)),
              bytes);
}

[[gnu::noinline]] void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return born(cleared(Real<kMemalign, void*(std::size_t, std::size_t)>::call(alignment, bytes)),
              bytes);
}

[[gnu::noinline]] int posix_memalign(void** block, std::size_t alignment,
                                     std::size_t bytes) noexcept {
  const int error =
      Real<kPosixMemalign, int(void**, std::size_t, std::size_t)>::call(block, alignment, bytes);
  if (error == 0) born(cleared(*block), bytes);
  return error;
}

#pragma GCC visibility pop
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
