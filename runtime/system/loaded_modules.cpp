#include "system/loaded_modules.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace revenant::detail {

LoadedModule::LoadedModule(const dl_phdr_info& info)
    : base(info.dlpi_addr),
      path(info.dlpi_name),
      segments(info.dlpi_phdr, info.dlpi_phnum),
      threadLocalId(info.dlpi_tls_modid) {
  const AddressSpan dynamic = segment(PT_DYNAMIC);
  dynamic_ = {reinterpret_cast<const Elf64_Dyn*>(dynamic.first),
              dynamic.bytes() / sizeof(Elf64_Dyn)};
}

AddressSpan LoadedModule::segment(Elf64_Word type) const {
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found != segments.end() ? spanOf(*found) : AddressSpan{};
}

std::uintptr_t LoadedModule::entry(Elf64_Sxword tag) const {
  const auto found = std::ranges::find(dynamic_, tag, &Elf64_Dyn::d_tag);
  return found != dynamic_.end() ? found->d_un.d_val : 0;
}

// The loader has added the base, unless the entries are read-only.
std::uintptr_t LoadedModule::address(Elf64_Sxword tag) const {
  const std::uintptr_t value = entry(tag);
  return value != 0 && value < base ? base + value : value;
}

std::string_view LoadedModule::text(std::size_t offset) const {
  return reinterpret_cast<const char*>(address(DT_STRTAB) + offset);
}

std::vector<std::string_view> LoadedModule::names(Elf64_Sxword tag) const {
  std::vector<std::string_view> found;
  for (const Elf64_Dyn& each : dynamic_) {
    if (each.d_tag == tag) found.push_back(text(each.d_un.d_val));
  }
  return found;
}

std::array<std::span<const Elf64_Rela>, 2> LoadedModule::relocations() const {
  const auto table = [&](Elf64_Sxword tag, Elf64_Sxword size) {
    return std::span(reinterpret_cast<const Elf64_Rela*>(address(tag)),
                     entry(size) / sizeof(Elf64_Rela));
  };
  return {table(DT_JMPREL, DT_PLTRELSZ), table(DT_RELA, DT_RELASZ)};
}

std::string_view LoadedModule::importOf(const Elf64_Rela& relocation) const {
  if (ELF64_R_SYM(relocation.r_info) == STN_UNDEF) return {};
  const Elf64_Sym& symbol =
      reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB))[ELF64_R_SYM(relocation.r_info)];
  return symbol.st_shndx == SHN_UNDEF ? text(symbol.st_name) : "";
}

MallocVector<LoadedModule> loadedModules() {
  MallocVector<LoadedModule> modules;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*bytes*/, void* found) {
        static_cast<MallocVector<LoadedModule>*>(found)->emplace_back(*info);
        return 0;
      },
      &modules);
  return modules;
}

const link_map* moduleAround(const void* address) {
  dl_find_object found{};
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

std::size_t countModuleChanges() {
  std::size_t changes = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*bytes*/, void* count) {
        *static_cast<std::size_t*>(count) = info->dlpi_adds + info->dlpi_subs;
        return 1;
      },
      &changes);
  return changes;
}

}  // namespace revenant::detail
