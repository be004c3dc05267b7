// Each FORM takes a number through an integer field, and is the only one in its program: one that
// is noticed makes the analysis suspect all integers.
#include <immintrin.h>

#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <revenant/revenant.hpp>
#include <vector>

namespace {

struct Record {
  int tag;
  std::int64_t bits;
};

// The plain program cannot know this.
volatile int size = 2;

#if !defined(FORM) || FORM == 1
void pack(const double* x, std::int64_t* bits) { *bits = std::bit_cast<std::int64_t>(*x); }
void unpack(const std::int64_t* bits, double* x) { *x = std::bit_cast<double>(*bits); }
#elif FORM == 2
[[gnu::noinline]] void move(void* to, const void* from) { std::memcpy(to, from, size * 4UL); }
void pack(const double* x, std::int64_t* bits) { move(bits, x); }
void unpack(const std::int64_t* bits, double* x) { move(x, bits); }
#elif FORM == 3
union Either {
  double number;
  std::int64_t bits;
};
void pack(const double* x, std::int64_t* bits) { *bits = Either{.number = *x}.bits; }
void unpack(const std::int64_t* bits, double* x) { *x = Either{.bits = *bits}.number; }
#elif FORM == 4
[[gnu::noinline]] void pack(const double* x, std::int64_t* bits) {
  *bits = *reinterpret_cast<const std::int64_t*>(x);
}
[[gnu::noinline]] void unpack(const std::int64_t* bits, double* x) {
  *reinterpret_cast<std::int64_t*>(x) = *bits;
}
#elif FORM == 5
void pack(const double* x, std::int64_t* bits) {
  *bits = _mm_cvtsi128_si64(_mm_castpd_si128(_mm_set_sd(*x)));
}
void unpack(const std::int64_t* bits, double* x) {
  *x = _mm_cvtsd_f64(_mm_castsi128_pd(_mm_cvtsi64_si128(*bits)));
}
#elif FORM == 6
void pack(const double* x, std::int64_t* bits) {
  *bits = _mm_cvtsi128_si64(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(x)));
}
void unpack(const std::int64_t* bits, double* x) {
  _mm_storel_epi64(reinterpret_cast<__m128i*>(x), _mm_cvtsi64_si128(*bits));
}
#elif FORM == 7
void pack(const double* x, std::int64_t* bits) {
  *bits = _mm_cvtsi128_si64(_mm_loadu_si128(reinterpret_cast<const __m128i*>(x)));
}
void unpack(const std::int64_t* bits, double* x) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(x), _mm_cvtsi64_si128(*bits));
}
#elif FORM == 8
[[gnu::noinline]] void move(void* to, const void* from) {
  for (int k = 0; k < 4 * size; ++k) static_cast<char*>(to)[k] = static_cast<const char*>(from)[k];
}
void pack(const double* x, std::int64_t* bits) { move(bits, x); }
void unpack(const std::int64_t* bits, double* x) { move(x, bits); }
#elif FORM == 9
struct Number {
  double value;
};
struct Word {
  std::int64_t value;
};
[[gnu::noinline]] Word wordOf(const void* number) { return *static_cast<const Word*>(number); }
[[gnu::noinline]] Number numberOf(const void* word) { return *static_cast<const Number*>(word); }
void pack(const double* x, std::int64_t* bits) {
  const Number number{*x};
  *bits = wordOf(&number).value;
}
void unpack(const std::int64_t* bits, double* x) {
  const Word word{*bits};
  *x = numberOf(&word).value;
}
#elif FORM == 10
struct Point {
  double x, y;
};
[[gnu::noinline]] std::int64_t peek(const void* at) {
  return *static_cast<const std::int64_t*>(at);
}
[[gnu::noinline]] void poke(void* at, std::int64_t bits) { *static_cast<std::int64_t*>(at) = bits; }
void pack(const double* x, std::int64_t* bits) {
  const std::vector<Point> points(size, {*x, 0});
  *bits = peek(points.data());
}
void unpack(const std::int64_t* bits, double* x) {
  std::vector<Point> points(size);
  poke(points.data(), *bits);
  *x = points[0].x;
}
#endif

[[gnu::noinline]] void keep(std::vector<Record>& records, std::int64_t bits) {
  for (Record& each : records) each.bits = bits;
}

[[gnu::noinline]] std::int64_t lastOf(const std::vector<Record>& records) {
  return records.back().bits;
}

double tripled(double x) {
  std::vector<double> numbers(size, x);
  std::vector<Record> records(size);
  std::int64_t bits = 0;
  pack(numbers.data(), &bits);
  keep(records, bits);
  bits = lastOf(records);
  std::vector<double> copies(size);
  unpack(&bits, copies.data());
  return 3 * copies[0];
}

}  // namespace

int main() {
  std::printf("%g %g\n", revenant::gradient(tripled, 2.0).gradient,
              revenant::tangent(tripled, 2.0, 1.0).slope);
}
