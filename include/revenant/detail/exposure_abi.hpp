// How the runtime learns what memory code without twins can reach. Not for users.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

struct RootExtent {
  const void* first;
  std::size_t bytes;
};

// Follows each variable that can have it, so that a pointer to its end is not one to the next.
inline constexpr std::size_t kVariablePadding = sizeof(double);

// A variable of compiled code, or else a function or a constant that holds addresses.
struct Global {
  const void* first;
  std::size_t bytes;
  std::size_t padding;
  // Those that lead to numbers. A null stands for the module's thread-local variables.
  const void* const* references;
  std::size_t referenceCount;
  enum class Kind : std::uint64_t { Variable, Code, GradientTaker } kind;
};

// What a library uses by name.
struct Names {
  // As the loader calls it. It is empty for those that are linked into the module.
  const char* library;
  const void* const* references;
  std::size_t referenceCount;
};

// The rest of a module's data belongs to code that was not compiled with Revenant.
struct Globals {
  const Global* all;
  std::size_t count;
  const Names* names;
  std::size_t namesCount;
  // Writes those of the calling thread. Each has padding.
  void (*listThreadLocals)(RootExtent*);
  std::size_t threadLocalCount;
  std::uint64_t searchesLibraries;
};

// These use none of the program's numbers after a call has returned, or have rules for that.
constexpr bool isSystemLibrary(std::string_view fileName) {
  // NOLINTNEXTLINE(readability-use-anyofallof): that is constexpr only from C++20.
  for (const std::string_view start :
       {"ld-linux",    "linux-vdso", "libc.",       "libc_nonshared", "libm.",     "libm-",
        "libmvec",     "libdl.",     "librt.",      "libpthread",     "libstdc++", "libgcc",
        "libclang_rt", "libomp",     "libgomp",     "librevenant",    "libgc.",    "libgccpp",
        "libgctba",    "libtbb",     "libmpi",      "libopen-",       "libpmix",   "mca_",
        "libblas.",    "liblapack.", "libopenblas", "libjvm"}) {
    if (fileName.substr(0, start.size()) == start) return true;
  }
  return false;
}

constexpr bool startsThread(std::string_view function) {
  constexpr std::string_view kStandard = "_ZNSt6thread15_M_start_thread";
  return function == "pthread_create" || function == "thrd_create" ||
         function.substr(0, kStandard.size()) == kStandard;
}

extern "C" {
#pragma GCC visibility push(default)

// What plain code reports. Variables come and go with the part of the stack that holds them.
void revenant_add_globals(const Globals* globals) noexcept;
void revenant_remove_globals(const Globals* globals) noexcept;
void revenant_add_variables(const void* first, const void* end, const RootExtent* variables,
                            std::size_t count) noexcept;
void revenant_add_mapping(const void* first, std::size_t bytes) noexcept;
// Mappings too.
void revenant_remove_variables(const void* first, const void* end) noexcept;
// The next thread that this one starts runs compiled code.
void revenant_starts_compiled_thread() noexcept;
// This one is compiled too, but may leave its work to a library.
void revenant_thread_calls_library(void* start, void* argument) noexcept;
// A function begins that leads to numbers, and that can take a gradient.
void revenant_enters_gradient_taker() noexcept;

// Each of these gives a handle for the last two.
std::uint64_t revenant_expose(TaskState* task, const void* first, std::size_t knownBytes,
                              bool followPointers, const Site* site) noexcept;
std::uint64_t revenant_expose_globals(TaskState* task, const RootExtent* globals, std::size_t count,
                                      const Site* site) noexcept;
// What the function's library has kept.
std::uint64_t revenant_expose_library(TaskState* task, const void* function,
                                      const Site* site) noexcept;
// What libraries' own threads can reach once the run has synchronised at that address. A
// std::shared_ptr's count hands over only what it owns.
std::uint64_t revenant_expose_to_threads(TaskState* task, const void* address, bool countsOwners,
                                         const Site* site) noexcept;

void revenant_poison_exposed(TaskState* task, std::uint64_t exposure, PlaneSet planes,
                             const Site* site);
void revenant_check_exposed(TaskState* task, std::uint64_t exposure, PlaneSet planes,
                            const Site* site);

#pragma GCC visibility pop
}

}  // namespace revenant::detail
