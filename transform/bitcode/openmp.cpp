// Models (models.cpp) of OpenMP's functions.
#include "bitcode/openmp.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include "bitcode/marks.hpp"

namespace {

// While the members of a team take turns on this thread. Otherwise the size is 0.
thread_local int playedMember = 0;
thread_local int playedTeamSize = 0;
// The enclosing regions that have several members in a plain run.
thread_local int playedActiveLevels = 0;

// Narrows a whole loop to the played member's iterations, as libomp shares them. Clang numbers them
// from 0, and cuts the last chunk short itself.
template <class Index, class Signed>
void takeShare(int schedule, int& hasLast, Index& lower, Index& upper, Signed& stride,
               Signed chunk) {
  constexpr int kChunked = 33;
  if (playedTeamSize <= 1 || upper < lower) return;
  const std::uint64_t count = static_cast<std::uint64_t>(upper) + 1;
  const std::uint64_t member = playedMember;
  const std::uint64_t size = playedTeamSize;
  std::uint64_t first = member * (count / size) + std::min(member, count % size);
  std::uint64_t length = count / size + (member < count % size ? 1 : 0);
  hasLast = member + 1 == std::min(count, size);
  if ((schedule & 0xFFFF) == kChunked) {
    length = std::min<std::uint64_t>(chunk < 1 ? 1 : chunk, count);
    first = std::min(member * length, count);
    stride = static_cast<Signed>(std::min(size * length, count));
    hasLast = member == (count - 1) / length % size;
  }
  lower = static_cast<Index>(first);
  upper = static_cast<Index>(first + length - 1);
}

// A dynamic schedule may give any chunk to any member. Here each gets an equal run of them, so the
// iterations keep their order, and the last is the last member's.
template <class Index, class Signed>
void takeRunOfChunks(Index& lower, Index& upper, Signed chunk) {
  if (playedTeamSize <= 1 || upper < lower) return;
  const std::uint64_t count = static_cast<std::uint64_t>(upper) + 1;
  const std::uint64_t length = chunk < 1 ? 1 : chunk;
  const std::uint64_t chunks = (count - 1) / length + 1;
  const std::uint64_t first = playedMember * chunks / playedTeamSize * length;
  const std::uint64_t end = std::min((playedMember + 1) * chunks / playedTeamSize * length, count);
  lower = static_cast<Index>(first < end ? first : 1);
  upper = static_cast<Index>(first < end ? end - 1 : 0);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): libomp's names, and types.
#define STATIC_INIT(suffix, Index, Signed)                                                        \
  void __kmpc_for_static_init_##suffix(void*, int, int, int*, Index*, Index*, Signed*, Signed,    \
                                       Signed) noexcept;                                          \
  void revenant_model___kmpc_for_static_init_##suffix(                                            \
      void* place, int thread, int schedule, int* hasLast, Index* lower, Index* upper,            \
      Signed* stride, Signed step, Signed chunk) noexcept {                                       \
    __kmpc_for_static_init_##suffix(place, thread, schedule, hasLast, lower, upper, stride, step, \
                                    chunk);                                                       \
    takeShare(schedule, *hasLast, *lower, *upper, *stride, chunk);                                \
  }

#define DISPATCH(suffix, Index, Signed)                                                           \
  void __kmpc_dispatch_init_##suffix(void*, int, int, Index, Index, Signed, Signed) noexcept;     \
  void revenant_model___kmpc_dispatch_init_##suffix(void* place, int thread, int schedule,        \
                                                    Index lower, Index upper, Signed step,        \
                                                    Signed chunk) noexcept {                      \
    takeRunOfChunks(lower, upper, chunk);                                                         \
    __kmpc_dispatch_init_##suffix(place, thread, schedule, lower, upper, step, chunk);            \
  }                                                                                               \
  int __kmpc_dispatch_next_##suffix(void*, int, int*, Index*, Index*, Signed*) noexcept;          \
  int revenant_model___kmpc_dispatch_next_##suffix(                                               \
      void* place, int thread, int* hasLast, Index* lower, Index* upper, Signed* step) noexcept { \
    const int hasChunk =                                                                          \
        __kmpc_dispatch_next_##suffix(place, thread, hasLast, lower, upper, step);                \
    if (playedMember + 1 < playedTeamSize) *hasLast = 0;                                          \
    return hasChunk;                                                                              \
  }

