// A library that is not compiled with Revenant, and that remembers what it is given.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace keeping {

enum class Place : std::uint8_t { Static, ThreadLocal, Block, EndOfTable, Mapping };

// It forgets the one before.
void keep(const double* number, Place place = Place::Static);
void keepCallback(double (*callback)());
void forget();
// What was kept, or 2.
double readKept();
double readKeptOnAThread();

double* ownNumber();
double readOwn();
double* newOwnBlock();
double readOwnBlock();

struct Settings {
  const double* number;
};
Settings* settings();
double readSettings();

struct Handle {
  double (*callback)();
  const double* const* numbers;
  std::ptrdiff_t index;
};
double callThrough(const Handle* handle);
// handle->numbers[handle->index][offset]
double readThrough(const Handle* handle, std::ptrdiff_t offset);

// These use the program's own by name.
double callProgram();
double readProgram();

// Squares the number whenever the flag is 1, and sets it to 0. It ends when that is 2.
struct Job {
  std::atomic<int>* flag;
  double* number;
};
void serve(Job* job);
enum class Starter : std::uint8_t { Posix, C, Standard };
void startServing(Job* job, Starter starter);
void join();

// Runs jobs 0 to count - 1 on a few threads of its own.
void runInPool(int count, void (*job)(int));

}  // namespace keeping

extern "C" [[gnu::visibility("default")]] double program_function();
extern "C" [[gnu::visibility("default")]] const double* program_pointer;
