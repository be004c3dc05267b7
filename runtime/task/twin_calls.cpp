// The calls that twins make: each passes straight on to the part of the task that does the work.
#include <malloc.h>
#include <sys/mman.h>

#include <bit>

#include "revenant/detail/abi.hpp"
#include "revenant/detail/trap_abi.hpp"
#include "system/rounding.hpp"
#include "system/traps.hpp"
#include "task/allocator_hooks.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

[[gnu::noinline]] void unusualBirth(Task& task, void* block, std::size_t bytes) noexcept {
  if (block == nullptr || block == MAP_FAILED) return;
  task.attempt([&] { task.heap.birth(addressOf(block), bytes); });
}

[[gnu::always_inline]] inline void birth(Task& task, void* block, std::size_t bytes) noexcept {
  task.newborn = task.heap.tryBirth(addressOf(block), bytes);
  if (task.newborn == 0) unusualBirth(task, block, bytes);
}

[[gnu::noinline]] void largerBirth(Task& task, void* block, std::size_t bytes) noexcept {
  birth(task, block, bytes);
}

[[gnu::noinline]] void* unusualDeath(Task& task, void* block) noexcept {
  if (block == nullptr) return nullptr;
  const auto [deallocator, second, third] = task.pendingFree;
  const HeldBlock held{block, deallocator, second, third};
  return task.attempt([&] { return task.dies(block, [&] { return held; }); }) ? block : nullptr;
}

[[gnu::noinline]] void unusualSlotDeath(Task& task, void* slot) noexcept {
  const Unwatched unwatched(task);
  task.heap.death(addressOf(slot));
}

[[gnu::noinline]] std::byte* unusualRebase(Task& task, PseudoAddress at, Plane plane) {
  const Unwatched unwatched(task);
  return task.heap.rebase(at, plane);
}

}  // namespace

void revenant_refuse(TaskState* task, const Site* site) noexcept { Task::of(task).refuse(*site); }

int revenant_call_changes_traps(int enabled, int disabled) noexcept {
  int& traps = SuspendedTraps::suspended;
  return std::exchange(traps, (traps | enabled) & ~disabled & FE_ALL_EXCEPT);
}

bool revenant_call_rounds_otherwise() noexcept {
  return runningTask != nullptr && Rounding::current() != runningTask->root().rounding;
}

std::byte* revenant_grow(TaskState* task, std::byte* cursor, std::size_t bytes) noexcept {
  task->values.cursor = cursor;
  Task::of(task).valueStack.growOrDiscard(bytes);
  return task->values.cursor;
}

bool revenant_try_grow(TaskState* task, std::size_t bytes) noexcept {
  return Task::of(task).valueStack.tryGrow(bytes);
}

std::uint64_t revenant_save_range(TaskState* task, const void* first, std::size_t bytes) noexcept {
  return Task::of(task).attempt([&] { return Task::of(task).ranges.save(first, bytes); });
}

void revenant_birth(TaskState* task, void* block, std::size_t bytes) noexcept {
  task->watchesAllocator = true;
  // Up to two granules, the inlined copy has no loops.
  if (bytes > 2 * kGranuleBytes) return largerBirth(Task::of(task), block, bytes);
  birth(Task::of(task), block, bytes);
}

void revenant_birth_from(TaskState* task, void* block, std::size_t bytes, Origin origin,
                         std::size_t alignment) noexcept {
  Heap& heap = Task::of(task).heap;
  const Serial serial = heap.nextSerial();
  revenant_birth(task, block, bytes);
  if (heap.nextSerial() == serial) return;
  heap.tagOf(serial) = {origin, static_cast<std::uint8_t>(std::bit_width(alignment)), 0};
}

bool revenant_unmap(TaskState* task, void* block, std::size_t bytes) noexcept {
  Task& owner = Task::of(task);
  const Deallocator unmap = [](void* held, std::size_t size, std::size_t) { munmap(held, size); };
  return owner.attempt(
      [&] { return owner.dies(block, [&] { return HeldBlock{block, unmap, bytes, 0}; }); });
}

