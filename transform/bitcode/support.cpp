// Compiled to bitcode and embedded in the plugin: the runtime's fast paths, which are inlined into
// twins, the library models, and a declaration of everything else that twins call.
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "bitcode/marks.hpp"
#include "revenant/detail/abi.hpp"
#include "revenant/detail/exposure_abi.hpp"
#include "revenant/detail/file_abi.hpp"
#include "revenant/detail/replay_abi.hpp"
#include "revenant/detail/step_abi.hpp"
#include "revenant/detail/stray_abi.hpp"
#include "revenant/detail/text_abi.hpp"
#include "revenant/detail/trap_abi.hpp"

using namespace revenant::detail;

namespace {

[[gnu::always_inline]] std::uint64_t cachedShift(TaskState* task, std::uintptr_t address) {
  const std::uintptr_t key = address >> kRegionBits;
  const CachedRegion& cached = task->regions[key % task->regions.size()];
  if (cached.key != key) [[unlikely]] {
    return 0;
  }
  const std::uint64_t shift = cached.region->chunkShift(address);
  return shift != 0 ? shift : cached.region->caller;
}

[[gnu::always_inline]] const ChunkEntry* entryOf(TaskState* task, PseudoAddress at) {
  const Serial serial = serialOf(at);
  if (serial / kSerialsPerPage >= task->chunks.pageCount) [[unlikely]] {
    return nullptr;
  }
  return &task->chunks.pages[serial / kSerialsPerPage]->entries[serial % kSerialsPerPage];
}

[[gnu::always_inline]] bool mayHideAnyNumber(TaskState* task) {
  return task->mayHoldMisaligned || revenant_planes_may_cross.load(std::memory_order_relaxed);
}

[[gnu::always_inline]] bool mayHideNumber(TaskState* task, PseudoAddress at, Plane plane) {
  const ChunkEntry* entry = entryOf(task, at);
  return task->mayHoldMisaligned || entry == nullptr ||
         entry->rebase[static_cast<unsigned>(otherThan(plane))] != 0;
}

}  // namespace

extern "C" {

// One compare for a whole record of pushes.
[[gnu::always_inline]] std::byte* revenant_room(TaskState* task, std::byte* cursor,
                                                std::size_t bytes) noexcept {
  if (cursor + bytes > task->values.limit) [[unlikely]] {
    return revenant_grow(task, cursor, bytes);
  }
  return cursor;
}

// Room for a whole loop, if there is any to be had. It may move the task's cursor.
[[gnu::always_inline]] bool revenant_room_for_loop(TaskState* task, std::uint64_t lastIteration,
                                                   std::size_t bytesEach) noexcept {
  if (lastIteration > UINT32_MAX) return false;
  const std::size_t bytes = (lastIteration + 1) * bytesEach;
  if (bytes <= static_cast<std::size_t>(task->values.limit - task->values.cursor)) [[likely]] {
    return true;
  }
  return revenant_try_grow(task, bytes);
}

// The pseudo-address of `base`, found through an address that is really accessed, unless `known`.
[[gnu::always_inline]] PseudoAddress revenant_lookup(TaskState* task, PseudoAddress known,
                                                     const void* base, const void* accessed,
                                                     std::uintptr_t alignmentMask,
                                                     const Site* misaligned) noexcept {
  if (known != 0) return known;
  const auto address = reinterpret_cast<std::uintptr_t>(accessed);
  const std::uint64_t shift = cachedShift(task, address);
  PseudoAddress at = reinterpret_cast<std::uintptr_t>(base) + shift;
  if (shift == 0 || (address & alignmentMask) != 0 || (at ^ (address + shift)) >> kOffsetBits != 0)
      [[unlikely]] {
    at = revenant_lookup_slow(task, base, accessed, alignmentMask, misaligned);
  }
  return at;
}

[[gnu::always_inline]] std::byte* revenant_rebase(TaskState* task, PseudoAddress at, Plane plane) {
  if (const ChunkEntry* entry = entryOf(task, at)) [[likely]] {
    const std::uint64_t shift = entry->rebase[static_cast<unsigned>(plane)];
    if (shift != 0) [[likely]] {
      return reinterpret_cast<std::byte*>(at + shift);
    }
  }
  return revenant_rebase_slow(task, at, plane);
}

// For bytes that need not be cells. Out of line, since there may be many.
[[gnu::noinline]] PseudoAddress revenant_lookup_bytes(TaskState* task, const void* first,
                                                      std::size_t bytes) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  const std::uint64_t shift = cachedShift(task, address);
  if (shift != 0 && bytes != 0) [[likely]] {
    return address + shift;
  }
  return revenant_lookup_range(task, first, bytes);
}

