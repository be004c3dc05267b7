// The bounds that plain code has reported for its variables and mappings, on any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "revenant/detail/exposure_abi.hpp"
#include "system/address_span.hpp"

namespace revenant::detail {

void addGlobals(const Globals& globals) noexcept;
void removeGlobals(const Globals& globals) noexcept;
std::vector<const Globals*> listGlobals();

inline AddressSpan spanOf(const Global& global) {
  return {addressOf(global.first), addressOf(global.first) + global.bytes + global.padding};
}

struct Reported : AddressSpan {
  // A variable includes its padding. Nothing else in a frame is ever pointed at.
  enum Kind : std::uint8_t { Variable, Frame, Mapping } kind;
};

void addFrame(AddressSpan frame, std::span<const RootExtent> variables) noexcept;
void addMapping(AddressSpan mapping) noexcept;
// Those that begin there.
void removeReported(AddressSpan span) noexcept;
// Where there is none, it narrows `gap` to what lies between them.
std::optional<Reported> reportedAround(std::uintptr_t address, AddressSpan& gap);

}  // namespace revenant::detail