#define LOOPS(suffix, Index, Signed) \
  STATIC_INIT(suffix, Index, Signed) DISPATCH(suffix, Index, Signed)

#define FOR_THE_FIRST(name)                                            \
  int __kmpc_##name(void*, int) noexcept;                              \
  int revenant_model___kmpc_##name(void* place, int thread) noexcept { \
    return playedMember == 0 ? __kmpc_##name(place, thread) : 0;       \
  }

extern "C" {
LOOPS(4, std::int32_t, std::int32_t)
LOOPS(4u, std::uint32_t, std::int32_t)
LOOPS(8, std::int64_t, std::int64_t)
LOOPS(8u, std::uint64_t, std::int64_t)
FOR_THE_FIRST(master)
FOR_THE_FIRST(single)
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

extern "C" {

int omp_get_active_level() noexcept;
int omp_get_max_active_levels() noexcept;
int omp_get_thread_limit() noexcept;
// In a plain run.
int revenant_team_size(int asked) noexcept {
  const bool isTooDeep = omp_get_active_level() + playedActiveLevels >= omp_get_max_active_levels();
  return isTooDeep ? 1 : std::clamp(asked, 1, omp_get_thread_limit());
}

using OuterTeam = std::array<int, revenant::transform::kPlayedTeamIntegers>;

void revenant_begin_team(OuterTeam* outer, int plainSize, int playedSize) noexcept {
  *outer = {playedMember, playedTeamSize, playedActiveLevels};
  playedMember = 0;
  playedTeamSize = playedSize;
  playedActiveLevels += plainSize > 1 ? 1 : 0;
}

void revenant_end_team(const OuterTeam* outer) noexcept {
  std::tie(playedMember, playedTeamSize, playedActiveLevels) = std::tuple_cat(*outer);
}

void revenant_play_member(int member) noexcept { playedMember = member; }

int omp_get_thread_num() noexcept;
int revenant_model_omp_get_thread_num() noexcept {
  return playedTeamSize != 0 ? playedMember : omp_get_thread_num();
}

int omp_get_num_threads() noexcept;
int revenant_model_omp_get_num_threads() noexcept {
  return playedTeamSize != 0 ? playedTeamSize : omp_get_num_threads();
}

int omp_in_parallel() noexcept;
int revenant_model_omp_in_parallel() noexcept { return playedTeamSize > 1 ? 1 : omp_in_parallel(); }

// NOLINTBEGIN(bugprone-reserved-identifier): libomp's name.
int __kmpc_masked(void*, int, int) noexcept;
int revenant_model___kmpc_masked(void* place, int thread, int chosen) noexcept {
  if (playedTeamSize == 0) return __kmpc_masked(place, thread, chosen);
  return playedMember == chosen ? __kmpc_masked(place, thread, 0) : 0;
}
// NOLINTEND(bugprone-reserved-identifier)

// These give zeros, where numbers may have been before.
void* omp_aligned_calloc(std::size_t, std::size_t, std::size_t, std::uintptr_t) noexcept;
void* revenant_model_omp_aligned_calloc(std::size_t alignment, std::size_t count, std::size_t size,
                                        std::uintptr_t allocator) noexcept {
  void* block = omp_aligned_calloc(alignment, count, size, allocator);
  if (block != nullptr) revenant_mark_overwritten(block, count * size);
  return block;
}

void* revenant_model_omp_calloc(std::size_t count, std::size_t size,
                                std::uintptr_t allocator) noexcept {
  return revenant_model_omp_aligned_calloc(alignof(std::max_align_t), count, size, allocator);
}
}
