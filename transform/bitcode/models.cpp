// Library functions that derivatives pass through, written so that the transformer can follow them.
// `revenant_model_NAME` replaces calls to NAME. Library calls made here count as passive, so a
// model takes its value from the library and attaches the derivative.
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "bitcode/marks.hpp"
#include "revenant/detail/trap_abi.hpp"

namespace {

template <class Real>
Real linear(Real value, double p, double x, double q = 0, double y = 0) {
  const double attached = revenant_mark_linear(static_cast<double>(value), p, x, q, y);
  if constexpr (sizeof(Real) > sizeof(double)) {
    // Keeps the digits that a double lacks.
    return std::isfinite(attached) ? attached + (value - static_cast<double>(value)) : value;
  }
  return static_cast<Real>(attached);
}

// `value`, as a holomorphic function of z with the given slope.
template <class Complex, class Slope>
Complex holomorphic(Complex value, Slope slope, Complex z) {
  __real__ value = linear(__real__ value, __real__ slope, __real__ z, -__imag__ slope, __imag__ z);
  __imag__ value = linear(__imag__ value, __imag__ slope, __real__ z, __real__ slope, __imag__ z);
  return value;
}

template <class Complex, class Slope>
Complex holomorphic(Complex value, Slope slopeOfZ, Complex z, Slope slopeOfW, Complex w) {
  // Only minus zero leaves every value, and the sign of every zero, as it is.
  return holomorphic(value, slopeOfZ, z) + holomorphic(Complex{-0.0F, -0.0F}, slopeOfW, w);
}

template <class Compare>
void mergeSort(char* items, char* spare, std::size_t count, std::size_t size, Compare compare) {
  if (count < 2) return;
  char* const middle = items + count / 2 * size;
  const char* const end = items + count * size;
  mergeSort(items, spare, count / 2, size, compare);
  mergeSort(middle, spare, count - count / 2, size, compare);
  const char* left = items;
  const char* right = middle;
  char* out = spare;
  for (; left != middle; out += size) {
    const char*& next = right != end && compare(left, right) > 0 ? right : left;
    std::memcpy(out, next, size);
    next += size;
  }
  std::memcpy(items, spare, out - spare);
}

// Stable, like glibc's, so that ties end in the order that the plain run gives.
template <class Compare>
void sort(void* items, std::size_t count, std::size_t size, Compare compare) {
  if (count < 2 || size == 0) return;
  auto* spare = static_cast<char*>(std::malloc(count * size));
  revenant_mark_refused(spare == nullptr);
  if (spare != nullptr) mergeSort(static_cast<char*>(items), spare, count, size, compare);
  std::free(spare);
}

// Returns the copy's end.
char* copyText(char* to, const char* from, std::size_t length) {
  std::memcpy(to, from, length);
  to[length] = '\0';
  return to + length;
}

char* duplicateText(const char* from, std::size_t length) {
  auto* copy = static_cast<char*>(std::malloc(length + 1));
  if (copy != nullptr) copyText(copy, from, length);
  return copy;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the library's own names.
#define COMPLEX_MODEL(name, f, slope)                          \
  Complex##f revenant_model_##name##f(Complex##f z) noexcept { \
    const Complex##f w = __builtin_##name##f(z);               \
    return holomorphic(w, static_cast<Complex##f>(slope), z);  \
  }

#define COMPLEX_MODELS(Real, f, mode)                                                             \
  using Complex##f = __complex__ Real;                                                            \
  Complex##f __mul##mode##c3(Real, Real, Real, Real) noexcept;                                    \
  Complex##f __div##mode##c3(Real, Real, Real, Real) noexcept;                                    \
  Complex##f revenant_model___mul##mode##c3(Real a, Real b, Real c, Real d) noexcept {            \
    const Complex##f z{a, b};                                                                     \
    const Complex##f w{c, d};                                                                     \
    return holomorphic(__mul##mode##c3(a, b, c, d), w, z, z, w);                                  \
  }                                                                                               \
  Complex##f revenant_model___div##mode##c3(Real a, Real b, Real c, Real d) noexcept {            \
    const Complex##f w{c, d};                                                                     \
    const Complex##f quotient = __div##mode##c3(a, b, c, d);                                      \
    return holomorphic(quotient, Real{1} / w, Complex##f{a, b}, -quotient / w, w);                \
  }                                                                                               \
  Complex##f revenant_model_cpow##f(Complex##f z, Complex##f w) noexcept {                        \
    const Complex##f power = __builtin_cpow##f(z, w);                                             \
    const Complex##f zero{};                                                                      \
    return holomorphic(power, w == zero ? zero : w * __builtin_cpow##f(z, w - Real{1}), z,        \
                       z == zero ? zero : power * __builtin_clog##f(z), w);                       \
  }                                                                                               \
  Real revenant_model_cabs##f(Complex##f z) noexcept { return hypot##f(__real__ z, __imag__ z); } \
  Real revenant_model_carg##f(Complex##f z) noexcept { return atan2##f(__imag__ z, __real__ z); } \
  COMPLEX_MODEL(cexp, f, w)                                                                       \
  COMPLEX_MODEL(clog, f, Real{1} / z)                                                             \
  COMPLEX_MODEL(csqrt, f, Real{0.5} / w)                                                          \
  COMPLEX_MODEL(csin, f, __builtin_ccos##f(z))                                                    \
  COMPLEX_MODEL(ccos, f, -__builtin_csin##f(z))                                                   \
  COMPLEX_MODEL(ctan, f, Real{1} + w * w)                                                         \
  COMPLEX_MODEL(csinh, f, __builtin_ccosh##f(z))                                                  \
  COMPLEX_MODEL(ccosh, f, __builtin_csinh##f(z))                                                  \
  COMPLEX_MODEL(ctanh, f, Real{1} - w * w)                                                        \
  COMPLEX_MODEL(casin, f, Real{1} / __builtin_ccos##f(w))                                         \
  COMPLEX_MODEL(cacos, f, Real{-1} / __builtin_csin##f(w))                                        \
  COMPLEX_MODEL(catan, f, Real{1} / (Real{1} + z * z))                                            \
  COMPLEX_MODEL(casinh, f, Real{1} / __builtin_ccosh##f(w))                                       \
  COMPLEX_MODEL(cacosh, f, Real{1} / __builtin_csinh##f(w))                                       \
  COMPLEX_MODEL(catanh, f, Real{1} / (Real{1} - z * z))                                           \
  COMPLEX_MODEL(cproj, f, Real{1})

// The functions that give a second result through a pointer.
#define REAL_MODELS(Real, f)                                                 \
  Real revenant_model_frexp##f(Real x, int* exponent) noexcept {             \
    int found = 0;                                                           \
    const Real fraction = frexp##f(x, &found);                               \
    *exponent = found;                                                       \
    return linear(fraction, ldexp(1.0, -found), x);                          \
  }                                                                          \
  Real revenant_model_modf##f(Real x, Real* whole) noexcept {                \
    Real found = 0;                                                          \
    const Real fraction = modf##f(x, &found);                                \
    *whole = found;                                                          \
    return linear(fraction, 1, x);                                           \
  }                                                                          \
  Real revenant_model_remquo##f(Real x, Real y, int* quotient) noexcept {    \
    remquo##f(x, y, quotient);                                               \
    return remainder##f(x, y);                                               \
  }                                                                          \
  Real revenant_model_lgamma##f##_r(Real x, int* sign) noexcept {            \
    lgamma##f##_r(x, sign);                                                  \
    return lgamma##f(x);                                                     \
  }                                                                          \
  void revenant_model_sincos##f(Real x, Real* sine, Real* cosine) noexcept { \
    *sine = sin##f(x);                                                       \
    *cosine = cos##f(x);                                                     \
  }

extern "C" {

COMPLEX_MODELS(double, , d)
COMPLEX_MODELS(float, f, s)
REAL_MODELS(double, )
REAL_MODELS(float, f)
REAL_MODELS(long double, l)

// A birth, a copy and a death. Spare room keeps a block that grows by steps from costing the
// square.
void* revenant_model_realloc(void* block, std::size_t bytes) noexcept {
  if (block == nullptr) return std::malloc(bytes);
  if (bytes == 0) {
    std::free(block);
    return nullptr;
  }
  const std::size_t room = revenant_mark_block_size(block);
  if (bytes <= room && bytes >= room / 2) return block;
  const std::size_t generous = room + room / 2;
  void* moved = std::malloc(bytes > room && bytes < generous ? generous : bytes);
  if (moved == nullptr) return nullptr;
  // Otherwise its numbers would count as misaligned.
  using Word [[gnu::may_alias]] = std::uint64_t;
  std::memcpy(static_cast<Word*>(moved), static_cast<const Word*>(block),
              bytes < room ? bytes : room);
  std::free(block);
  return moved;
}

void* revenant_model_reallocarray(void* block, std::size_t count, std::size_t size) noexcept {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) return nullptr;
  return revenant_model_realloc(block, bytes);
}

int revenant_model_madvise(void* first, std::size_t bytes, int advice) noexcept {
  // Only private, anonymous pages take that advice. A file's or a shared one's may keep their
  // numbers.
  const bool zeroes =
      advice == MADV_REMOVE || (advice == MADV_DONTNEED && madvise(first, bytes, MADV_FREE) == 0);
  if (advice == MADV_DONTNEED && !zeroes) revenant_mark_consumed(first, bytes);
  const int result = madvise(first, bytes, advice);
  if (result == 0 && zeroes) revenant_mark_overwritten(first, bytes);
  return result;
}

// For private, anonymous pages at a fixed place. Pointers to them outlive the call, so it is no
// birth.
void* revenant_model_mmap_in_place(void* first, std::size_t bytes, int protection, int flags,
                                   int file, off_t offset) noexcept {
  if (syscall(SYS_mmap, first, bytes, protection, flags, file, offset) == -1) return MAP_FAILED;
  revenant_mark_overwritten(first, bytes);
  return first;
}

// It gives zeros, where numbers may have been before.
void* revenant_model_sbrk(std::intptr_t bytes) noexcept {
  void* first = sbrk(bytes);
  if (bytes > 0 && reinterpret_cast<std::intptr_t>(first) != -1)
    revenant_mark_overwritten(first, bytes);
  return first;
}

int revenant_model_pthread_setspecific(pthread_key_t key, const void* value) noexcept {
  revenant_mark_consumed(static_cast<const void*>(&value), sizeof value);
  return pthread_setspecific(key, value);
}

// Only the bytes that were asked for have derivatives.
std::size_t revenant_model_malloc_usable_size(void* block) noexcept {
  return revenant_mark_block_size(block);
}

int revenant_model_posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0) return EINVAL;
  void* aligned = memalign(alignment, bytes);
  if (aligned == nullptr) return ENOMEM;
  *block = aligned;
  return 0;
}

// oneTBB aligns a smaller block to 8 bytes, and two chunks must not share a granule.
#define AT_LEAST_A_GRANULE(name) \
  void* name(std::size_t);       \
  void* revenant_model_##name(std::size_t bytes) { return name(bytes < 16 ? 16 : bytes); }
// NOLINTNEXTLINE(bugprone-reserved-identifier): tbb::detail::r1::allocate_memory.
AT_LEAST_A_GRANULE(_ZN3tbb6detail2r115allocate_memoryEm)
AT_LEAST_A_GRANULE(scalable_malloc)

void revenant_model_qsort(void* items, std::size_t count, std::size_t size,
                          int (*compare)(const void*, const void*)) {
  sort(items, count, size, compare);
}

void revenant_model_qsort_r(void* items, std::size_t count, std::size_t size,
                            int (*compare)(const void*, const void*, void*), void* context) {
  sort(items, count, size, [=](const void* a, const void* b) { return compare(a, b, context); });
}

void* revenant_model_bsearch(const void* key, char* items, std::size_t count, std::size_t size,
                             int (*compare)(const void*, const void*)) {
  for (std::size_t low = 0, high = count; low < high;) {
    const std::size_t middle = (low + high) / 2;
    const int order = compare(key, items + middle * size);
    if (order == 0) return items + middle * size;
    if (order < 0) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return nullptr;
}

int revenant_model_feenableexcept(int traps) noexcept {
  return revenant::detail::revenant_call_changes_traps(traps, 0);
}
int revenant_model_fedisableexcept(int traps) noexcept {
  return revenant::detail::revenant_call_changes_traps(0, traps);
}
int revenant_model_fegetexcept() noexcept {
  return revenant::detail::revenant_call_changes_traps(0, 0);
}

// Text may be a number's bytes.
char* revenant_model_stpcpy(char* to, const char* from) noexcept {
  return copyText(to, from, std::strlen(from));
}
char* revenant_model_strcpy(char* to, const char* from) noexcept {
  copyText(to, from, std::strlen(from));
  return to;
}
char* revenant_model_strncpy(char* to, const char* from, std::size_t most) noexcept {
  const std::size_t length = strnlen(from, most);
  std::memset(to + length, 0, most - length);
  return static_cast<char*>(std::memcpy(to, from, length));
}
char* revenant_model_strncat(char* to, const char* from, std::size_t most) noexcept {
  copyText(to + std::strlen(to), from, strnlen(from, most));
  return to;
}
char* revenant_model_strcat(char* to, const char* from) noexcept {
  copyText(to + std::strlen(to), from, std::strlen(from));
  return to;
}
char* revenant_model_strndup(const char* from, std::size_t most) noexcept {
  return duplicateText(from, strnlen(from, most));
}
char* revenant_model_strdup(const char* from) noexcept {
  return duplicateText(from, std::strlen(from));
}

// Without optimisation these are calls.
std::uint32_t revenant_model_htonl(std::uint32_t word) noexcept { return __builtin_bswap32(word); }
std::uint32_t revenant_model_ntohl(std::uint32_t word) noexcept { return __builtin_bswap32(word); }
std::uint16_t revenant_model_htons(std::uint16_t word) noexcept { return __builtin_bswap16(word); }
std::uint16_t revenant_model_ntohs(std::uint16_t word) noexcept { return __builtin_bswap16(word); }

// What -fno-builtin and _FORTIFY_SOURCE leave as calls.
void* revenant_model_memmove(void* to, const void* from, std::size_t bytes) noexcept {
  return __builtin_memmove(to, from, bytes);
}
void* revenant_model_memcpy(void* to, const void* from, std::size_t bytes) noexcept {
  return __builtin_memcpy(to, from, bytes);
}
void* revenant_model_mempcpy(char* to, const void* from, std::size_t bytes) noexcept {
  return static_cast<char*>(__builtin_memcpy(to, from, bytes)) + bytes;
}
void revenant_model_bcopy(const void* from, void* to, std::size_t bytes) noexcept {
  __builtin_memmove(to, from, bytes);
}
void* revenant_model_memset(void* to, int byte, std::size_t bytes) noexcept {
  return __builtin_memset(to, byte, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
