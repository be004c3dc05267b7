// The calls that a program's wrappers of the collector make, and the finalizer hook.
//
// That hook acts only where it is sure. A finalizer that runs on another thread, or that the
// program has replaced with its own, leaves the death to the pass over the marks.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <string_view>

#include "collector/roots.hpp"
#include "revenant/detail/collector_abi.hpp"
#include "revenant/detail/stray_abi.hpp"
#include "task/allocator_hooks.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

constinit std::atomic<Collector::Finalizer> finalizerInUse = nullptr;
constinit std::atomic<bool> mayResurrect = false;

// Survivors keep this finalizer after their run. They are no later run's chunks, so it is harmless.
void finalize(void* object, void* offset) {
  Task* task = watchingTask();
  if (task == nullptr || mayResurrect.load(std::memory_order_relaxed)) return;
  task->attempt([&] { task->heap.death(addressOf(object) + addressOf(offset)); });
}

bool finalizersAreChosen() {
  const char* setting = std::getenv("REVENANT_COLLECTOR_HOOK");
  const std::string_view hook = setting != nullptr ? setting : "";
  if (hook.empty() || hook == "marks") return false;
  if (hook == "finalizer") return true;
  throw Error("REVENANT_COLLECTOR_HOOK is '" + std::string(hook) +
              "', which names no hook: set it to 'marks' or 'finalizer', or unset it");
}

void beginCollecting(Task& task, const Collector& collector) {
  CollectedChunks& chunks = task.collected;
  chunks.usesFinalizers = false;
  chunks.listen(collector);
  chunks.usesFinalizers = finalizersAreChosen() && task.pass != Task::Pass::Replay;
  if (chunks.usesFinalizers) finalizerInUse = finalize;
}

[[gnu::noinline]] void* unusualBirth(Task& task, const Collector& collector, void* block,
                                     std::size_t bytes) noexcept {
  CollectedChunks& chunks = task.collected;
  task.attempt([&] {
    if (!chunks.isListening()) beginCollecting(task, collector);
    chunks.birth(block, bytes);
  });
  if (chunks.usesFinalizers) collector.setFinalizer(block, finalize);
  return block;
}

// The table lies in the program's module, which must then outlast any dlclose.
[[gnu::noinline]] void adopt(const Collector* collector) {
  const UnwatchedIfRunning unwatched;
  if (Dl_info module{}; dladdr(collector, &module) != 0) {
    dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  programCollector = collector;
}

}  // namespace

void* revenant_collected_birth(const Collector* collector, void* block,
                               std::size_t bytes) noexcept {
  if (programCollector.load(std::memory_order_relaxed) == nullptr) adopt(collector);
  Task* task = watchingTask();
  if (task == nullptr && revenant_strays_are_heard && runningTask == nullptr) [[unlikely]] {
    Strays::report(addressOf(block), {.bytes = bytes, .isNew = true});
  }
  if (task == nullptr || block == nullptr || task->ignoresBirths) return block;
  if (task->collected.tryBirth(block, bytes)) return block;
  return unusualBirth(*task, *collector, block, bytes);
}

bool revenant_collected_free(const Collector* collector, void* block,
                             Deallocator freeRooted) noexcept {
  Task* task = watchingTask();
  if (task == nullptr) return true;
  return task->attempt([&] {
    return task->dies(block, [&] {
      void** root = collector->addRoots(1);
      if (root == nullptr) throw std::bad_alloc();
      *root = block;
      return HeldBlock{static_cast<void*>(root), freeRooted, 0, 0};
    });
  });
}

std::size_t revenant_collected_size(const void* block, std::size_t otherwise) noexcept {
  Task* task = watchingTask();
  const std::optional<Chunk> chunk =
      task != nullptr ? task->heap.chunkAt(addressOf(block)) : std::nullopt;
  return chunk && chunk->address == addressOf(block) ? chunk->size : otherwise;
}

bool revenant_collector_is_watched() noexcept {
  return watchingTask() != nullptr || finalizerInUse != nullptr;
}

Collector::Finalizer revenant_finalizer_in_use() noexcept { return finalizerInUse; }

bool revenant_collector_finalizes(Collector::Finalizer* oldFinalizer, void** oldData) noexcept {
  programHasFinalizers.store(true, std::memory_order_relaxed);
  if (runningTask == nullptr || runningTask->pass != Task::Pass::Replay) return true;
  if (oldFinalizer != nullptr) *oldFinalizer = nullptr;
  if (oldData != nullptr) *oldData = nullptr;
  return false;
}

void revenant_expect_resurrection() noexcept { mayResurrect = true; }

}  // namespace revenant::detail
