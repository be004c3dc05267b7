// What happens at a call of code without twins: all that it can reach is poisoned in the reverse
// sweep, and must have no tangent.
#include <absl/cleanup/cleanup.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "exposure/caller_variables.hpp"
#include "exposure/gradient_takers.hpp"
#include "revenant/detail/exposure_abi.hpp"
#include "system/sanitizers.hpp"
#include "system/thread_stack.hpp"
#include "task/allocator_hooks.hpp"
#include "task/collector_imports.hpp"
#include "task/library_threads.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

[[noreturn]] void refuseLongSearch(const Site& site) {
  const std::string_view message = site.message;
  throw Error(std::string(message.substr(0, message.find('\n'))) +
              "\n  note: code that was not compiled with Revenant can reach too much memory to "
              "search it at every call\n  note: declare the function with REVENANT_PASSIVE if no "
              "derivative passes through it, or compile it with Revenant");
}

std::optional<AddressSpan> askOtherAllocators(std::uintptr_t address) {
  const std::optional<AddressSpan> collected = collectedObjectAround(address);
  return collected ? collected : sanitizersBlockAround(address);
}

Search& searchOf(Task& task) {
  if (!task.search) {
    task.search = std::make_unique<Search>(
        task.heap, Search::Surroundings{[&task](AddressSpan block) { return task.isOwn(block); },
                                        askOtherAllocators, listLibraryThreads});
  }
  return *task.search;
}

// A call in a loop mostly reaches what it did the last time.
std::uint64_t keep(Task& task, std::span<const Range> ranges) {
  constexpr std::size_t kRecent = 8;
  if (ranges.empty()) return 0;
  const std::size_t count = task.exposures.size();
  const std::size_t recent = task.mode() != Mode::Tangent ? std::min(kRecent, count) : 0;
  for (std::size_t k = count; k > count - recent; --k) {
    if (std::ranges::equal(task.exposures[k - 1], ranges)) return k;
  }
  task.exposures.emplace_back(ranges.begin(), ranges.end());
  return count + 1;
}

template <class AddRoots>
std::uint64_t searchFrom(Task& task, const Site& site, AddRoots addRoots) noexcept {
  if (task.hasFailed()) return 0;
  const absl::Cleanup restore = [before = errno] { errno = before; };
  return task.attempt([&] {
    Search& search = searchOf(task);
    const std::uintptr_t outermost = task.root().runFrames;
    search.begin(threadStack().contains(outermost) ? outermost : task.runFrames,
                 task.mode() == Mode::Record);
    addRoots(search);
    const Search::Result result = search.finish(GradientTakers::haveRunOnlyOn(task.root().thread));
    if (result.hasSkipped) task.root().lastSkipped.store(&site, std::memory_order_relaxed);
    if (result.isGivenInput) throw Error(site.message);
    if (result.hasPassedLimit) refuseLongSearch(site);
    return keep(task, result.ranges);
  });
}

template <class AddRoots>
std::uint64_t expose(TaskState* task, const Site& site, AddRoots addRoots) noexcept {
  Task::of(task).root().lastSearched.store(&site, std::memory_order_relaxed);
  return searchFrom(Task::of(task), site, addRoots);
}

template <class Action>
void forEachExposed(TaskState* task, std::uint64_t exposure, PlaneSet planes, Action action) {
  if (exposure == 0) return;
  const Unwatched unwatched(*task);
  for (const Range& range : (*Task::of(task).readExposures)[exposure - 1]) {
    forEachPlane(planes, [&](Plane plane) { action(range, plane); });
  }
}

}  // namespace

void revenant_add_globals(const Globals* globals) noexcept {
  const UnwatchedIfRunning unwatched;
  addGlobals(*globals);
  if (globals->searchesLibraries != 0) clearNewBlocks();
}

void revenant_remove_globals(const Globals* globals) noexcept { removeGlobals(*globals); }

void revenant_add_variables(const void* first, const void* end, const RootExtent* variables,
                            std::size_t count) noexcept {
  const UnwatchedIfRunning unwatched;
  addFrame({addressOf(first), addressOf(end)}, {variables, count});
}

void revenant_add_mapping(const void* first, std::size_t bytes) noexcept {
  if (first == MAP_FAILED) return;
  const UnwatchedIfRunning unwatched;
  addMapping({addressOf(first), addressOf(first) + bytes});
}

void revenant_remove_variables(const void* first, const void* end) noexcept {
  removeReported({addressOf(first), addressOf(end)});
}

void revenant_enters_gradient_taker() noexcept {
  GradientTakers::enter();
  if (runningTask == nullptr) return;
  Task& task = Task::of(runningTask);
  if (const Site* site = task.root().lastSearched) task.refuse(*site);
}

std::uint64_t revenant_expose(TaskState* task, const void* first, std::size_t knownBytes,
                              bool followPointers, const Site* site) noexcept {
  if (followPointers) {
    return expose(task, *site,
                  [&](Search& search) { search.addArgument(addressOf(first), knownBytes); });
  }
  if (knownBytes == 0) return 0;
  Task& owner = Task::of(task);
  return owner.attempt(
      [&] { return keep(owner, {{{owner.heap.lookup(addressOf(first)), knownBytes}}}); });
}

std::uint64_t revenant_expose_globals(TaskState* task, const RootExtent* globals, std::size_t count,
                                      const Site* site) noexcept {
  return expose(task, *site, [&](Search& search) {
    for (const auto [first, bytes] : std::span(globals, count)) {
      search.addArgument(addressOf(first), bytes);
    }
  });
}

std::uint64_t revenant_expose_library(TaskState* task, const void* function,
                                      const Site* site) noexcept {
  return expose(task, *site, [&](Search& search) { search.addLibraryOf(addressOf(function)); });
}

std::uint64_t revenant_expose_to_threads(TaskState* task, const void* address, bool countsOwners,
                                         const Site* site) noexcept {
  const bool mayHaveMissed = !seesThreadsStart() && __libc_single_threaded == 0;
  if (!anyLibraryThreadRuns() && !mayHaveMissed) return 0;
  const auto addRoots = [&](Search& search) {
    bool any = search.addLibrariesWithThreads();
    if (mayHaveMissed) any |= search.addLibrariesThatCanStartThreads(addressOf(site));
    if (countsOwners) search.dropLibraries();
    if (any) search.addArgument(addressOf(address), 0);
  };
  if (!countsOwners) return expose(task, *site, addRoots);
  // No library knows of a chunk before it has been called or synchronised with.
  Task& owner = Task::of(task);
  if (owner.root().lastSearched == nullptr && owner.heap.isInChunk(addressOf(address))) return 0;
  return searchFrom(owner, *site, addRoots);
}

void revenant_poison_exposed(TaskState* task, std::uint64_t exposure, PlaneSet planes,
                             const Site* site) {
  forEachExposed(task, exposure, planes, [&](Range range, Plane plane) {
    Task::of(task).planes.fill(range, plane, site->poison);
  });
}

void revenant_check_exposed(TaskState* task, std::uint64_t exposure, PlaneSet planes,
                            const Site* site) {
  forEachExposed(task, exposure, planes, [&](Range range, Plane plane) {
    if (!Task::of(task).planes.nonzero(range, plane).empty()) Task::of(task).refuse(*site);
  });
  if (exposure != 0) {
    const Unwatched unwatched(*task);
    Task::of(task).exposures.pop_back();
  }
}

}  // namespace revenant::detail
