#include "task/free_imports.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "system/imports.hpp"
#include "system/sanitizers.hpp"
#include "task/allocator_hooks.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

constexpr std::array<std::string_view, 11> kNames{"free",
                                                  "realloc",
                                                  "reallocarray",
                                                  "_ZdlPv",
                                                  "_ZdlPvm",
                                                  "_ZdaPv",
                                                  "_ZdaPvm",
                                                  "_ZdlPvSt11align_val_t",
                                                  "_ZdlPvmSt11align_val_t",
                                                  "_ZdaPvSt11align_val_t",
                                                  "_ZdaPvmSt11align_val_t"};

// It serves for them all: arguments and results that one lacks are ignored.
using Freeing = void* (*)(void*, std::size_t, std::size_t);
constinit std::array<Freeing, kNames.size()> originals{};

void isFreed(const volatile void* block) {
  if (Task* task = watchingTask()) revenant_slot_death(task, const_cast<void*>(block));
}

template <std::size_t index>
void* wrapper(void* block, std::size_t second, std::size_t third) {
  isFreed(block);
  return originals[index](block, second, third);
}

constexpr auto kWrappers = []<std::size_t... indices>(std::index_sequence<indices...>) {
  return std::array<Freeing, kNames.size()>{wrapper<indices>...};
}(std::make_index_sequence<kNames.size()>());

std::size_t indexOf(std::string_view name) {
  return std::ranges::find(kNames, name) - kNames.begin();
}

std::size_t bindNewImports() {
  std::size_t bound = 0;
  for (const Import& import :
       findImports([](std::string_view name) { return indexOf(name) < kNames.size(); })) {
    const std::size_t index = indexOf(import.name);
    const std::string name(import.name);
    void* original = dlsym(RTLD_DEFAULT, name.c_str());
    const link_map* module = moduleAround(static_cast<void*>(import.slot));
    // A function's address may be that of an executable's own jump through the slot.
    if (import.isVariable || moduleAround(original) == module) continue;
    const bool isUnresolved = moduleAround(*import.slot) == module;
    // That jump may also hide which function the others have been given.
    const bool isUsual = *import.slot == original || *import.slot == dlsym(RTLD_NEXT, name.c_str());
    if (!isUsual && !isUnresolved) continue;
    if (originals[index] == nullptr) originals[index] = reinterpret_cast<Freeing>(original);
    bind(import, reinterpret_cast<void*>(kWrappers[index]));
    ++bound;
  }
  return bound;
}

}  // namespace

std::size_t bindFreeImports() {
  static constinit ImportBinder binder;
  static constinit bool hearsSanitizer = false;
  return binder.update([]() -> std::size_t {
    if (!hasSanitizer()) return bindNewImports();
    // Code that is linked with a sanitizer calls it through no import.
    if (!hearsSanitizer) hearOfSanitizersFrees(isFreed);
    hearsSanitizer = true;
    return 0;
  });
}

}  // namespace revenant::detail
