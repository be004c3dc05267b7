// The executable and the shared libraries, as the loader has laid them out.
#pragma once

#include <link.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <ext/malloc_allocator.h>
#include <span>
#include <string_view>
#include <vector>

#include "system/address_span.hpp"

namespace revenant::detail {

// Not from operator new: the program's own may not be ready, or may be the collector's, which must
// not run under a lock.
template <class T>
using MallocVector = std::vector<T, __gnu_cxx::malloc_allocator<T>>;

class LoadedModule {
 public:
  explicit LoadedModule(const dl_phdr_info& info);

  [[nodiscard]] AddressSpan spanOf(const Elf64_Phdr& segment) const {
    return {base + segment.p_vaddr, base + segment.p_vaddr + segment.p_memsz};
  }
  // Empty if there is none of that type.
  [[nodiscard]] AddressSpan segment(Elf64_Word type) const;

  // Of the dynamic section. Each is 0 or empty if there is no such entry.
  [[nodiscard]] std::uintptr_t entry(Elf64_Sxword tag) const;
  [[nodiscard]] std::uintptr_t address(Elf64_Sxword tag) const;
  [[nodiscard]] std::vector<std::string_view> names(Elf64_Sxword tag) const;
  // Those of calls, and the rest.
  [[nodiscard]] std::array<std::span<const Elf64_Rela>, 2> relocations() const;
  // Empty for what the module defines itself.
  [[nodiscard]] std::string_view importOf(const Elf64_Rela& relocation) const;

  std::uintptr_t base;
  std::string_view path;
  std::span<const Elf64_Phdr> segments;
  std::size_t threadLocalId;

 private:
  [[nodiscard]] std::string_view text(std::size_t offset) const;

  std::span<const Elf64_Dyn> dynamic_;
};

MallocVector<LoadedModule> loadedModules();
// Null if it is in none.
const link_map* moduleAround(const void* address);
// How many times a module has been loaded or unloaded.
std::size_t countModuleChanges();

}  // namespace revenant::detail
