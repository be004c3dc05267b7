#include "task/collector_imports.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <ext/malloc_allocator.h>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "revenant/error.hpp"

extern "C" [[gnu::weak, gnu::visibility("default")]] void* GC_base(void* block);

namespace revenant::detail {

namespace {

struct Import {
  std::string_view name;
  void** slot;
  bool isReadOnly;
  // The module may have stored another function there since.
  bool isVariable;
};
// Not from operator new: where that is the collector's, it must not run under the loader's lock.
using Imports = std::vector<Import, __gnu_cxx::malloc_allocator<Import>>;

class LoadedModule {
 public:
  explicit LoadedModule(const dl_phdr_info& info) : base_(info.dlpi_addr) {
    for (const Elf64_Phdr& part : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      const std::uintptr_t first = base_ + part.p_vaddr;
      if (part.p_type == PT_GNU_RELRO) {
        readOnlyFirst_ = first;
        readOnlyEnd_ = (first + part.p_memsz) / getpagesize() * getpagesize();
      } else if (part.p_type == PT_DYNAMIC) {
        dynamic_ = reinterpret_cast<const Elf64_Dyn*>(first);
      }
    }
  }

  void addCollectorImports(Imports& imports) const {
    if (dynamic_ == nullptr || dynamic_ == _DYNAMIC) return;
    for (const auto table :
         {relocations(DT_JMPREL, DT_PLTRELSZ), relocations(DT_RELA, DT_RELASZ)}) {
      for (const Elf64_Rela& each : table) {
        const std::string_view name = importOf(each);
        // The plugin's wrappers reach the collector through those with an addend.
        if (!name.starts_with("GC_") || each.r_addend != 0) continue;
        const std::uintptr_t slot = base_ + each.r_offset;
        imports.push_back({name, reinterpret_cast<void**>(slot),
                           slot >= readOnlyFirst_ && slot < readOnlyEnd_,
                           ELF64_R_TYPE(each.r_info) == R_X86_64_64});
      }
    }
  }

 private:
  [[nodiscard]] std::uintptr_t entry(Elf64_Sxword tag) const {
    const Elf64_Dyn* each = dynamic_;
    while (each->d_tag != DT_NULL && each->d_tag != tag) ++each;
    return each->d_tag == tag ? each->d_un.d_val : 0;
  }

  // The loader has added the base, unless the entries are read-only.
  template <class T>
  [[nodiscard]] const T* table(Elf64_Sxword tag) const {
    const std::uintptr_t address = entry(tag);
    return reinterpret_cast<const T*>(address < base_ ? base_ + address : address);
  }

  [[nodiscard]] std::span<const Elf64_Rela> relocations(Elf64_Sxword tag, Elf64_Sxword size) const {
    return {table<Elf64_Rela>(tag), entry(size) / sizeof(Elf64_Rela)};
  }

  // Empty for what the module defines itself.
  [[nodiscard]] std::string_view importOf(const Elf64_Rela& relocation) const {
    if (ELF64_R_SYM(relocation.r_info) == STN_UNDEF) return {};
    const Elf64_Sym& symbol = table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
    return symbol.st_shndx == SHN_UNDEF ? table<char>(DT_STRTAB) + symbol.st_name : "";
  }

  std::uintptr_t base_;
  std::uintptr_t readOnlyFirst_ = 0, readOnlyEnd_ = 0;
  const Elf64_Dyn* dynamic_ = nullptr;
};

void bind(const Import& import, void* wrapper) {
  const auto protect = [&](int access) {
    const auto page = reinterpret_cast<std::uintptr_t>(import.slot) / getpagesize() * getpagesize();
    if (!import.isReadOnly || mprotect(reinterpret_cast<void*>(page), 1, access) == 0) return;
    throw Error("cannot watch a library's calls to '" + std::string(import.name) +
                "', because the system forbids changing its imports: compile it with Revenant");
  };
  protect(PROT_READ | PROT_WRITE);
  std::atomic_ref(*import.slot) = wrapper;
  protect(PROT_READ);
}

std::size_t countLoads() {
  std::size_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*bytes*/, void* count) {
        *static_cast<std::size_t*>(count) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

std::size_t bindNewImports() {
  Imports imports;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*bytes*/, void* found) {
        LoadedModule(*info).addCollectorImports(*static_cast<Imports*>(found));
        return 0;
      },
      &imports);
  std::size_t found = 0;
  for (const Import& import : imports) {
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

std::size_t bindCollectorImports() {
  static constinit std::mutex mutex;
  static constinit std::size_t loadsSeen = 0;
  static constinit std::size_t found = 0;
  const std::size_t loads = countLoads();
  const std::scoped_lock lock(mutex);
  if (loads > loadsSeen) {
    found += bindNewImports();
    loadsSeen = loads;
  }
  return found;
}

}  // namespace revenant::detail