[[gnu::always_inline]] bool revenant_is_between_lanes(TaskState* task) noexcept {
  return task->losses->betweenLanes.load(std::memory_order_relaxed);
}

// In tangent mode, the two at once.
[[gnu::always_inline]] std::byte* revenant_locate(TaskState* task, std::byte* known,
                                                  const void* base, const void* accessed,
                                                  std::uintptr_t alignmentMask,
                                                  const Site* misaligned, Plane plane) {
  if (known != nullptr) return known;
  // No pseudo-address is kept, so the base needs none.
  const PseudoAddress at = revenant_lookup(task, 0, accessed, accessed, alignmentMask, misaligned);
  return revenant_rebase(task, at, plane) +
         (static_cast<const std::byte*>(base) - static_cast<const std::byte*>(accessed));
}

[[gnu::noinline]] std::byte* revenant_locate_aside(TaskState* task, const void* base,
                                                   const void* accessed,
                                                   std::uintptr_t alignmentMask,
                                                   const Site* misaligned, Plane plane) {
  return revenant_locate(task, nullptr, base, accessed, alignmentMask, misaligned, plane);
}

// For where it is nearly always known: inlined, a part of the lookup would move ahead of the test.
[[gnu::always_inline]] std::byte* revenant_locate_rarely(TaskState* task, std::byte* known,
                                                         const void* base, const void* accessed,
                                                         std::uintptr_t alignmentMask,
                                                         const Site* misaligned, Plane plane) {
  if (known != nullptr) [[likely]] {
    return known;
  }
  return revenant_locate_aside(task, base, accessed, alignmentMask, misaligned, plane);
}

[[gnu::always_inline]] double revenant_reverse_shortcut(TaskState* task, const Site* site,
                                                        bool isTaken, double tolerance,
                                                        double allowance) noexcept {
  const Losses& losses = *task->losses;
  return isTaken || (allowance != 0 ? losses.isProbe() : losses.seeds == Losses::Seeds::Reference)
             ? revenant_shortcut_seed(task, site, isTaken, tolerance, allowance)
             : 0;
}

[[gnu::always_inline]] void revenant_tangent_shortcut(TaskState* task, const Site* site,
                                                      bool isTaken, double tolerance,
                                                      double allowance, double slope) noexcept {
  auto& tested = task->testedSlopes[slotOf(site)];
  if (tested.site != site) revenant_fetch_tested_slope(task, site);
  if (allowance < 0) {
    auto& solves = task->losses->solves[slotOf(site)];
    // Threads share the count, so it is raised only when this task's has doubled.
    if (!isTaken && std::has_single_bit(++tested.solves)) solves += (tested.solves + 1) / 2;
    if (isTaken) slope /= static_cast<double>(solves + 1);
  }
  if (allowance != 0) {
    tested.largest = std::fmax(tested.largest,
                               std::abs(allowance) * revenant_relative_direction(task) / tolerance);
  }
  if (isTaken && exceeds(slope, tolerance * tested.largest)) [[unlikely]]
    revenant_refuse(task, site);
  if (std::abs(slope) > tested.largest) tested.largest = std::abs(slope);
}

[[gnu::always_inline]] double revenant_reverse_cancellation(TaskState* task, const Site* site,
                                                            double error, double adjoint) noexcept {
  return error != 0 && adjoint != 0 ? revenant_shake(task, site, error, adjoint) : adjoint;
}

[[gnu::always_inline]] void revenant_tangent_cancellation(TaskState* task, const Site* site,
                                                          double error, double slope,
                                                          double number) noexcept {
  if (error != 0) [[unlikely]]
    revenant_judge_cancellation(task, site, error, slope, number);
}

[[gnu::always_inline]] double revenant_reverse_gap(TaskState* task, const Site* site, bool isZero,
                                                   double adjoint) noexcept {
  return isZero ? revenant_drop_if_huge(task, site, adjoint, false) : adjoint;
}

[[gnu::always_inline]] double revenant_reverse_gap_of_floats(TaskState* task, const Site* site,
                                                             bool isZero, double adjoint) noexcept {
  return isZero ? revenant_drop_if_huge(task, site, adjoint, true) : adjoint;
}

[[gnu::always_inline]] double revenant_tilt(TaskState* task) noexcept {
  return task->losses->seeds == Losses::Seeds::Tilt ? kTilt : 0;
}

