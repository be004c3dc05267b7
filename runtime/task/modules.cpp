#include "task/modules.hpp"

#include <absl/container/flat_hash_map.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <vector>

#include "alloc/poison.hpp"
#include "revenant/detail/abi.hpp"
#include "revenant/error.hpp"
#include "system/loaded_modules.hpp"

namespace revenant::detail {

namespace {

struct Registry {
  std::shared_mutex mutex;
  std::vector<const Module*> modules;
  absl::flat_hash_map<const void*, const ExportedFunction*> exported;
  std::uint64_t siteCount = 0;

  // Modules that share an inline function each bring twins for it; any of them will do.
  void index(const Module& module) {
    for (const ExportedFunction& twins : std::span(module.functions, module.functionCount)) {
      exported.try_emplace(twins.function, &twins);
    }
  }
};

// Never destroyed: modules unregister after static destructors have run.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

const Site* siteOf(double derivative) {
  const std::shared_lock lock(registry().mutex);
  for (const Module* module : registry().modules) {
    for (const Site& site : std::span(module->sites, module->siteCount)) {
      if (nameSameSite(site.poison, derivative)) return &site;
    }
  }
  return nullptr;
}

void throwIfPoisoned(double derivative) {
  if (const Site* site = siteOf(derivative)) throw Error(site->message);
}

void revenant_register_module(const Module* module) {
  Registry& all = registry();
  const std::unique_lock lock(all.mutex);
  for (Site& site : std::span(module->sites, module->siteCount)) {
    site.poison = poisonOfSite(all.siteCount++);
  }
  all.modules.push_back(module);
  all.index(*module);
  if (all.modules.size() > 1 && std::ranges::any_of(all.modules, &Module::usesFloats))
    revenant_planes_may_cross = true;
}

void revenant_unregister_module(const Module* module) {
  Registry& all = registry();
  const std::unique_lock lock(all.mutex);
  std::erase(all.modules, module);
  all.exported.clear();
  for (const Module* other : all.modules) all.index(*other);
}

const ExportedFunction* revenant_find_exported(const void* function) noexcept {
  const std::shared_lock lock(registry().mutex);
  const auto found = registry().exported.find(function);
  return found != registry().exported.end() ? found->second : nullptr;
}

bool revenant_is_standard_library(const void* function) noexcept {
  // Linked statically, the library cannot be told from the user's own native code.
  static const link_map* const library = moduleAround(dlsym(RTLD_NEXT, "_ZSt9terminatev"));
  return library != nullptr && moduleAround(function) == library;
}

}  // namespace revenant::detail
