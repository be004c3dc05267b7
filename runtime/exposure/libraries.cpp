#include "exposure/libraries.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

#include "exposure/caller_variables.hpp"
#include "system/loaded_modules.hpp"
#include "system/mapping.hpp"

// From the x86-64 ABI: it takes a module's id and an offset.
extern "C" void* __tls_get_addr(const std::size_t*);  // NOLINT(*-reserved-identifier,*-naming)

namespace revenant::detail {

namespace {

// Unlike the system's, these are not used again.
std::uint64_t numberOfThread() {
  static constinit std::atomic<std::uint64_t> count = 0;
  static thread_local const std::uint64_t kNumber = ++count;
  return kNumber;
}

AddressSpan wholePages(AddressSpan span) {
  return {span.first / kPageBytes * kPageBytes, roundUp(span.end, kPageBytes)};
}

std::string_view fileNameOf(const LoadedModule& module) {
  const std::vector<std::string_view> own = module.names(DT_SONAME);
  return own.empty() ? module.path.substr(module.path.rfind('/') + 1) : own.front();
}

// The loader's own table of imported functions: three words, and one for each.
AddressSpan importsOf(const LoadedModule& module) {
  const std::uintptr_t first = module.address(DT_PLTGOT);
  const std::size_t words = 3 + module.relocations().front().size();
  return first != 0 ? AddressSpan{first, first + words * sizeof(void*)} : AddressSpan{};
}

// The parts that are large enough for a number.
std::vector<AddressSpan> subtract(std::vector<AddressSpan> spans, std::vector<AddressSpan> holes) {
  std::ranges::sort(spans, {}, &AddressSpan::first);
  std::ranges::sort(holes, {}, &AddressSpan::first);
  std::vector<AddressSpan> parts;
  for (auto [first, end] : spans) {
    const auto addUntil = [&](std::uintptr_t stop) {
      if (roundUp(first, sizeof(float)) + sizeof(float) <= stop) parts.push_back({first, stop});
    };
    for (const AddressSpan hole : holes) {
      if (hole.first >= end) break;
      addUntil(hole.first);
      first = std::max(first, hole.end);
    }
    addUntil(end);
  }
  return parts;
}

// Thread-local ones are the calling thread's.
std::vector<Global> inOrder(const Globals& module) {
  std::vector<Global> all(module.all, module.all + module.count);
  std::vector<RootExtent> threadLocals(module.threadLocalCount);
  module.listThreadLocals(threadLocals.data());
  for (const auto [first, bytes] : threadLocals) {
    all.push_back({first, bytes, kVariablePadding, nullptr, 0, Global::Kind::Variable});
  }
  std::ranges::sort(all, {}, &Global::first);
  return all;
}

Library describe(const LoadedModule& module, std::span<const Globals* const> compiled) {
  Library library{};
  library.isSystem = isSystemLibrary(fileNameOf(module));
  const AddressSpan readOnly = module.segment(PT_GNU_RELRO);
  library.code.push_back(readOnly);
  std::vector<AddressSpan> data;
  for (const Elf64_Phdr& segment : module.segments) {
    if (segment.p_type != PT_LOAD) continue;
    const AddressSpan span = module.spanOf(segment);
    library.image = {library.image.end != 0 ? library.image.first : span.first, span.end};
    if ((segment.p_flags & PF_X) != 0) library.code.push_back(span);
    if ((segment.p_flags & PF_W) != 0) data.push_back(span);
  }
  library.image = wholePages(library.image);
  if (const std::size_t bytes = module.segment(PT_TLS).bytes(); bytes != 0) {
    const std::uintptr_t first =
        addressOf(__tls_get_addr(std::array<std::size_t, 2>{module.threadLocalId, 0}.data()));
    library.threadLocals = {first, first + bytes};
    data.push_back(library.threadLocals);
  }
  if (library.isSystem) return library;
  library.canStartThreads = std::ranges::any_of(module.relocations(), [&](auto table) {
    return std::ranges::any_of(
        table, [&](const Elf64_Rela& each) { return startsThread(module.importOf(each)); });
  });

  for (const Globals* each : compiled) {
    if (library.image.contains(addressOf(each))) library.globals = inOrder(*each);
  }
  std::vector<AddressSpan> others{readOnly, importsOf(module), module.segment(PT_DYNAMIC)};
  for (const Global& global : library.globals) others.push_back(spanOf(global));
  library.ownData = subtract(std::move(data), std::move(others));
  return library;
}

}  // namespace

void Libraries::update() {
  const std::size_t changes = countModuleChanges();
  if (changes == changesSeen_ && thread_ == numberOfThread()) return;
  changesSeen_ = 0;
  const std::vector<const Globals*> compiled = listGlobals();
  const MallocVector<LoadedModule> modules = loadedModules();
  all_.clear();
  for (const LoadedModule& module : modules) all_.push_back(describe(module, compiled));
  absl::flat_hash_map<std::string_view, const Library*> named;
  for (std::size_t k = 0; k < all_.size(); ++k) named.emplace(fileNameOf(modules[k]), &all_[k]);
  places_.clear();
  for (std::size_t k = 0; k < all_.size(); ++k) {
    for (const std::string_view name : modules[k].names(DT_NEEDED)) {
      const auto found = named.find(name.substr(name.rfind('/') + 1));
      if (found != named.end() && !found->second->isSystem) all_[k].needed.push_back(found->second);
    }
    for (const AddressSpan place : {all_[k].image, all_[k].threadLocals}) {
      if (place.bytes() != 0) places_.emplace_back(place, &all_[k]);
    }
  }
  std::ranges::sort(places_, {}, [](const auto& place) { return place.first.first; });
  for (const Globals* module : compiled) {
    const Library* owner = around(addressOf(module));
    for (const Names& names : std::span(module->names, module->namesCount)) {
      for (std::size_t k = 0; k < all_.size(); ++k) {
        const std::string_view user = names.library;
        if (user.empty() ? &all_[k] == owner : fileNameOf(modules[k]) == user)
          all_[k].named.emplace_back(owner, std::span(names.references, names.referenceCount));
      }
    }
  }
  changesSeen_ = changes;
  thread_ = numberOfThread();
}

void Libraries::exclude(AddressSpan& span, std::uintptr_t address) const {
  for (const auto& [place, library] : places_) span.exclude(wholePages(place), address);
}

const Library* Libraries::around(std::uintptr_t address) const {
  const auto place = std::ranges::upper_bound(places_, address, {},
                                              [](const auto& each) { return each.first.end; });
  return place != places_.end() && place->first.contains(address) ? place->second : nullptr;
}

}  // namespace revenant::detail