[[gnu::always_inline]] double revenant_steep_seed(TaskState* task, const Site* site,
                                                  double allowance) noexcept {
  if (task->losses->isProbe()) [[unlikely]] {
    return revenant_seed_if_hidden(task, site, allowance);
  }
  return task->losses->seeds == Losses::Seeds::Poison ? site->poison : 0;
}

[[gnu::always_inline]] void revenant_reverse_steep(TaskState* task, const Site* site,
                                                   Meetings met) noexcept {
  if (met != 0) [[unlikely]] {
    revenant_meet_infinity(task, site, met);
  }
}

[[gnu::noinline, gnu::cold]] double revenant_undo_infinity(TaskState* task, const Site* site,
                                                           double allowance, double adjoint,
                                                           double amount) noexcept {
  const double seed = revenant_steep_seed(task, site, allowance);
  revenant_meet_infinity(task, site, adjoint == 0 ? kMetZero : kMetSlope);
  return adjoint == 0 || revenant_tilt(task) != 0 ? seed : amount;
}

// What SteepSteps::undo otherwise spreads over a twin.
[[gnu::always_inline]] double revenant_reverse_steep_at_once(TaskState* task, const Site* site,
                                                             bool isMet, double allowance,
                                                             double adjoint,
                                                             double amount) noexcept {
  if (isMet) [[unlikely]] {
    return revenant_undo_infinity(task, site, allowance, adjoint, amount);
  }
  return amount;
}

[[gnu::always_inline]] void revenant_tangent_steep(TaskState* task, const Site* site,
                                                   Meetings met) noexcept {
  if ((met & kMetSlope) != 0) [[unlikely]] {
    task->losses->infinity.store(site, std::memory_order_relaxed);
  }
}

[[gnu::always_inline]] void revenant_test_idle_loop(TaskState* task, const Site* site,
                                                    bool hasVanished, double moves) noexcept {
  if (hasVanished || moves != 0) revenant_note_loop(task, site, moves != 0);
}

[[gnu::always_inline]] void revenant_refuse_if(TaskState* task, bool condition,
                                               const Site* site) noexcept {
  if (condition) [[unlikely]] {
    revenant_refuse(task, site);
  }
}

// The poison of a conversion counts, since it hides whatever was added to it. Threads share the
// flag.
[[gnu::always_inline]] void revenant_enter_code(TaskState* task, double derivative) noexcept {
  if (derivative != 0.0 && !task->losses->inCode.load(std::memory_order_relaxed))
    task->losses->inCode.store(true, std::memory_order_relaxed);
}

[[gnu::always_inline]] double revenant_leave_code(TaskState* task, double derivative,
                                                  const Site* site) noexcept {
  const bool isLost = task->losses->inCode.load(std::memory_order_relaxed);
  return isLost && !std::isnan(derivative) ? site->poison : derivative;
}

// For a cell that is copied as a number. Its last byte lies `offset` bytes from `base`.
[[gnu::always_inline]] void revenant_expect_alone(TaskState* task, PseudoAddress base,
                                                  std::ptrdiff_t offset, Plane plane,
                                                  PlaneSet copied, const Site* site) {
  if (mayHideAnyNumber(task) && mayHideNumber(task, base, plane)) [[unlikely]] {
    revenant_refuse_hidden(task, base, offset, plane, copied, site);
  }
}

// For the cell that such a copy came from. Its poison may be meant for a number of the other plane.
[[gnu::always_inline]] void revenant_spread_poison(TaskState* task, PseudoAddress base,
                                                   std::ptrdiff_t offset, Plane plane,
                                                   double adjoint) {
  if (std::isnan(adjoint)) [[unlikely]] {
    revenant_spread_to_cells(task, base, offset, plane, adjoint);
  }
}

[[gnu::always_inline]] void revenant_expect_alone_at(TaskState* task, const void* base,
                                                     std::ptrdiff_t offset, Plane plane,
                                                     PlaneSet copied, const Site* site) {
  if (!mayHideAnyNumber(task)) [[likely]]
    return;
  const auto address = reinterpret_cast<std::uintptr_t>(base);
  const std::uint64_t shift = cachedShift(task, address);
  revenant_expect_alone(task, shift != 0 ? address + shift : revenant_lookup_range(task, base, 1),
                        offset, plane, copied, site);
}

