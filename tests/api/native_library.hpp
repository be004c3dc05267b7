// A library that is not compiled with Revenant.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <vector>

namespace native {

struct View {
  std::size_t count;
  const double* values;
};

// Its pointers lie far from its start.
struct Problem {
  std::array<double, 1000> settings;
  const double* values;
  const std::vector<View>* rows;
};

struct Logs {
  std::FILE* file;
  std::ofstream stream;
};

struct [[gnu::packed]] PackedView {
  char tag;
  const double* value;
};

double total(const View* view);
double solve(const Problem* problem);
double valueOf(const PackedView& view);
// The top 16 bits of the address are a tag.
double untag(std::uintptr_t address);
double untagAt(const std::uintptr_t& address);
double load(const char* path);
double square(double x);
double cube(double x);
double sum(const double* values, std::size_t count);
double total(const std::vector<double>& values);
double unpack(const char* bytes);
double element(const double* base, int index);
// Reads the number at the last of so many pointers.
double last(int count, ...);
double callBack(double (*function)());
double readShared();
void identify(char* name);
void report(const Logs* logs);
void log(double x);
double* allocate(std::size_t count);
void release(double* block);

extern double shared;

}  // namespace native
