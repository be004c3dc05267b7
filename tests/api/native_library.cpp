#include "native_library.hpp"

#include <bit>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace native {

double shared = 0;

double square(double x) { return x * x; }
double cube(double x) { return x * x * x; }
double sum(const double* values, std::size_t count) {
  return std::accumulate(values, values + count, 0.0);
}
double total(const std::vector<double>& values) { return sum(values.data(), values.size()); }
double total(const View* view) { return sum(view->values, view->count); }
double solve(const Problem* problem) {
  return problem->rows != nullptr ? total(&problem->rows->back()) : *problem->values;
}
double valueOf(const PackedView& view) { return *view.value; }
double untag(std::uintptr_t address) {
  return *std::bit_cast<const double*>(address << 16U >> 16U);
}
double untagAt(const std::uintptr_t& address) { return untag(address); }
double load(const char* path) {
  double number = 0;
  std::ifstream(path).read(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}
double last(int count, ...) {
  std::va_list pointers;
  va_start(pointers, count);
  while (--count > 0) va_arg(pointers, const double*);
  const double number = *va_arg(pointers, const double*);
  va_end(pointers);
  return number;
}
double unpack(const char* bytes) {
  double number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}
double element(const double* base, int index) { return base[index]; }
double callBack(double (*function)()) { return function(); }
double readShared() { return shared; }
void identify(char* name) { *name = 2; }
void report(const Logs* logs) { std::fflush(logs->file); }
void log(double /*x*/) {}
double* allocate(std::size_t count) {
  return static_cast<double*>(std::calloc(count, sizeof(double)));
}
void release(double* block) { std::free(block); }

}  // namespace native