// Out of line, and keeping every register, so that it costs little where it is never called.
[[gnu::noinline, clang::preserve_most]] void revenant_touch_new(TaskState* task, const void* first,
                                                                std::size_t bytes, bool writes,
                                                                bool isExact,
                                                                Spacing spacing) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  const Serial serial = serialOf(address + cachedShift(task, address));
  const bool isInChunk = serial / kSerialsPerPage < task->chunks.pageCount;
  if (isInChunk && serial >= task->ownSerials) return;
  if (task->touchCheck != nullptr && spacing.width != 0 && (writes || task->checksReads))
      [[unlikely]]
    revenant_check_touch(task, first, bytes, writes, spacing);
  if (isInChunk &&
      task->chunks.pages[serial / kSerialsPerPage]->tags[serial % kSerialsPerPage].touched >
          (writes ? 1 : 0))
    return;
  const std::uintptr_t line = task->touchedLine(address);
  if (line / 2 == address >> kLineBits && line / 2 == (address + bytes - 1) >> kLineBits &&
      (line % 2 == 1 || !writes)) {
    return;
  }
  revenant_touch(task, first, bytes, writes, isExact);
}

[[gnu::always_inline]] void revenant_touch_if(bool reports, TaskState* task, const void* first,
                                              std::size_t bytes, bool writes, bool isExact,
                                              std::uint8_t width, std::uint8_t stride) noexcept {
  if (reports) revenant_touch_new(task, first, bytes, writes, isExact, {width, stride});
}

// The derivative of lgamma: reflection, recurrence, then the asymptotic series (DLMF 5.5, 5.11.2).
[[gnu::const]] double revenant_digamma(double x) noexcept {
  double sum = 0;
  if (x <= 0) {
    if (x == std::floor(x)) return NAN;
    sum = -std::numbers::pi / std::tan(std::numbers::pi * (x - std::floor(x)));
    x = 1 - x;
  }
  while (x < 16) sum -= 1 / x++;
  const double r = 1 / (x * x);
  const double series =
      r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r / 132))));
  return sum + std::log(x) - 0.5 / x - series;
}

// Never called: it only keeps these declarations in the bitcode.
void revenant_declarations(void (*keep)(...)) {
  keep(revenant_mark_constant, revenant_register_module, revenant_unregister_module,
       revenant_find_exported, revenant_is_standard_library, revenant_save_range, revenant_birth,
       revenant_death, revenant_slot_death, revenant_dynamic_slot_birth,
       revenant_dynamic_slots_death, revenant_block_size, revenant_room_in_chunk,
       revenant_is_shared, revenant_may_hold, revenant_reverse_step_size,
       revenant_tangent_step_size, revenant_read, revenant_take, revenant_add, revenant_read_half,
       revenant_add_half, revenant_tangents_witness, revenant_adjoints_witness, revenant_clear,
       revenant_expect_none, revenant_poison_between_lanes, revenant_copy_adjoints,
       revenant_copy_tangents, revenant_expose, revenant_expose_globals, revenant_expose_library,
       revenant_expose_to_threads, revenant_thread_calls_library, revenant_stray_moves,
       revenant_stray_moves_count, revenant_stray_sends, revenant_stray_receives,
       revenant_stray_handles, revenant_call_watches_moves, &revenant_stray_moved,
       revenant_poison_exposed, revenant_check_exposed, revenant_forward_inputs,
       revenant_forward_outputs, revenant_reverse_inputs, revenant_reverse_outputs,
       revenant_mark_overwritten, revenant_mark_consumed, revenant_mark_refused,
       revenant_forward_operation, revenant_advance_operation, revenant_forward_drive,
       revenant_tangent_drive, revenant_advance_drive, revenant_birth_from, revenant_unmap,
       revenant_call_is_checkpointed, revenant_call_outlives, revenant_call_touches,
       revenant_call_reads_text, revenant_call_touches_tree, revenant_call_touches_list,
       revenant_call_uses_exception, revenant_call_begins, revenant_call_is_passive,
       revenant_call_clears_blocks, revenant_call_expects, revenant_call_writes,
       revenant_call_writes_stream, revenant_call_writes_string, revenant_call_opens,
       revenant_call_opens_string, revenant_call_integer, revenant_call_number,
       revenant_call_pointer, revenant_call_ends, revenant_tangent_operation,
       &revenant_text_printed, &revenant_text_parsed, &revenant_text_scanned, &revenant_text_opened,
       &revenant_key_found, &revenant_text_handed_over, &revenant_file_mapped,
       &revenant_file_protected, &revenant_binary_written, &revenant_binary_formatted,
       revenant_call_reads_line, revenant_call_may_read, revenant_call_may_have_opened,
       revenant_call_rounds_otherwise, revenant_call_hands_files_over);
}
}
