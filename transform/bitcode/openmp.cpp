// Models (models.cpp) of OpenMP's functions.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "bitcode/marks.hpp"

namespace {

// While the members of a team take turns on this thread. Otherwise the size is 0.
thread_local int playedMember = 0;
thread_local int playedTeamSize = 0;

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

#define FOR_THE_FIRST(name)                                            \
  int __kmpc_##name(void*, int) noexcept;                              \
  int revenant_model___kmpc_##name(void* place, int thread) noexcept { \
    return playedMember == 0 ? __kmpc_##name(place, thread) : 0;       \
  }

extern "C" {
STATIC_INIT(4, std::int32_t, std::int32_t)
STATIC_INIT(4u, std::uint32_t, std::int32_t)
STATIC_INIT(8, std::int64_t, std::int64_t)
STATIC_INIT(8u, std::uint64_t, std::int64_t)
FOR_THE_FIRST(master)
FOR_THE_FIRST(single)
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

extern "C" {

void revenant_play_member(int member, int teamSize) noexcept {
  playedMember = member;
  playedTeamSize = teamSize;
}

int omp_get_thread_num() noexcept;
int revenant_model_omp_get_thread_num() noexcept {
  return playedTeamSize != 0 ? playedMember : omp_get_thread_num();
}

int omp_get_num_threads() noexcept;
int revenant_model_omp_get_num_threads() noexcept {
  return playedTeamSize != 0 ? playedTeamSize : omp_get_num_threads();
}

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
