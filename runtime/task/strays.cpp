#include "task/strays.hpp"

#include <algorithm>
#include <iostream>
#include <mutex>
#include <new>
#include <span>

#include "revenant/detail/stray_abi.hpp"
#include "task/allocator_hooks.hpp"
#include "task/task.hpp"

namespace revenant::detail {

constinit std::atomic<bool> revenant_strays_are_heard = false;
constinit std::atomic<int> revenant_strays_finalizing = 0;

namespace {

constinit std::mutex listenersMutex;
Strays* firstListener = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local int finalizerDepth = 0;

using AllReached = std::span<const Strays::Reached>;

struct Meeting : DriverRecord {
  std::vector<Strays::Reached> reached;
};

bool hasDerivative(Task& task, Range range) {
  return !task.planes.nonzero(range, Plane::Doubles).empty() ||
         !task.planes.nonzero(range, Plane::Floats).empty();
}

void poison(Task& task, Range range, const Site& site) {
  forEachPlane(kAllPlanes, [&](Plane plane) { task.planes.fill(range, plane, site.poison); });
}

void clearNewObjects(Task& task, AllReached reached) {
  for (const auto& [range, access] : reached) {
    if (access.isNew)
      forEachPlane(kAllPlanes, [&](Plane plane) { task.planes.clear(range, plane); });
  }
}

void forwardMeeting(TaskState* state, void* /*arguments*/) {
  Task& task = Task::of(state);
  task.push(task.attempt([&] {
    auto& meeting = task.keep<Meeting>();
    meeting.reached = task.strays.take(task.heap, task.collected);
    return AllReached(meeting.reached);
  }));
}

void reverseMeeting(TaskState* state) {
  Task& task = Task::of(state);
  const auto reached = task.pop<AllReached>();
  std::atomic<const Site*>& writer = task.root().strays.writerThatMatters;
  for (const auto& [range, access] : reached) {
    if (access.writer == nullptr || (range.bytes != 0 && !hasDerivative(task, range))) continue;
    if (access.isFinalizers) throw Error(access.writer->message);
    writer = access.writer;
  }
  for (const auto& [range, access] : reached) {
    if (range.bytes == 0 && access.isRead && writer != nullptr) throw Error(writer.load()->message);
    // What it overwrote matters only where the new number does.
    const bool matters = access.isRead || (access.writer != nullptr && hasDerivative(task, range));
    if (writer != nullptr && matters) poison(task, range, *writer);
  }
  clearNewObjects(task, reached);
}

void tangentMeeting(TaskState* state, void* /*arguments*/) {
  Task& task = Task::of(state);
  task.attempt([&] {
    const std::vector<Strays::Reached> reached = task.strays.take(task.heap, task.collected);
    clearNewObjects(task, reached);
    std::atomic<bool>& haveSeenActive = task.root().strays.haveSeenActive;
    for (const auto& [range, access] : reached) {
      if (access.isRead && (range.bytes == 0 || hasDerivative(task, range))) haveSeenActive = true;
    }
    for (const auto& [range, access] : reached) {
      if (access.writer == nullptr) continue;
      if (range.bytes == 0 && haveSeenActive) task.refuse(*access.writer);
      if (haveSeenActive || access.isFinalizers || hasDerivative(task, range)) {
        poison(task, range, *access.writer);
      }
    }
  });
}

// It is kept under the null address.
void reportMessage(const Site* sender) noexcept {
  if (revenant_strays_are_heard.load(std::memory_order_relaxed) && finalizerDepth == 0)
    revenant_stray_access(nullptr, 1, sender);
}

}  // namespace

void Strays::report(std::uintptr_t address, const Access& access) noexcept {
  const std::scoped_lock lock(listenersMutex);
  for (Strays* each = firstListener; each != nullptr; each = each->next_) {
    try {
      Access& known = each->reports_[address];
      known = {std::max(known.bytes, access.bytes),
               access.writer != nullptr ? access.writer : known.writer,
               known.isRead || access.isRead, known.isFinalizers || access.isFinalizers,
               known.isNew || access.isNew};
    } catch (const std::bad_alloc&) {
      each->hasLostReports_ = true;
    }
    each->hasReports_ = true;
  }
}

bool Strays::meet(const Heap& heap) noexcept {
  if (!std::exchange(isListening_, true)) {
    const std::scoped_lock lock(listenersMutex);
    next_ = std::exchange(firstListener, this);
    revenant_strays_are_heard = true;
  }
  if (hasReports_) return true;
  sharedBelow_ = heap.nextSerial();
  return false;
}

void Strays::leave() noexcept {
  const std::scoped_lock lock(listenersMutex);
  Strays** link = &firstListener;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
  revenant_strays_are_heard = firstListener != nullptr;
  reports_.clear();
  hasReports_ = hasLostReports_ = isListening_ = false;
}

std::vector<Strays::Reached> Strays::take(Heap& heap, CollectedChunks& collected) {
  Reports reports;
  {
    const std::scoped_lock lock(listenersMutex);
    if (hasLostReports_) throw std::bad_alloc();
    reports.swap(reports_);
    hasReports_ = false;
  }
  collected.settleIfFlagged();
  std::vector<Reached> reached;
  for (const auto& [address, access] : reports) {
    if (address == 0) {
      reached.push_back({{}, access});
      continue;
    }
    const std::optional<Chunk> chunk = heap.chunkAt(address);
    if (chunk ? chunk->serial >= sharedBelow_ && !access.isFinalizers
              : !heap.caller().cover(address)) {
      continue;
    }
    const std::uintptr_t end =
        chunk ? chunk->address + chunk->size : address + heap.caller().roomAt(address);
    if (address < end) {
      reached.push_back({{heap.lookup(address), std::min(access.bytes, end - address)}, access});
    }
  }
  sharedBelow_ = heap.nextSerial();
  return reached;
}

// With no tape, the reports wait for a later meeting.
const Operation revenant_stray_meeting{kNothing, forwardMeeting, reverseMeeting, tangentMeeting,
                                       kNothing};

bool revenant_call_meets_strays() noexcept {
  if (runningTask == nullptr) return false;
  // Another thread's new object may lie where a chunk has just been reclaimed.
  runningTask->attempt([] { runningTask->collected.settleIfFlagged(); });
  return runningTask->strays.meet(runningTask->heap);
}

void revenant_stray_finalizes(int change) noexcept {
  finalizerDepth += change;
  revenant_strays_finalizing.fetch_add(change, std::memory_order_relaxed);
}

void revenant_stray_sends(const void* stream, const Site* site) noexcept {
  if (stream != &std::cout && stream != &std::cerr && stream != &std::clog) reportMessage(site);
}

void revenant_stray_handles(const Site* site) noexcept {
  Strays::lastHandler = site;
  ++Strays::handlerCalls;
}

void revenant_stray_receives() noexcept { reportMessage(nullptr); }

void revenant_stray_access(const void* first, std::size_t bytes, const Site* writer) noexcept {
  const bool finalizes = finalizerDepth != 0;
  if (bytes == 0) return;
  if (finalizes ? writer == nullptr : runningTask != nullptr) return;
  const UnwatchedIfRunning unwatched;
  Strays::report(addressOf(first), {bytes, writer, writer == nullptr, finalizes});
}

}  // namespace revenant::detail
