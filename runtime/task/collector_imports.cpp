#include "task/collector_imports.hpp"

#include <dlfcn.h>

#include <string>
#include <string_view>

#include "revenant/error.hpp"
#include "system/imports.hpp"

extern "C" [[gnu::weak, gnu::visibility("default")]] void* GC_base(void* block);
extern "C" [[gnu::weak, gnu::visibility("default")]] std::size_t GC_size(const void* block);

namespace revenant::detail {

namespace {

std::size_t bindNewImports() {
  std::size_t found = 0;
  for (const Import& import :
       findImports([](std::string_view name) { return name.starts_with("GC_"); })) {
    const std::string name(import.name);
    void* wrapper = dlsym(RTLD_DEFAULT, ("revenant_wrap_" + name).c_str());
    if (wrapper == nullptr) dlerror();  // Or the program would find this failure.
    if (wrapper == nullptr || *import.slot == wrapper || *import.slot == nullptr) continue;
    if (import.isVariable && *import.slot != dlsym(RTLD_DEFAULT, name.c_str())) continue;
    if (collectorIsLinked()) bind(import, wrapper);
    ++found;
  }
  return found;
}

// Before a library can put one of those functions' addresses away. The first run reports a failure.
[[gnu::constructor]] void bindAtOnce() try {
  if (collectorIsLinked()) bindCollectorImports();
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace

bool collectorIsLinked() { return &GC_base != nullptr; }

std::optional<AddressSpan> collectedObjectAround(std::uintptr_t address) {
  const void* object = collectorIsLinked() ? GC_base(reinterpret_cast<void*>(address)) : nullptr;
  if (object == nullptr) return std::nullopt;
  return {{addressOf(object), addressOf(object) + GC_size(object)}};
}

std::size_t bindCollectorImports() {
  static constinit ImportBinder binder;
  return binder.update(bindNewImports);
}

}  // namespace revenant::detail
