// What a sanitizer's allocator tells, if the program has one.
#pragma once

#include <cstdint>
#include <optional>

#include "system/address_span.hpp"

namespace revenant::detail {

bool hasSanitizer();
void hearOfSanitizersFrees(void (*isFreed)(const volatile void* block));
std::optional<AddressSpan> sanitizersBlockAround(std::uintptr_t address);

}  // namespace revenant::detail
