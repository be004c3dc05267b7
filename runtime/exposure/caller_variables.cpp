#include "exposure/caller_variables.hpp"

#include <bit>
#include <mutex>
#include <new>

#include "system/loaded_modules.hpp"

namespace revenant::detail {

namespace {

constinit std::mutex mutex;
// Globals are removed after static destructors have run.
[[clang::no_destroy]] constinit MallocVector<const Globals*> modules;
// Searches go from the newest, because a frame that longjmp passes over leaves its own behind.
[[clang::no_destroy]] constinit MallocVector<Reported> reported;

// Without memory to list them, objects are only searched together with their neighbours.
template <class Change>
void tryToAdd(Change change) noexcept try {
  const std::scoped_lock lock(mutex);
  change();
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace

void addGlobals(const Globals& globals) noexcept {
  tryToAdd([&] { modules.push_back(&globals); });
}

void removeGlobals(const Globals& globals) noexcept {
  const std::scoped_lock lock(mutex);
  std::erase(modules, &globals);
}

std::vector<const Globals*> listGlobals() {
  const MallocVector<const Globals*> all = [] {
    const std::scoped_lock lock(mutex);
    return modules;
  }();
  return {all.begin(), all.end()};
}

void addFrame(AddressSpan frame, std::span<const RootExtent> variables) noexcept {
  tryToAdd([&] {
    // A frame must not be left without some of its variables.
    reported.reserve(std::bit_ceil(reported.size() + 1 + variables.size()));
    reported.push_back({frame, Reported::Frame});
    for (const auto [first, bytes] : variables) {
      reported.push_back(
          {{addressOf(first), addressOf(first) + bytes + kVariablePadding}, Reported::Variable});
    }
  });
}

void addMapping(AddressSpan mapping) noexcept {
  tryToAdd([&] { reported.push_back({mapping, Reported::Mapping}); });
}

void removeReported(AddressSpan span) noexcept {
  const std::scoped_lock lock(mutex);
  std::erase_if(reported, [&](const Reported& each) { return span.contains(each.first); });
}

std::optional<Reported> reportedAround(std::uintptr_t address, AddressSpan& gap) {
  const std::scoped_lock lock(mutex);
  for (std::size_t k = reported.size(); k-- > 0;) {
    if (reported[k].contains(address)) return reported[k];
    gap.exclude(reported[k], address);
  }
  return std::nullopt;
}

}  // namespace revenant::detail
