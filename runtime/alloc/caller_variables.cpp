#include "alloc/caller_variables.hpp"

#include <ext/malloc_allocator.h>
#include <mutex>
#include <new>
#include <vector>

namespace revenant::detail {

namespace {

// Not from operator new: the program's own may not be ready, or may run finalizers under the lock.
using Variables = std::vector<RootExtent, __gnu_cxx::malloc_allocator<RootExtent>>;

constinit std::mutex mutex;
// Globals are removed after static destructors have run. Searches go from the newest, because a
// frame that longjmp passes over leaves its own behind.
[[clang::no_destroy]] constinit Variables variables;

}  // namespace

void addVariables(std::span<const RootExtent> group) noexcept try {
  const std::scoped_lock lock(mutex);
  variables.insert(variables.end(), group.begin(), group.end());
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): their bounds will be guessed.
}

void removeVariables(std::span<const RootExtent> group) noexcept {
  const std::scoped_lock lock(mutex);
  for (auto end = variables.end(); end - variables.begin() >= std::ssize(group); --end) {
    const auto first = end - std::ssize(group);
    if (first->first != group.front().first) continue;
    variables.erase(first, end);
    return;
  }
}

std::optional<CallerMemory::Span> variableAround(std::uintptr_t address) {
  const std::scoped_lock lock(mutex);
  for (std::size_t k = variables.size(); k-- > 0;) {
    const auto first = reinterpret_cast<std::uintptr_t>(variables[k].first);
    const CallerMemory::Span variable{first, first + variables[k].bytes};
    if (variable.contains(address)) return variable;
  }
  return std::nullopt;
}

}  // namespace revenant::detail
