#include "exposure/caller_objects.hpp"

#include <algorithm>
#include <array>

#include "exposure/caller_variables.hpp"
#include "system/thread_stack.hpp"

extern "C" void* __libc_stack_end;  // NOLINT(*-reserved-identifier,*-naming)

namespace revenant::detail {

namespace {

CallerObject inLibrary(const Library& library, std::uintptr_t address) {
  if (library.isSystem) return {};
  const auto global = std::ranges::upper_bound(
      library.globals, address, {}, [](const Global& each) { return addressOf(each.first); });
  if (global != library.globals.begin() && spanOf(global[-1]).contains(address)) {
    const Global& found = global[-1];
    if (found.kind == Global::Kind::Variable) return {spanOf(found), found.padding};
    return {.span = spanOf(found),
            .library = &library,
            .references = std::span(found.references, found.referenceCount),
            .takesGradient = found.kind == Global::Kind::GradientTaker};
  }
  const auto data = std::ranges::upper_bound(library.ownData, address, {}, &AddressSpan::end);
  if (data != library.ownData.end() && data->contains(address)) return {*data, 0, true};
  const bool isCode =
      std::ranges::any_of(library.code, [&](AddressSpan code) { return code.contains(address); });
  // All of it is one object, which begins where no other does.
  return isCode ? CallerObject{library.image, 0, false, &library} : CallerObject{};
}

// A pthread_t is the address of one, and its first and third words point at itself.
bool isThreadDescriptor(std::uintptr_t address) {
  std::array<std::uintptr_t, 3> words{};
  readWhatIsThere(address, std::as_writable_bytes(std::span(words)));
  return words[0] == address && words[2] == address;
}

// The block that holds `address`, or else what lies between the nearest two.
CallerObject amongMappedBlocks(AddressSpan span, std::uintptr_t address) {
  // A sanitizer's mappings are far larger than a search may be.
  constexpr std::size_t kFarthest = std::size_t{1} << 32;
  const std::uintptr_t own = address / kPageBytes * kPageBytes;
  for (std::uintptr_t page = own; page >= span.first && own - page < kFarthest;
       page -= kPageBytes) {
    const AddressSpan block = mappedBlockAt(page, span.end);
    if (block.contains(address)) return {block};
    if (block.bytes() != 0) span.first = block.end;
  }
  for (std::uintptr_t page = own + kPageBytes; page < span.end && page - own < kFarthest;
       page += kPageBytes) {
    if (mappedBlockAt(page, span.end).bytes() != 0) span.end = page;
  }
  return {span, 0, true};
}

}  // namespace

CallerObject CallerObjects::around(std::uintptr_t address, std::uintptr_t runFrames) {
  if (const Library* library = libraries_.around(address)) return inLibrary(*library, address);
  if (threadStack().contains(address) && address < runFrames) return {};
  CallerMemory::Mapped mapping = memory_.mappedAround(address);
  if (mapping.bytes() == 0 && address >= kLowestNewMapping && isMapped({address, address + 1})) {
    memory_.redraw();
    mapping = memory_.mappedAround(address);
  }
  if (!mapping.isWritable) return {};
  AddressSpan gap = mapping;
  if (const std::uintptr_t arguments = addressOf(__libc_stack_end); gap.contains(arguments)) {
    if (address >= arguments) return {};
    gap.end = arguments;
  }
  if (const std::optional<Reported> found = reportedAround(address, gap)) {
    if (found->kind == Reported::Frame) return {{address, address + 1}, 1};
    return {*found, found->kind == Reported::Variable ? kVariablePadding : 0};
  }
  if (const std::optional<AddressSpan> block = blocks_.inHeapAround(address, mapping)) {
    return block->bytes() != 0 ? CallerObject{*block, kMallocHeaderBytes} : CallerObject{};
  }
  if (isThreadDescriptor(address)) return {};
  if (threadStack().contains(address)) return {{std::max(gap.first, runFrames), gap.end}, 0, true};
  return inMapping(address);
}

// The kernel merges neighbours: modules' data, blocks that malloc has mapped, and the runtime's
// own.
CallerObject CallerObjects::inMapping(std::uintptr_t address) {
  const auto known = inMappings_.upper_bound(address);
  if (known != inMappings_.end() && known->second.span.contains(address)) {
    if (isMapped(known->second.span)) return known->second;
    inMappings_.erase(known);
  }
  memory_.redraw();
  const CallerMemory::Mapped mapping = memory_.mappedAround(address);
  if (!mapping.isWritable) return {};
  AddressSpan span = Mapping::excludeAll(mapping, address);
  if (span.bytes() == 0 || reportedAround(address, span)) return {};
  libraries_.exclude(span, address);
  const CallerObject object =
      mapping.isAnonymous ? amongMappedBlocks(span, address) : CallerObject{span, 0, true};
  return inMappings_[object.span.end] = object;
}

void CallerObjects::clear() {
  blocks_.clear();
  inMappings_.clear();
}

}  // namespace revenant::detail