void* revenant_death(TaskState* task, void* block, Deallocator deallocator, std::size_t second,
                     std::size_t third) noexcept {
  task->watchesAllocator = false;
  Task::of(task).pendingFree = {deallocator, second, third};
  if (Task::of(task).heap.tryDeath(addressOf(block))) return block;
  return unusualDeath(Task::of(task), block);
}

void revenant_slot_death(TaskState* task, void* slot) noexcept {
  if (!Task::of(task).heap.tryDeath(addressOf(slot))) unusualSlotDeath(Task::of(task), slot);
}

void revenant_dynamic_slot_birth(TaskState* task, void* slot, std::size_t bytes) noexcept {
  Task::of(task).attempt([&] { Task::of(task).dynamicSlots.push_back(slot); });
  revenant_birth(task, slot, bytes);
}

void revenant_dynamic_slots_death(TaskState* task, void* stackPointer) noexcept {
  std::vector<void*>& slots = Task::of(task).dynamicSlots;
  for (; !slots.empty() && addressOf(slots.back()) < addressOf(stackPointer); slots.pop_back()) {
    revenant_slot_death(task, slots.back());
  }
}

std::size_t revenant_block_size(TaskState* task, void* block) noexcept {
  const std::optional<Chunk> chunk = Task::of(task).heap.chunkAt(addressOf(block));
  return chunk ? chunk->size : malloc_usable_size(block);
}

std::size_t revenant_room_in_chunk(TaskState* task, const void* address,
                                   bool mustBeStart) noexcept {
  const std::optional<Chunk> chunk = Task::of(task).heap.chunkAt(addressOf(address));
  if (!chunk) return 0;
  const std::size_t offset = addressOf(address) - chunk->address;
  if (offset >= chunk->size) return 0;
  if (!mustBeStart) return chunk->size - offset;
  // Where blocks touch, the start of one is also the end of another.
  const std::optional<Chunk> before = Task::of(task).heap.chunkAt(addressOf(address) - 1);
  return before && before->address + before->size >= addressOf(address) ? 0 : chunk->size - offset;
}

bool revenant_is_shared(TaskState* task, const void* address, bool countsOnce) noexcept {
  Task& owner = Task::of(task);
  return owner.attempt([&] {
    return !owner.heap.chunkAt(addressOf(address)) &&
           owner.heap.caller().timesMapped(addressOf(address)) > (countsOnce ? 0 : 1);
  });
}

PseudoAddress revenant_lookup_slow(TaskState* task, const void* base, const void* accessed,
                                   std::uintptr_t alignmentMask, const Site* misaligned) noexcept {
  Task& owner = Task::of(task);
  if ((addressOf(accessed) & alignmentMask) != 0) owner.refuse(*misaligned);
  return owner.attempt([&] { return owner.heap.lookupBase(addressOf(base), addressOf(accessed)); });
}

PseudoAddress revenant_lookup_range(TaskState* task, const void* first,
                                    std::size_t bytes) noexcept {
  if (bytes == 0) return 0;
  return Task::of(task).attempt([&] { return Task::of(task).heap.lookup(addressOf(first)); });
}

std::byte* revenant_rebase_slow(TaskState* task, PseudoAddress at, Plane plane) {
  std::byte* storage = Task::of(task).heap.tryAddTangents(at, plane);
  return storage != nullptr ? storage : unusualRebase(Task::of(task), at, plane);
}

void revenant_forward_inputs(TaskState* task, void* first) noexcept {
  Task::of(task).attempt([&] { Task::of(task).markInputs(first); });
}

void revenant_forward_outputs(TaskState* task, const void* first, std::size_t count,
                              Plane plane) noexcept {
  Task::of(task).attempt([&] { Task::of(task).markOutputs(first, count, plane); });
}

void revenant_reverse_inputs(TaskState* task) { Task::of(task).collectInputAdjoints(); }

void revenant_reverse_outputs(TaskState* task) { Task::of(task).seedOutputs(); }

}  // namespace revenant::detail
