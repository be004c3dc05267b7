#include "system/imports.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <string>

#include "revenant/error.hpp"
#include "system/mapping.hpp"

namespace revenant::detail {

namespace {

struct Finder {
  bool (*isWanted)(std::string_view);
  MallocVector<Import> found;

  void visit(const LoadedModule& module) {
    if (module.segment(PT_DYNAMIC).first == addressOf(_DYNAMIC)) return;
    AddressSpan readOnly = module.segment(PT_GNU_RELRO);
    readOnly.end = std::max(readOnly.first, readOnly.end / kPageBytes * kPageBytes);
    for (const auto table : module.relocations()) {
      for (const Elf64_Rela& each : table) {
        const std::string_view name = module.importOf(each);
        // The plugin's wrappers reach the collector through those with an addend.
        if (!isWanted(name) || each.r_addend != 0) continue;
        const std::uintptr_t slot = module.base + each.r_offset;
        found.push_back({name, reinterpret_cast<void**>(slot), readOnly.contains(slot),
                         ELF64_R_TYPE(each.r_info) == R_X86_64_64});
      }
    }
  }
};

}  // namespace

MallocVector<Import> findImports(bool (*isWanted)(std::string_view name)) {
  Finder finder{isWanted, {}};
  // Under the loader's lock, so that none is unloaded meanwhile.
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*bytes*/, void* opaque) {
        static_cast<Finder*>(opaque)->visit(LoadedModule(*info));
        return 0;
      },
      &finder);
  return std::move(finder.found);
}

void bind(const Import& import, void* wrapper) {
  const auto protect = [&](int access) {
    const auto page = addressOf(static_cast<void*>(import.slot)) / kPageBytes * kPageBytes;
    if (!import.isReadOnly || mprotect(reinterpret_cast<void*>(page), 1, access) == 0) return;
    throw Error("cannot watch a library's calls to '" + std::string(import.name) +
                "', because the system forbids changing its imports: compile it with Revenant");
  };
  protect(PROT_READ | PROT_WRITE);
  std::atomic_ref(*import.slot) = wrapper;
  protect(PROT_READ);
}

std::size_t ImportBinder::update(std::size_t (*bindNew)()) {
  const std::size_t changes = countModuleChanges();
  const std::scoped_lock lock(mutex_);
  if (changes > changesSeen_) {
    count_ += bindNew();
    changesSeen_ = changes;
  }
  return count_;
}

}  // namespace revenant::detail
