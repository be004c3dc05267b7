// The bounds that plain code has reported for its variables, on any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "alloc/caller_memory.hpp"

namespace revenant::detail {

// Those of one frame or module, which are removed together.
void addVariables(std::span<const RootExtent> group) noexcept;
void removeVariables(std::span<const RootExtent> group) noexcept;

std::optional<CallerMemory::Span> variableAround(std::uintptr_t address);

}  // namespace revenant::detail
